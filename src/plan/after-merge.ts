import { isKeptByHelm } from "../build/declared/markers.js";
import type { Resource } from "../build/declared/model.js";
import { ResourceIndex } from "../build/declared/resource-index.js";
import { releasesOf } from "../build/helm/release.js";
import { renderAfresh, renderRelease } from "../build/helm/rendered-release.js";
import type { Workspace } from "../build/workspace.js";
import type { Verdict } from "../flux/verdict.js";
import { lazy } from "../lib/collections.js";
import { Cluster } from "./cluster.js";
import type { ClusterPlan } from "./cluster-plan.js";

const DEPLOYING: readonly Verdict[] = ["install", "upgrade", "reinstall"];

/** What Git declares at the head, except that edits which wait are left out and orphans stay. */
function appliedAfter({ head, objects: { changes, withheld } }: ClusterPlan): ResourceIndex {
  const isReplaced = ({ key }: Resource): boolean => withheld.has(key) || changes.get(key)?.change === "delete";
  const orphans = [...changes.values()].filter(({ change }) => change === "orphan");
  const kept = [...withheld.values(), ...orphans].flatMap(({ before }) => before ?? []);
  return new ResourceIndex([...head.index.all.filter((object) => !isReplaced(object)), ...kept]);
}

/** The cluster once Flux has carried out a plan. A release for which Helm does not run keeps what it has. */
export function clusterAfter(workspace: Workspace, plan: ClusterPlan): Cluster {
  const planned = new Map(plan.releases.map((release) => [release.object.key, release]));
  return new Cluster(plan.head, {
    applied: lazy(() => appliedAfter(plan)),
    releases: lazy(() => {
      const releases = new Map(releasesOf(plan.head));
      for (const [key, { verdict, base }] of planned) {
        if (DEPLOYING.includes(verdict)) continue;
        if (base && verdict !== "uninstall") releases.set(key, base);
        else if (verdict !== "unknown") releases.delete(key);
      }
      return releases;
    }),
    async deployed(release) {
      const { verdict = "unchanged", ships, stored } = planned.get(release.object.key) ?? {};
      if (ships && DEPLOYING.includes(verdict)) return ships;
      return stored ? renderRelease(workspace, release, stored.chart) : renderAfresh(workspace, release);
    },
  });
}

/** The resources that Flux or Helm will delete, by their key. */
export function deletedResources({ objects, releases }: ClusterPlan): Map<string, Resource> {
  const pruned = [...objects.changes.values()].flatMap(({ change, before }) =>
    change === "delete" && before ? [before] : [],
  );
  const shipped = new Set(releases.flatMap(({ ships }) => ships?.render?.objects ?? []).map(({ key }) => key));
  const uninstalled = releases
    .filter(({ verdict }) => verdict === "uninstall" || DEPLOYING.includes(verdict))
    .flatMap(({ deploys }) => deploys?.before?.objects ?? [])
    .filter((object) => object.role === "resource" && !isKeptByHelm(object) && !shipped.has(object.key));
  return new Map([...uninstalled, ...pruned].map((object) => [object.key, object]));
}
