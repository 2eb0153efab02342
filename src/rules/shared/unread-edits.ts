import { type Declared, isBuilt, type Owner } from "../../build/declared/model.js";
import { refFrom } from "../../build/declared/resource-index.js";
import { KUSTOMIZE_API } from "../../build/discovery/discover.js";
import { holdsClusters } from "../../build/discovery/inferred.js";
import { directoriesWith, looksLikeManifest, outermostAround } from "../../build/kustomize/scan.js";
import { describeObject } from "../../flux/kube-object.js";
import { lazy, remember } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import { listAt, objectAt, stringAt } from "../../lib/json.js";
import { clampPath, isWithin, isYamlPath, parentOf } from "../../lib/paths.js";
import type { Unknown } from "../../lib/unknown.js";
import { CONFIG_FILE } from "../../load/config/prefluxrc.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { Change } from "../rule.js";
import { readersOf } from "./files-read.js";

/** Something that may read files of the repository, but that preflux cannot follow. */
interface HiddenReader extends Unknown {
  readonly mayRead: (path: string) => boolean;
  /** Set if it is hidden because this owner was not built. */
  readonly owner?: Owner;
}

const HELM_API = /helm\.toolkit\.fluxcd\.io\/v/;

/** An owner's input as text: a ResourceSet's templates, or the files that a Kustomization could not build. */
function unbuiltTextOf({ inputs, manifest }: Owner, builtWithout: readonly string[] = [""]): string {
  if (!inputs) return manifest?.kind === "ResourceSet" ? JSON.stringify(manifest.body.spec) : "";
  const unbuilt = [...inputs.files.keys()].filter((path) => builtWithout.some((part) => isWithin(path, part)));
  const files = inputs.request.artifact.tree.entries(unbuilt);
  return files.map(([, file]) => (isYamlPath(file.repoPath ?? file.outsidePath ?? "") ? textOf(file) : "")).join("\n");
}

function pathsReadIn(change: Change): Set<string | undefined> {
  const charts = change.plans.flatMap(({ releases }) => releases.flatMap(({ charts }) => [charts?.base, charts?.head]));
  const chartFiles = charts.flatMap((chart) => [...(chart?.inputs?.files.values() ?? [])]);
  return new Set([...readersOf(change).flatMap(({ paths }) => paths), ...chartFiles.map(({ repoPath }) => repoPath)]);
}

/** If an owner builds in neither revision, its releases and Kustomizations are unknown, and so is what they read. */
function belowUnbuilt({ owners }: Declared, { head }: Change, unread: readonly string[]): HiddenReader[] {
  const charts = lazy(() => directoriesWith(head, "", ["Chart.yaml"]));
  const testFor = (written: string): HiddenReader["mayRead"] => {
    const hasKustomization = KUSTOMIZE_API.test(written);
    if (!hasKustomization && !HELM_API.test(written)) return () => false;
    return (path) => {
      const chart = outermostAround(path, charts());
      const isManifest = (): boolean => isYamlPath(path) && looksLikeManifest(textOf(head.files.get(path)));
      return written.includes(chart ?? path) || (hasKustomization && (chart !== undefined || isManifest()));
    };
  };
  return [...owners.values()].flatMap((owner) => {
    // Whether a deferred owner builds matters only if its files could lead to one of the paths.
    if (owner.deferred && !unread.some(testFor(unbuiltTextOf(owner)))) return [];
    if (!owner.builtWithout && (isBuilt(owner) || owner.objects.length > 0)) return [];
    const state = owner.state === "failed" ? "does not build" : "cannot be built here";
    const reason = `${describeObject(owner)} ${state}, and what it would apply may read the change`;
    return { mayRead: testFor(unbuiltTextOf(owner, owner.builtWithout)), owner, code: "build-failed", reason };
  });
}

/** Another GitRepository may `include` this one. preflux does not follow what reads that source. */
function includedElsewhere({ index, sources }: Declared): HiddenReader[] {
  return index.mentioning("include", "GitRepository").flatMap((source) =>
    listAt(source.body, "spec", "include").flatMap((include) => {
      const from = clampPath(stringAt(include, "fromPath") ?? "");
      if (!sources.isRootSource(refFrom(source, objectAt(include, "repository"), "GitRepository"))) return [];
      const reason = `${describeObject(source)} includes it, and preflux does not check what reads that source`;
      return { mayRead: (path: string) => isWithin(path, from), code: "unsupported", reason };
    }),
  );
}

/** A directory of Flux objects beside a cluster's directory is most likely a cluster that is not bootstrapped yet. */
function besideClusterRoot({ clusterRoot }: Declared, { head, plans, hasEveryCluster }: Change): HiddenReader[] {
  const parent = parentOf(clusterRoot.path);
  if (!holdsClusters(parent) || !hasEveryCluster) return [];
  const known = plans.flatMap(({ head, base = head }) => [head.clusterRoot.path, base.clusterRoot.path]);
  const mayRead = (path: string): boolean =>
    isWithin(parentOf(parentOf(path)), parent) &&
    !known.some((each) => isWithin(path, each)) &&
    KUSTOMIZE_API.test(isYamlPath(path) ? textOf(head.files.get(path)) : "");
  const reason = `it belongs to no cluster that is bootstrapped in Git; ${CONFIG_FILE} can add one`;
  return [{ mayRead, code: "unsupported", reason }];
}

const unreadPaths = new WeakMap<Change, string[]>();

/** The changed files that no known build or chart reads, but that a `HiddenReader` may. */
export function unreadEdits(
  { head }: ClusterPlan,
  change: Change,
): (Omit<HiddenReader, "mayRead"> & { paths: string[] })[] {
  const unread = remember(unreadPaths, change, () => {
    const read = pathsReadIn(change);
    return change.changedPaths.filter((path) => change.head.isFile(path) && !read.has(path));
  });
  if (unread.length === 0) return [];
  const ofRoot = change.workspace.fleet ? [] : [...includedElsewhere(head), ...besideClusterRoot(head, change)];
  const readers = [...belowUnbuilt(head, change, unread), ...ofRoot];
  return readers.flatMap(({ mayRead, ...why }) => {
    const paths = unread.filter(mayRead);
    return paths.length > 0 ? { ...why, paths } : [];
  });
}
