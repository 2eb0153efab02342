import { type FieldPath, formatPath, leavesOf, sameJson, valueAt } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { childPath, clampPath } from "../../core/paths.js";
import { listOf } from "../../core/phrases.js";
import { firstEdit, placeOf } from "../../findings/locate.js";
import { isChartInSource } from "../../helm/release.js";
import { chartSite } from "../../plan/faults/release.js";
import type { Site } from "../../plan/observation.js";
import type { ReleasePlan } from "../../plan/release-plans.js";
import { documentsOf } from "../../sources/place.js";
import { type ChangeCheck, type Seen, withoutKind } from "../rule.js";
import { type Layer, layersOf } from "./value-layers.js";

interface Edit {
  readonly cluster: string;
  readonly plan: ReleasePlan;
  readonly layer: Layer;
  readonly path: FieldPath;
  /** Undefined when the edit takes effect. */
  readonly winner: Layer | undefined;
}

function editsOf(cluster: string, plan: ReleasePlan): Edit[] {
  const { base, head, charts } = plan;
  if (!base || !head || !charts || head.values().failure || base.values().failure) return [];
  const [old, now] = [layersOf(base, charts.base), layersOf(head, charts.head)];
  const formerly = (layer: Layer, path: FieldPath): unknown =>
    valueAt(old.layers.find(({ id }) => id === layer.id)?.values, ...path);
  return now.layers.flatMap((layer) => {
    const former = old.layers.find(({ id }) => id === layer.id);
    const isOwn =
      !layer.isChartDefault ||
      (head.request !== undefined && isChartInSource(head.request) && charts.head?.source?.relation === "delivers");
    if (!former || !isOwn || sameJson(former.values, layer.values)) return [];
    return [...leavesOf(layer.values)].flatMap(([path, value]): Edit[] => {
      const was = valueAt(former.values, ...path);
      // A new default that a release overrides is how charts grow.
      if (sameJson(was, value) || typeof value === "object" || (layer.isChartDefault && was === undefined)) return [];
      const winner = now.winnerOf(path);
      const final = valueAt(winner?.values, ...path);
      const isLost =
        winner !== undefined &&
        winner !== layer &&
        !sameJson(final, value) &&
        JSON.stringify(formerly(winner, path)) === JSON.stringify(final);
      return [{ cluster, plan, layer, path, winner: isLost ? winner : undefined }];
    });
  });
}

function shadowed(edits: readonly Edit[]): Seen[] {
  if (!edits.some(({ winner }) => winner)) return [];
  const lineOf = ({ layer, path }: Edit): string => {
    const place = placeOf(layer.siteOf(path, ""));
    return `${place?.file.repoPath}:${place?.line} ${path}`;
  };
  // Overriding a shared value for some releases is what layers are for. The edit is lost only if none takes it.
  const taken = new Set(edits.filter(({ winner }) => !winner).map(lineOf));
  return edits.flatMap((edit): Seen[] => {
    const { cluster, plan, layer, path, winner } = edit;
    if (!winner || (taken.has(lineOf(edit)) && !layer.hasTargetPath)) return [];
    return [
      {
        cluster,
        rule: "values-edit-ignored",
        subject: describeObject(plan.object),
        detail: formatPath(path),
        cause: `${layer.name} ${winner.name}`,
        message: (subjects) =>
          `the edit to ${formatPath(path)} in ${layer.name} never reaches ${listOf(subjects.map(withoutKind))}: it is overridden by ${winner.name}`,
        help: `make the edit in ${winner.name}, or remove the key there`,
        sites: [layer.siteOf(path, "edited"), winner.siteOf(path, "this wins")],
      },
    ];
  });
}

/** The chart's own values.yaml, where it is edited. */
function editedDefaults({ head, charts }: ReleasePlan): { path: string; site: Site; isRead: boolean } | undefined {
  if (!head?.request || !isChartInSource(head.request)) return undefined;
  const path = childPath(clampPath(head.request.chart), "values.yaml");
  const [before, after] = [charts?.base, charts?.head].map((chart) => chart?.inputs?.files.get(path));
  const isEdited =
    before &&
    after &&
    before.id !== after.id &&
    !sameJson(documentsOf(before, "go")[0]?.value, documentsOf(after, "go")[0]?.value);
  const place = isEdited && firstEdit(before, after);
  const { valuesFiles } = head.request;
  return place
    ? {
        path,
        site: { place, label: "edited" },
        isRead: valuesFiles.length === 0 || valuesFiles.map(clampPath).includes(path),
      }
    : undefined;
}

function omitted(all: readonly { cluster: string; plan: ReleasePlan }[]): Seen[] {
  const read = new Set(
    all.map(({ plan }) => editedDefaults(plan)).flatMap((edit) => (edit?.isRead ? [edit.path] : [])),
  );
  return all.flatMap(({ cluster, plan }): Seen[] => {
    const edit = editedDefaults(plan);
    if (!edit || read.has(edit.path) || !plan.head) return [];
    const message = (subjects: readonly string[]): string =>
      `the edit to ${edit.path} never reaches ${listOf(subjects.map(withoutKind))}: valuesFiles replace that file and do not list it`;
    const sites = [edit.site, chartSite(plan.head, ["valuesFiles"], "lacks values.yaml")];
    return [
      {
        cluster,
        rule: "values-edit-ignored",
        subject: describeObject(plan.object),
        cause: edit.path,
        message,
        help: `list ${edit.path} first in valuesFiles, or make the edit in a listed file`,
        sites,
      },
    ];
  });
}

function preserved(cluster: string, { base, head, object }: ReleasePlan): Seen[] {
  if (!base || !head || valueAt(head.spec, "upgrade", "preserveValues") !== true) return [];
  const now = head.values().composed.values;
  const removed = [...leavesOf(base.values().composed.values)].filter(
    ([path]) => path.every((step) => typeof step === "string") && valueAt(now, ...path) === undefined,
  );
  if (!removed[0]) return [];
  const subject = describeObject(object);
  const message = `${subject} keeps ${listOf(removed.map(([path]) => formatPath(path)))}: under preserveValues a removed value stays in force`;
  const sites = [{ object, path: ["spec", "upgrade", "preserveValues"], label: "carries the old values forward" }];
  return [
    {
      cluster,
      rule: "values-edit-ignored",
      subject,
      detail: "preserveValues",
      message,
      help: "set the value that you want explicitly, or drop preserveValues",
      sites,
    },
  ];
}

export const valuesEditIgnored: ChangeCheck = ({ plans }) => {
  const all = plans.flatMap(({ name, releases }) => releases.map((plan) => ({ cluster: name, plan })));
  return [
    ...shadowed(all.flatMap(({ cluster, plan }) => editsOf(cluster, plan))),
    ...omitted(all),
    ...all.flatMap(({ cluster, plan }) => preserved(cluster, plan)),
  ];
};
