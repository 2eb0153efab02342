import { type Declared, isBuilt, type Owner } from "../../build/declared/model.js";
import { refFrom } from "../../build/declared/resource-index.js";
import { KUSTOMIZE_API } from "../../build/discovery/discover.js";
import { holdsClusters } from "../../build/discovery/inferred.js";
import { directoriesWith, looksLikeManifest, outermostAround } from "../../build/kustomize/scan.js";
import { describeObject } from "../../flux/kube-object.js";
import { lazy } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import { listAt, objectAt, stringAt } from "../../lib/json.js";
import { clampPath, isWithin, isYamlPath, parentOf } from "../../lib/paths.js";
import type { Unknown } from "../../lib/unknown.js";
import { CONFIG_FILE } from "../../load/config/prefluxrc.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { Change } from "../rule.js";
import { readersOf } from "./files-read.js";

/** Files that something which preflux does not see may read. */
interface BlindSpot extends Unknown {
  readonly covers: (path: string) => boolean;
}

const HELM_API = /helm\.toolkit\.fluxcd\.io\/v/;

/** What is written for an applier: a ResourceSet's templates, or the files that a Kustomization would build. */
function writtenFor({ inputs, manifest, builtWithout = [""] }: Owner): string {
  if (!inputs) return manifest?.kind === "ResourceSet" ? JSON.stringify(manifest.body.spec) : "";
  const unbuilt = [...inputs.files.keys()].filter((path) => builtWithout.some((part) => isWithin(path, part)));
  const files = inputs.request.artifact.tree.entries(unbuilt);
  return files
    .map(([, file]) => (file.repoPath !== undefined && isYamlPath(file.repoPath) ? textOf(file) : ""))
    .join("\n");
}

function pathsReadIn(change: Change): Set<string | undefined> {
  const charts = change.plans.flatMap(({ releases }) => releases.flatMap(({ charts }) => [charts?.base, charts?.head]));
  const chartFiles = charts.flatMap((chart) => [...(chart?.inputs?.files.values() ?? [])]);
  return new Set([...readersOf(change).flatMap(({ paths }) => paths), ...chartFiles.map(({ repoPath }) => repoPath)]);
}

/** An applier that builds on neither side hides its releases and Kustomizations, and so whatever those read. */
function belowUnbuilt({ owners }: Declared, { head }: Change): BlindSpot[] {
  const unbuilt = [...owners.values()].filter(
    (owner) => owner.builtWithout || (!isBuilt(owner) && owner.objects.length === 0),
  );
  return unbuilt.flatMap((owner) => {
    const written = writtenFor(owner);
    const leadsAnywhere = KUSTOMIZE_API.test(written);
    if (!leadsAnywhere && !HELM_API.test(written)) return [];
    const charts = directoriesWith(head, "", ["Chart.yaml"]);
    const covers = (path: string): boolean => {
      const chart = outermostAround(path, charts);
      const isManifest = isYamlPath(path) && looksLikeManifest(textOf(head.files.get(path)));
      return written.includes(chart ?? path) || (leadsAnywhere && (chart !== undefined || isManifest));
    };
    const state = owner.state === "failed" ? "does not build" : "cannot be built here";
    return {
      covers,
      code: "build-failed",
      reason: `${describeObject(owner)} ${state}, and what it would apply may read the change`,
    };
  });
}

/** What uses another repository is not looked at until that repository moves. */
function includedElsewhere({ index, sources }: Declared): BlindSpot[] {
  return index.ofKind("GitRepository").flatMap((source) =>
    listAt(source.body, "spec", "include").flatMap((include) => {
      const from = clampPath(stringAt(include, "fromPath") ?? "");
      if (!sources.isRootSource(refFrom(source, objectAt(include, "repository"), "GitRepository"))) return [];
      const reason = `${describeObject(source)} includes it, and what that source feeds was not followed`;
      return { covers: (path: string) => isWithin(path, from), code: "unsupported", reason };
    }),
  );
}

/** A directory of Flux objects beside a cluster's entry is most likely a cluster that is not bootstrapped yet. */
function besideEntry({ clusterRoot }: Declared, { head, plans, hasEveryCluster }: Change): BlindSpot[] {
  const parent = parentOf(clusterRoot.path);
  if (!holdsClusters(parent) || !hasEveryCluster) return [];
  const known = plans.flatMap((plan) => [
    plan.head.clusterRoot.path,
    plan.base?.clusterRoot.path ?? plan.head.clusterRoot.path,
  ]);
  const covers = (path: string): boolean =>
    isWithin(parentOf(parentOf(path)), parent) &&
    !known.some((each) => isWithin(path, each)) &&
    KUSTOMIZE_API.test(isYamlPath(path) ? textOf(head.files.get(path)) : "");
  return [
    {
      covers,
      code: "unsupported",
      reason: `no bootstrap in Git leads there, so it is in no known cluster; ${CONFIG_FILE} can add one`,
    },
  ];
}

/** The changed files that nothing visible reads, but that something out of sight may. */
export function unreadEdits({ head }: ClusterPlan, change: Change): (Unknown & { paths: string[] })[] {
  const read = lazy(() => pathsReadIn(change));
  const spots = [...belowUnbuilt(head, change), ...includedElsewhere(head), ...besideEntry(head, change)];
  return spots.flatMap(({ covers, ...why }) => {
    const paths = change.changedPaths.filter((path) => change.head.isFile(path) && covers(path) && !read().has(path));
    return paths.length > 0 ? { ...why, paths } : [];
  });
}
