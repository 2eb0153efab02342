import { type DataEntry, readConfigData } from "../../../build/declared/config-data.js";
import type { ProblemLocation } from "../../../build/declared/locations.js";
import { type ValuesReference, valuesReferencesOf } from "../../../build/declared/release-values.js";
import { chartLocation } from "../../../build/helm/locations.js";
import { isChartInSource, type Release, releasesOf } from "../../../build/helm/release.js";
import { firstEdit } from "../../../build/origins/locate.js";
import { describeObject, listNames } from "../../../flux/kube-object.js";
import { documentsOf } from "../../../lib/files/span.js";
import { sameJson } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { childPath, clampPath } from "../../../lib/paths.js";
import type { Subject } from "../../../plan/problem.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import type { InCluster } from "../../rule.js";

/** The chart's own values.yaml, where it is edited. */
function editedDefaults({
  head,
  charts,
}: ReleasePlan): { path: string; location: ProblemLocation; isRead: boolean } | undefined {
  if (!head?.request || !isChartInSource(head.request)) return undefined;
  const path = childPath(clampPath(head.request.chart), "values.yaml");
  const [before, after] = [charts?.base, charts?.head].map((chart) => chart?.inputs?.files.get(path));
  const isEdited =
    before &&
    after &&
    before.id !== after.id &&
    !sameJson(documentsOf(before, "go")[0]?.value, documentsOf(after, "go")[0]?.value);
  const span = isEdited && firstEdit(before, after);
  const { valuesFiles } = head.request;
  return span
    ? {
        path,
        location: { span, label: "edited" },
        isRead: valuesFiles.length === 0 || valuesFiles.map(clampPath).includes(path),
      }
    : undefined;
}

export function omittedDefaults(all: readonly { cluster: string; plan: ReleasePlan }[]): InCluster[] {
  const read = new Set(
    all.map(({ plan }) => editedDefaults(plan)).flatMap((edit) => (edit?.isRead ? [edit.path] : [])),
  );
  return all.flatMap(({ cluster, plan }): InCluster[] => {
    const edit = editedDefaults(plan);
    if (!edit || read.has(edit.path) || !plan.head) return [];
    const message = (subjects: readonly Subject[]): string =>
      `the edit to ${edit.path} never reaches ${listNames(subjects)}: valuesFiles replace that file and do not list it`;
    const locations = [edit.location, chartLocation(plan.head, ["valuesFiles"], "lacks values.yaml")];
    return [
      {
        cluster,
        subject: plan.object,
        cause: edit.path,
        message,
        help: `list ${edit.path} first in valuesFiles, or make the edit in a listed file`,
        locations,
      },
    ];
  });
}

/** The key that an optional entry is probably meant to read: one like its own, which no release reads. */
function meantKey({ declared }: Release, { ref, key, object }: ValuesReference): [string, DataEntry] | undefined {
  const read = [...releasesOf(declared).values()]
    .flatMap((release) => valuesReferencesOf(release.object, declared.index))
    .flatMap((reference) => (reference.object === object ? reference.key : []));
  const entries = [...(readConfigData(declared.index, ref)?.entries ?? [])];
  const unread = entries.filter(([name]) => !read.includes(name));
  const near = nearest(
    key,
    unread.map(([name]) => name),
  );
  return unread.find(([name]) => name === near || (entries.length === 1 && /\.ya?ml$/.test(name)));
}

/** Flux skips an optional entry whose key is missing, so a slip in the key loses the values in silence. */
export function mistypedKeys(cluster: string, { base, head, object }: ReleasePlan): InCluster[] {
  if (!head?.declared.behaviours.optionalValuesForgiveMissingKey) return [];
  const skipped = head.values().references.filter(({ state, isOptional }) => state === "key-missing" && isOptional);
  return skipped.flatMap((reference): InCluster[] => {
    const { ref, key, position, object: holder } = reference;
    const [name, data] = meantKey(head, reference) ?? [];
    if (!holder || !name || !data) return [];
    const wasSkipped = base?.values().references.some((old) => old.key === key && sameJson({ ...old.ref }, { ...ref }));
    const former = base && readConfigData(base.declared.index, ref)?.entries.get(name);
    if (wasSkipped && former?.hash === data.hash) return [];
    return [
      {
        cluster,
        subject: object,
        detail: `${ref.name} ${key}`,
        message: (subjects) =>
          `${name} in ${describeObject(ref)} never reaches ${listNames(subjects)}: the entry reads ${key}, and is skipped because it is optional`,
        help: `set valuesKey: ${name}, or rename the key to ${key}`,
        locations: [
          { object: holder, path: data.path, part: "key", label: "never read" },
          { object, path: ["spec", "valuesFrom", position, "optional"], label: `hides that ${key} is missing` },
        ],
      },
    ];
  });
}
