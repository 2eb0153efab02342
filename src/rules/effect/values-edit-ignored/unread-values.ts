import { type DataEntry, readConfigData } from "../../../build/declared/config-data.js";
import { type ValuesReference, valuesReferencesOf } from "../../../build/declared/release-values.js";
import { chartLocation } from "../../../build/helm/locations.js";
import { isChartInSource, type Release, releasesOf } from "../../../build/helm/release.js";
import { firstEdit } from "../../../build/origins/locate.js";
import { describeObject, listNames } from "../../../flux/kube-object.js";
import { documentsOf, type Span } from "../../../lib/files/span.js";
import { differingPaths, type Json, sameJson, valueAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { childPath, clampPath } from "../../../lib/paths.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import type { InCluster } from "../../rule.js";
import { layersOf } from "../../shared/value-layers.js";

/** Whether the defaults only keep up with the release's own values: each edited key changes there too. */
function isMirrored({ base, head, charts }: ReleasePlan, old: Json | undefined, now: Json | undefined): boolean {
  if (!base || !head || base.values().failure || head.values().failure) return false;
  const layers = [layersOf(base, charts?.base), layersOf(head, charts?.head)];
  return differingPaths(old, now).every((path) => {
    const [was, is] = layers.map(({ winnerOf }) => valueAt(winnerOf(path)?.values, ...path));
    return !sameJson(was, is);
  });
}

/** The edit to a chart's own values.yaml, and whether the release reads that file. */
function editedDefaults(plan: ReleasePlan): { path: string; span: Span; isRead: boolean } | undefined {
  const { head, charts } = plan;
  if (!head?.request || !isChartInSource(head.request)) return undefined;
  const { chart, valuesFiles } = head.request;
  const path = childPath(clampPath(chart), "values.yaml");
  const [before, after] = [charts?.base, charts?.head].map((each) => each?.inputs?.files.get(path));
  if (!before || !after || before.id === after.id) return undefined;
  const [old, now] = [before, after].map((file) => documentsOf(file, "go")[0]?.value);
  if (sameJson(old, now)) return undefined;
  const isRead = valuesFiles.length === 0 || valuesFiles.map(clampPath).includes(path);
  const span = isRead || !isMirrored(plan, old, now) ? firstEdit(before, after) : undefined;
  return span && { path, span, isRead };
}

export function omittedDefaults(all: readonly { cluster: string; plan: ReleasePlan }[]): InCluster[] {
  const edits = all.map(({ cluster, plan }) => ({ cluster, plan, edit: editedDefaults(plan) }));
  const read = new Set(edits.flatMap(({ edit }) => (edit?.isRead ? edit.path : [])));
  return edits.flatMap(({ cluster, plan: { object, head }, edit }): InCluster | [] => {
    if (!edit || read.has(edit.path) || !head) return [];
    return {
      cluster,
      subject: object,
      cause: edit.path,
      message: (subjects) =>
        `the edit to ${edit.path} never reaches ${listNames(subjects)}: valuesFiles replaces that file and does not list it`,
      help: `list ${edit.path} first in valuesFiles, or make the edit in a listed file`,
      locations: [{ span: edit.span, label: "edited" }, chartLocation(head, ["valuesFiles"], "lacks values.yaml")],
    };
  });
}

/** The key that an optional valuesFrom entry was probably meant to read: a similar one that no release reads. */
function meantKey({ declared }: Release, { ref, key, object }: ValuesReference): [string, DataEntry] | undefined {
  const read = [...releasesOf(declared).values()]
    .flatMap((release) => valuesReferencesOf(release.object, declared.index))
    .flatMap((reference) => (reference.object === object ? reference.key : []));
  const entries = [...(readConfigData(declared.index, ref)?.entries ?? [])];
  const unread = entries.map(([name]) => name).filter((name) => !read.includes(name));
  const near = nearest(key, unread);
  return entries.find(([name]) => name === near || (entries.length === 1 && unread[0] && /\.ya?ml$/.test(name)));
}

/** Flux skips an optional entry whose key is missing, so a typo in the key loses the values without an error. */
export function mistypedKeys(cluster: string, { base, head, object }: ReleasePlan): InCluster[] {
  if (!head?.declared.behaviours.optionalValuesForgiveMissingKey) return [];
  const skipped = head.values().references.filter(({ state, isOptional }) => state === "key-missing" && isOptional);
  return skipped.flatMap((reference): InCluster | [] => {
    const { ref, key, position, object: holder } = reference;
    const [name, data] = meantKey(head, reference) ?? [];
    if (!holder || !name || !data) return [];
    const wasSkipped = base?.values().references.some((old) => old.key === key && sameJson({ ...old.ref }, { ...ref }));
    const former = base && readConfigData(base.declared.index, ref)?.entries.get(name);
    if (wasSkipped && former?.hash === data.hash) return [];
    return {
      cluster,
      subject: object,
      detail: `${ref.name} ${key}`,
      message: (subjects) =>
        `${name} in ${describeObject(ref)} never reaches ${listNames(subjects)}: the valuesFrom entry reads ${key}, and is skipped because it is optional`,
      help: `set valuesKey: ${name}, or rename the key to ${key}`,
      locations: [
        { object: holder, path: data.path, part: "key", label: "never read" },
        { object, path: ["spec", "valuesFrom", position, "optional"], label: `hides that ${key} is missing` },
      ],
    };
  });
}
