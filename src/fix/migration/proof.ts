import { type AppliedObject, type Applier, type Cluster, isUnknownText, lineageOf } from "../../cluster/model.js";
import { unique } from "../../core/collections.js";
import { differingPaths, formatPath, isObject, type Json, listAt } from "../../core/json.js";
import { describeObject, splitApiVersion } from "../../core/kube-object.js";
import type { ApiProblem } from "../../versions/api.js";
import { readableDocuments } from "../../yaml/parse.js";
import { isFluxApiVersion, OPAQUE_KEYS, SELECTOR_KEYS } from "./mentions.js";
import type { Instance } from "./usage.js";

const WITHOUT_EFFECT = ["validation", "gitImplementation", "accessFrom"];
const FOLDED = ["valuesFile", "valuesFiles", "patchesStrategicMerge", "patches", "patchesJson6902"];

/** Kustomize reads a merge patch as it reads manifests, and a JSON patch with Go's YAML 1.1 reader. */
function documentsOfPatch(patch: Json): Json[] {
  if (typeof patch !== "string") return [patch];
  const read = (dialect: "kustomize" | "go"): Json[] => readableDocuments(patch, dialect).map(({ value }) => value);
  const documents = read("kustomize");
  return documents.length === 0 ? [patch] : Array.isArray(documents[0]) ? read("go") : documents;
}

/** What a Flux object says, in a form that is the same in every API version. It shares no code with the edits. */
function meaningOf(value: Json, key = ""): Json {
  if (key !== "postRenderers" && OPAQUE_KEYS.includes(key)) return value;
  if (key === "patch") return documentsOfPatch(value).map((document) => meaningOf(document));
  if (key === "apiVersion" && typeof value === "string" && isFluxApiVersion(value)) return splitApiVersion(value).group;
  if (Array.isArray(value)) return value.map((item) => meaningOf(item, key));
  if (!isObject(value)) return value;
  const valuesFiles = [...(value.valuesFile ? [value.valuesFile] : []), ...listAt(value, "valuesFiles")];
  const patches = [
    ...listAt(value, "patchesStrategicMerge").map((patch) => ({ patch })),
    ...listAt(value, "patches"),
    ...listAt(value, "patchesJson6902"),
  ];
  const isKept = (name: string): boolean =>
    !WITHOUT_EFFECT.includes(name) && !FOLDED.includes(name) && !(name === "version" && SELECTOR_KEYS.includes(key));
  const entries = [
    ...Object.entries(value).filter(([name]) => isKept(name)),
    ...Object.entries({ valuesFiles, patches }),
  ];
  return Object.fromEntries(entries.map(([name, child]) => [name, meaningOf(child, name)]));
}

function problemsOf(cluster: Cluster, object: AppliedObject): Promise<ApiProblem[]> {
  return cluster.api.problemsOf(object, (text) => isUnknownText(object, text));
}

interface Sides {
  readonly before: Cluster;
  readonly after: Cluster;
  /** Keys of the objects whose version may change. */
  readonly moved: ReadonlySet<string>;
}

async function objectDifference(old: AppliedObject, now: AppliedObject, sides: Sides): Promise<string | undefined> {
  if (old.digest === now.digest) return undefined;
  const name = `${describeObject(now)} in ${sides.after.entry.name}`;
  const isFlux = old.group.includes("fluxcd.");
  const [path] = isFlux ? differingPaths(meaningOf(old.body), meaningOf(now.body)) : differingPaths(old.body, now.body);
  if (path) return `it would also change ${formatPath(path)} of ${name}`;
  if (old.apiVersion !== now.apiVersion && !sides.moved.has(old.key))
    return `it would also change the apiVersion of ${name}`;
  const known = new Set((await problemsOf(sides.before, old)).map(({ rule, detail }) => `${rule} ${detail}`));
  const problem = (await problemsOf(sides.after, now)).find(
    ({ rule, detail }) => rule !== "api-deprecated" && !known.has(`${rule} ${detail}`),
  );
  return problem && `it would leave ${name} invalid: it ${problem.message}`;
}

/** Whether patches that this Flux was dropping now apply to the build, or to one above it. */
function regainsPatches(id: string, { before, after }: Sides): boolean {
  const hasOldPatches = (applier: Applier | undefined): boolean =>
    ["patchesStrategicMerge", "patchesJson6902"].some((key) => listAt(applier?.spec, key).length > 0);
  return (
    !before.behaviours.readsLegacyPatches &&
    [...lineageOf(before, id), ...lineageOf(after, id)].some(
      (each) => hasOldPatches(before.appliers.get(each.id)) && !hasOldPatches(after.appliers.get(each.id)),
    )
  );
}

/** The versions that the targets of a Kustomization's patches name, at any depth. */
function targetVersionsOf({ spec }: Applier): string {
  const patches = JSON.stringify([spec.patchesStrategicMerge, spec.patches, spec.patchesJson6902]);
  return [...patches.matchAll(/(?<!api)version\W+(v\w+)/gi)].map(([, version]) => version).join();
}

async function applierDifference(id: string, sides: Sides): Promise<string | undefined> {
  const [old, now] = [sides.before.appliers.get(id), sides.after.appliers.get(id)];
  const name = `${describeObject(now ?? old ?? { kind: "", namespace: null, name: id })} in ${sides.after.entry.name}`;
  if (now?.state === "failed" && old?.state !== "failed") return `${name} would no longer build`;
  if (regainsPatches(id, sides)) return undefined;
  if (!old || !now || old.state !== now.state) return `it would change whether ${name} is built`;
  if (now.state !== "built" && targetVersionsOf(old) !== targetVersionsOf(now))
    return `it would change what the patches of ${name} aim at, and that cannot be built in full here`;
  const earlier = new Map(old.objects.map((object) => [object.key, object]));
  if (old.objects.length !== now.objects.length) return `it would change which objects ${name} applies`;
  for (const object of now.objects) {
    const counterpart = earlier.get(object.key);
    const difference = counterpart
      ? await objectDifference(counterpart, object, sides)
      : `it would change which objects ${name} applies`;
    if (difference) return difference;
  }
  return undefined;
}

/** The first thing, other than the migration itself, in which the rebuilt clusters differ. */
export async function otherDifference(
  before: readonly Cluster[],
  after: readonly Cluster[],
  instances: readonly Instance[],
): Promise<string | undefined> {
  for (const old of before) {
    const now = after.find(({ entry }) => entry.path === old.entry.path);
    if (!now) return `the cluster ${old.entry.name} would no longer be found`;
    const moved = new Set(instances.flatMap(({ cluster, object }) => (cluster === old ? [object.key] : [])));
    for (const id of unique([...old.appliers.keys(), ...now.appliers.keys()])) {
      const difference = await applierDifference(id, { before: old, after: now, moved });
      if (difference) return difference;
    }
  }
  return undefined;
}
