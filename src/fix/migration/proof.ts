import { type AppliedObject, type Applier, type Cluster, isUnknownText, lineageOf } from "../../cluster/model.js";
import { uniqueBy } from "../../core/collections.js";
import { differingPaths, formatPath, isObject, type Json, listAt } from "../../core/json.js";
import { describeObject, splitApiVersion } from "../../core/kube-object.js";
import type { ApiProblem } from "../../versions/api.js";
import { readableDocuments } from "../../yaml/parse.js";
import type { Objection } from "../attempt.js";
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

function buildDifference(old: Applier | undefined, now: Applier | undefined, name: string): string | undefined {
  if (!old || !now || old.state !== now.state) return `it would change whether ${name} is built`;
  if (now.state !== "built" && targetVersionsOf(old) !== targetVersionsOf(now))
    return `it would change what the patches of ${name} aim at, and that cannot be built in full here`;
  const keysOf = ({ objects }: Applier): string =>
    objects
      .map(({ key }) => key)
      .sort()
      .join();
  return keysOf(old) === keysOf(now) ? undefined : `it would change which objects ${name} applies`;
}

async function applierObjections(applier: Applier, sides: Sides): Promise<Objection[]> {
  const [old, now] = [sides.before.appliers.get(applier.id), sides.after.appliers.get(applier.id)];
  const name = `${describeObject(applier)} in ${sides.after.entry.name}`;
  const subjects = [applier, ...applier.objects].map(describeObject);
  if (now?.state === "failed" && old?.state !== "failed")
    return [{ reason: `${name} would no longer build`, subjects }];
  if (regainsPatches(applier.id, sides)) return [];
  const ofBuild = buildDifference(old, now, name);
  if (ofBuild) return [{ reason: ofBuild, subjects }];
  const earlier = new Map(old?.objects.map((object) => [object.key, object]));
  const objections: Objection[] = [];
  for (const object of now?.objects ?? []) {
    const reason = await objectDifference(earlier.get(object.key) ?? object, object, sides);
    if (reason) objections.push({ reason, subjects: [describeObject(object)] });
  }
  return objections;
}

/** Everything, other than the migration itself, in which the rebuilt clusters differ. */
export async function otherDifferences(
  before: readonly Cluster[],
  after: readonly Cluster[],
  instances: readonly Instance[],
): Promise<Objection[]> {
  const objections: Objection[] = [];
  for (const old of before) {
    const now = after.find(({ entry }) => entry.path === old.entry.path);
    if (!now) return [{ reason: `the cluster ${old.entry.name} would no longer be found`, subjects: [] }];
    const moved = new Set(instances.flatMap(({ cluster, object }) => (cluster === old ? [object.key] : [])));
    for (const applier of uniqueBy([...old.appliers.values(), ...now.appliers.values()], ({ id }) => id))
      objections.push(...(await applierObjections(applier, { before: old, after: now, moved })));
  }
  return objections;
}
