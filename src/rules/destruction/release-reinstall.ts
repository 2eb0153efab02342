import { originFileOf } from "../../cluster/model.js";
import { sameJson } from "../../core/json.js";
import { describeObject, qualifiedName } from "../../core/kube-object.js";
import { childPath, clampPath } from "../../core/paths.js";
import type { Release } from "../../helm/release.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { versionSite } from "../../plan/faults/release.js";
import { isKeptByHelm } from "../../plan/markers.js";
import { nameSite, type Observation, type Site } from "../../plan/observation.js";
import type { ReleasePlan } from "../../plan/release-plans.js";
import { placeInFile } from "../../sources/place.js";
import { inEachPlan } from "../rule.js";
import { dataAtStake } from "./stateful.js";

function lostWith({ deploys }: ReleasePlan): string[] {
  return dataAtStake(
    deploys?.before?.objects?.filter((object) => object.role === "resource" && !isKeptByHelm(object)) ?? [],
  );
}

function newIdentity(plan: ReleasePlan): Observation[] {
  const { base, head, object, decision, charts } = plan;
  const field = decision?.identityField;
  if (!base || !head || !field || field === "kubeConfig" || plan.verdict === "held") return [];
  const subject = describeObject(object);
  const chartFile = charts?.head?.inputs?.files.get(childPath(clampPath(head.request?.chart ?? ""), "Chart.yaml"));
  const sites: Site[] =
    field === "chart"
      ? [
          ...(chartFile ? [{ place: placeInFile(chartFile, ["name"]), label: "the new name" }] : []),
          versionSite(head, ""),
        ]
      : [
          {
            object: head.spec[field] === undefined ? base.object : object,
            path: ["spec", field],
            label: "changes the release's identity",
          },
        ];
  const help = {
    chart:
      "keep the chart's name; from Flux 2.9, upgrade.chartNameChangeStrategy: InPlaceUpdate upgrades in place instead",
    storageNamespace: `set storageNamespace: ${base.identity.storageNamespace}`,
  }[field];
  const isMove = base.identity.namespace !== head.identity.namespace;
  return [
    {
      rule: "release-reinstall",
      subject,
      message:
        decision.action === "reinstall"
          ? `Flux will uninstall ${subject} and install it again: ${decision.reason}`
          : `Flux will install ${subject} a second time: ${decision.reason}`,
      help:
        help ??
        (isMove
          ? "a release cannot move between namespaces: back up its data first"
          : `set releaseName: ${base.identity.name} to keep the release`),
      notes:
        decision.action === "reinstall"
          ? ["the uninstall comes first, so a failing install leaves nothing running", ...lostWith(plan)]
          : [],
      sites,
    },
  ];
}

function isSuccessor(old: Release, now: Release): boolean {
  const chartOf = ({ request }: Release): string | undefined => request && (request.chart || request.sourceRef.name);
  if (old.destination !== now.destination) return false;
  if (sameJson({ ...old.identity }, { ...now.identity })) return true;
  const isSameFile = originFileOf(old.object)?.repoPath === originFileOf(now.object)?.repoPath;
  const hasSameValues = old.spec.values !== undefined && sameJson(old.spec.values, now.spec.values);
  return chartOf(old) === chartOf(now) && (old.object.name === now.object.name || isSameFile || hasSameValues);
}

/** Releases that are uninstalled, each with the new one that takes its place. */
export function renamedReleases({ releases }: ClusterPlan): Map<ReleasePlan, Release> {
  const added = new Set(releases.flatMap(({ base, head }) => (head && !base ? [head] : [])));
  const renamed = new Map<ReleasePlan, Release>();
  for (const plan of releases) {
    const { base, verdict } = plan;
    const successor = verdict === "uninstall" && base ? [...added].find((now) => isSuccessor(base, now)) : undefined;
    if (successor && added.delete(successor)) renamed.set(plan, successor);
  }
  return renamed;
}

function renamed(plan: ReleasePlan, { object: successor }: Release): Observation {
  const subject = describeObject(plan.object);
  const { name, namespace, storageNamespace } = plan.base?.identity ?? {};
  return {
    rule: "release-reinstall",
    subject,
    message: `Flux will uninstall ${subject} and install it again as ${qualifiedName(successor)}`,
    help: `to keep the release, first merge suspend: true on the old object; then give the new one releaseName: ${name}, targetNamespace: ${namespace} and storageNamespace: ${storageNamespace}`,
    notes: lostWith(plan),
    sites: [
      {
        object: successor,
        path: ["metadata", successor.name === plan.object.name ? "namespace" : "name"],
        label: "a new object to Flux",
      },
      nameSite(plan.object, "deleted"),
    ],
  };
}

export const releaseReinstall = inEachPlan((plan) => [
  ...plan.releases.flatMap(newIdentity),
  ...[...renamedReleases(plan)].map(([old, now]) => renamed(old, now)),
]);
