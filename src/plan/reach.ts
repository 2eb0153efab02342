// What a change reaches beyond the owners that it touches. Planning looks only at built owners, so this comes first.

import { builtObjectsOf, builtOwnersOf } from "../build/declared/deferral.js";
import { type Declared, isBuilt, type Owner, type Resource, type ResourceId } from "../build/declared/model.js";
import type { Outline } from "../build/declared/outline.js";
import type { ClusterPair } from "../build/fleet.js";
import { chartRoots } from "../build/helm/charts/package.js";
import { changedPaths } from "../lib/git/tree.js";
import { sameJson } from "../lib/json.js";
import { childPath, clampPath, isWithin } from "../lib/paths.js";
import type { Artifact } from "../load/sources/artifact.js";
import { mentionsFluxApis } from "./follow-charts.js";
import { hasSameRules, isOwnerEdited, touchedOwners } from "./touched.js";

/** Where a change can bring a new problem. */
export interface Reach {
  /** The ids of the owners that the change touches. */
  readonly owners: ReadonlySet<string>;
  /** The objects that the change adds, edits or removes, as they are at the base and as they are at the head. */
  readonly before: readonly Resource[];
  readonly after: readonly Resource[];
}

/** The objects of `owner` that are absent or different in `other`, the same owner at the other revision. */
function changedIn(owner: Owner, other: Owner | undefined): readonly Resource[] {
  // An owner that stops building keeps its old objects, and nobody knows what became of them in Git.
  if (!other || other.deferred || (!isBuilt(owner) && isOwnerEdited(other, owner))) return owner.objects;
  const others = new Map(other.objects.map((object) => [object.key, object]));
  return owner.objects.filter(({ key, hash, unknowns }) => {
    const same = others.get(key);
    return same?.hash !== hash || !sameJson(same.unknowns, unknowns);
  });
}

/** Undefined if nothing is deferred, so that rules may as well look at everything. */
export function reachOf(pair: ClusterPair): Reach | undefined {
  const { base, head } = pair;
  if (!base || head.index.deferred.length === 0) return undefined;
  const changed = (own: Declared, other: Declared): Resource[] =>
    builtOwnersOf(own).flatMap((owner) => changedIn(owner, other.owners.get(owner.id)));
  return { owners: touchedOwners(pair, false), before: changed(base, head), after: changed(head, base) };
}

const CHART = ["spec", "chart", "spec"];

/** The names of the sources that an owner's releases may read. */
function sourceNamesIn(outline: Outline): string[] {
  return [
    [...CHART, "sourceRef"],
    ["spec", "chartRef"],
  ].flatMap((path) => outline.stringsAt("HelmRelease", ...path, "name"));
}

/** Demands the releases that may take their chart or their values from one of the objects. */
export function demandReleasesUsing({ index }: Declared, objects: readonly Resource[]): void {
  const sources = new Set(objects.flatMap(({ group, name }) => (group === "source.toolkit.fluxcd.io" ? name : [])));
  const values = new Set(
    objects.flatMap(({ kind, namespace, name }) =>
      ["ConfigMap", "Secret", "SealedSecret"].includes(kind) ? `${namespace}/${name}` : [],
    ),
  );
  if (sources.size + values.size === 0) return;
  const readsValues = (outline: Outline): boolean =>
    outline
      .stringsAt("HelmRelease", "spec", "valuesFrom", "name")
      .some((name) => outline.namespacesOf("HelmRelease").some((namespace) => values.has(`${namespace}/${name}`)));
  index.ofKindWhere(
    "HelmRelease",
    (outline) => sourceNamesIn(outline).some((name) => sources.has(name)) || readsValues(outline),
  );
}

/** A chart that a release of a deferred owner may ask for. */
interface PossibleChart {
  readonly sourceRef: ResourceId;
  readonly chart: string;
  readonly valuesFiles: readonly string[];
  readonly followsRevision: boolean;
}

/** The charts whose files may be in this repository. Any other changes only with the object of its source. */
function possibleCharts(outline: Outline, mayBeOci: boolean, isMapped: boolean): PossibleChart[] {
  const at = (...path: string[]): string[] => outline.stringsAt("HelmRelease", ...path);
  const refsAt = (...path: string[]): ResourceId[] => {
    const kinds = at(...path, "kind").filter((kind) => isMapped || kind !== "HelmRepository");
    if (kinds.length === 0) return [];
    const own = outline.mayLack("HelmRelease", ...path, "namespace") ? outline.namespacesOf("HelmRelease") : [];
    const namespaces = new Set([...at(...path, "namespace"), ...own]);
    const { target } = outline;
    return at(...path, "name").flatMap((name) =>
      kinds.flatMap((kind) => [...namespaces].map((namespace) => ({ target, kind, namespace, name }))),
    );
  };
  const refs = refsAt(...CHART, "sourceRef");
  const packaged = (mayBeOci ? refsAt("spec", "chartRef") : []).map((sourceRef) => {
    return { sourceRef, chart: "", valuesFiles: [], followsRevision: true };
  });
  if (refs.length === 0) return packaged;
  const valuesFiles = [...at(...CHART, "valuesFiles"), ...at(...CHART, "valuesFile")];
  const followsRevision = at(...CHART, "reconcileStrategy").includes("Revision");
  const built = at(...CHART, "chart").flatMap((chart) =>
    refs.map((sourceRef) => ({ sourceRef, chart, valuesFiles, followsRevision })),
  );
  return [...packaged, ...built];
}

function isEditedBetween(before: Artifact | undefined, after: Artifact | undefined, chart: PossibleChart): boolean {
  if (!before || !after) return before !== after;
  const [path, changed] = [clampPath(chart.chart), changedPaths(before.tree, after.tree)];
  if (before.unreadSubmoduleAt(path) !== after.unreadSubmoduleAt(path)) return true;
  return changed.length > 0 && chartRoots(after, chart).some((root) => changed.some((each) => isWithin(each, root)));
}

async function isChartReached(base: Declared, head: Declared, chart: PossibleChart): Promise<boolean> {
  if (chart.sourceRef.kind === "HelmRepository")
    return base.sources.standIn(chart.sourceRef)?.hash !== head.sources.standIn(chart.sourceRef)?.hash;
  const ask = { path: chart.chart, fetch: false };
  const now = await head.sources.resolve(chart.sourceRef, ask);
  const old = await base.sources.resolve(chart.sourceRef, ask);
  // The artifact lacks an ignored file, but an edit to one is reported.
  const directory = childPath(head.sources.sourceRoot, clampPath(chart.chart));
  const holdsEdit = changedPaths(base.revision.tree, head.revision.tree).some((path) => isWithin(path, directory));
  return (
    old.specHash !== now.specHash ||
    (chart.followsRevision && old.revision !== now.revision) ||
    (now.relation === "delivers" && holdsEdit) ||
    isEditedBetween(old.artifact, now.artifact, chart) ||
    isEditedBetween(old.unpinned, now.unpinned, chart) ||
    (now.artifact !== undefined && chart.chart !== "" && mentionsFluxApis(now.artifact, chart.chart))
  );
}

async function demandReleasesOfCharts(base: Declared, head: Declared): Promise<void> {
  const [root] = head.owners.values();
  const isMapped = Object.keys(head.request.workspace.settings.config.sources ?? {}).length > 0;
  const mayBeOci = isMapped || root?.source?.ref.kind === "OCIRepository";
  for (const owner of head.index.deferred) {
    for (const chart of possibleCharts(owner.outline, mayBeOci, isMapped)) {
      if (!(await isChartReached(base, head, chart))) continue;
      owner.demand();
      break;
    }
  }
}

/** Demands every deferred owner that holds a release or an object whose plan the change may affect. */
export async function demandReached(pair: ClusterPair): Promise<void> {
  const { base, head } = pair;
  if (!base || head.index.deferred.length === 0) return;
  if (!hasSameRules(base, head) || base.install.argumentsHash !== head.install.argumentsHash) {
    head.index.builtWhere(() => true);
    return;
  }
  const { owners = [], before = [], after = [] } = reachOf(pair) ?? {};
  // What becomes of an object depends on all the owners that apply it.
  const applied = [...owners].flatMap((id) => [base, head].flatMap((each) => builtObjectsOf(each.owners.get(id))));
  for (const { key } of applied) head.index.get(key);
  demandReleasesUsing(head, [...before, ...after]);
  await demandReleasesOfCharts(base, head);
}
