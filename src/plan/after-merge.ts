import { isKeptByHelm } from "../build/declared/markers.js";
import type { Declared, Resource } from "../build/declared/model.js";
import type { ResourceIndex } from "../build/declared/resource-index.js";
import { builtReleasesOf, releasesOf } from "../build/helm/release.js";
import { renderAfresh, renderRelease } from "../build/helm/rendered-release.js";
import type { Verdict } from "../flux/verdict.js";
import { lazy } from "../lib/collections.js";
import { WatchedMap } from "../lib/watched-map.js";
import { Cluster } from "./cluster.js";
import type { ClusterPlan } from "./cluster-plan.js";
import type { ObjectPlan } from "./objects/changes.js";
import { crdsAfter } from "./releases/crds-after.js";
import type { ReleasePlan } from "./releases/release-plan.js";
import { postponedDeletions } from "./resource-changes.js";

const DEPLOYING: readonly Verdict[] = ["install", "upgrade", "reinstall"];

/** What Git declares at the head, without the blocked edits and with the orphans. */
function appliedAfter(head: Declared, { changes, blocked }: ObjectPlan): ResourceIndex {
  const isReplaced = ({ key }: Resource): boolean => blocked.has(key) || changes.get(key)?.change === "delete";
  const orphans = [...changes.values()].filter(({ change }) => change === "orphan");
  const kept = [...blocked.values(), ...orphans].flatMap(({ before }) => before ?? []);
  return head.index.withBuilt([...head.index.built.filter((object) => !isReplaced(object)), ...kept]);
}

/** The cluster once Flux has carried out a plan. A release for which Helm does not run keeps what it has. */
export function clusterAfter(head: Declared, objects: ObjectPlan, plans: readonly ReleasePlan[]): Cluster {
  const { workspace } = head.request;
  const planned = new Map(plans.map((release) => [release.object.key, release]));
  return new Cluster(head, {
    applied: lazy(() => appliedAfter(head, objects)),
    releases: lazy(() => {
      const releases = new Map(builtReleasesOf(head));
      for (const [key, { verdict, base }] of planned) {
        if (DEPLOYING.includes(verdict)) continue;
        if (base && verdict !== "uninstall") releases.set(key, base);
        else if (verdict !== "unknown") releases.delete(key);
      }
      return new WatchedMap(releases, releasesOf(head).onRead);
    }),
    isDeploying: (key) => DEPLOYING.includes(planned.get(key)?.verdict ?? "unchanged"),
    crds(render) {
      const plan = planned.get(render.request.release.object.key);
      return plan && DEPLOYING.includes(plan.verdict) ? crdsAfter(plan, render) : undefined;
    },
    async deployed(release) {
      const { verdict = "unchanged", ships, stored } = planned.get(release.object.key) ?? {};
      if (ships && DEPLOYING.includes(verdict)) return ships;
      return stored
        ? renderRelease(workspace, release, (stored.deployed ?? stored).chart)
        : renderAfresh(workspace, release);
    },
  });
}

/** The resources that Flux or Helm will delete, by their key. */
export function deletedResources(plan: ClusterPlan): Map<string, Resource> {
  const { objects, releases } = plan;
  const pruned = [...objects.changes.values()].flatMap(({ change, before }) =>
    change === "delete" && before ? [before] : [],
  );
  const shipped = new Set(releases.flatMap(({ ships }) => ships?.render?.objects ?? []).map(({ key }) => key));
  const uninstalled = releases
    .filter(({ verdict, ships }) => verdict === "uninstall" || (DEPLOYING.includes(verdict) && ships?.render?.objects))
    .flatMap(({ deploys }) => deploys?.before?.objects ?? [])
    .filter((object) => object.role === "resource" && !isKeptByHelm(object) && !shipped.has(object.key));
  return new Map([...uninstalled, ...pruned, ...postponedDeletions(plan)].map((object) => [object.key, object]));
}
