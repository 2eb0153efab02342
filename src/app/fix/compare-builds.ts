import { type Declared, lineageOf, type Owner, type Resource, unknownTestOf } from "../../build/declared/model.js";
import { describeObject } from "../../flux/kube-object.js";
import { groupBy } from "../../lib/collections.js";
import { differingPaths, type FieldPath, formatPath, type Json, listAt, objectAt } from "../../lib/json.js";
import type { Attempt, ProofFailure } from "./attempt.js";
import { normalize } from "./migration/normalize.js";

interface Comparison {
  readonly before: Declared;
  readonly after: Declared;
  mayChange(object: Resource, path: FieldPath): boolean;
}

function comparable({ group, body, apiVersion }: Resource): Json {
  return group.includes("fluxcd.") ? { ...objectAt(normalize(body)), apiVersion } : body;
}

async function compareObject(
  old: Resource,
  now: Resource,
  { before, after, mayChange }: Comparison,
): Promise<string | undefined> {
  if (old.hash === now.hash) return undefined;
  const name = `${describeObject(now)} in ${after.clusterRoot.name}`;
  const path = differingPaths(comparable(old), comparable(now)).find((each) => !mayChange(old, each));
  if (path) return `it would also change ${formatPath(path)} of ${name}`;
  // `check` does not validate the clusters that --path leaves out.
  const oldProblems = await before.api.problemsOf(old, unknownTestOf(old));
  const known = new Set(oldProblems.map(({ rule, detail }) => `${rule} ${detail}`));
  const problem = (await after.api.problemsOf(now, unknownTestOf(now))).find(
    ({ rule, detail }) => rule !== "api-deprecated" && !known.has(`${rule} ${detail}`),
  );
  return problem && `it would make ${name} invalid: it ${problem.message}`;
}

/** Whether patches that this Flux version ignored now apply to the Kustomization, or to a parent of it. */
function regainsPatches(id: string, { before, after }: Comparison): boolean {
  const hasOldPatches = (owner: Owner | undefined): boolean =>
    ["patchesStrategicMerge", "patchesJson6902"].some((key) => listAt(owner?.spec, key).length > 0);
  return (
    !before.behaviours.readsLegacyPatches &&
    lineageOf(before, id).some((each) => hasOldPatches(each) && !hasOldPatches(after.owners.get(each.id)))
  );
}

/** The API versions in the targets of a Kustomization's patches, at any depth. */
function targetVersionsOf({ spec }: Owner): string {
  const patches = JSON.stringify([spec.patchesStrategicMerge, spec.patches, spec.patchesJson6902]);
  return [...patches.matchAll(/(?<!api)version\W+(v\w+)/gi)].map(([, version]) => version).join();
}

async function compareOwner(old: Owner, now: Owner, comparison: Comparison): Promise<ProofFailure[]> {
  const cluster = comparison.after.clusterRoot.name;
  const name = `${describeObject(old)} in ${cluster}`;
  const fails = (reason: string): ProofFailure[] => [{ reason, subjects: [old, ...old.objects].map(describeObject) }];
  if (now.state === "failed" && old.state !== "failed") return fails(`${name} would no longer build`);
  if (regainsPatches(old.id, comparison)) return [];
  if (old.state !== now.state) return fails(`it would change whether ${name} can be built`);
  if (now.state !== "built" && targetVersionsOf(old) !== targetVersionsOf(now))
    return fails(`it would change the targets of the patches of ${name}, which preflux cannot build completely`);
  const failures: ProofFailure[] = [];
  for (const [object, rebuilt] of groupBy([...old.objects, ...now.objects], ({ key }) => key).values()) {
    const subjects = [describeObject(object)];
    const reason = rebuilt && (await compareObject(object, rebuilt, comparison));
    if (reason) failures.push({ reason, subjects });
    if (!rebuilt && !comparison.mayChange(object, [])) {
      const verb = old.objects.includes(object) ? "remove" : "add";
      failures.push({ reason: `it would also ${verb} ${describeObject(object)} in ${cluster}`, subjects });
    }
  }
  return failures;
}

/** The second part of the proof: once built, the clusters differ only as the attempts intend. */
export async function compareBuilds(
  oldClusters: readonly Declared[],
  newClusters: readonly Declared[],
  attempts: readonly Attempt[],
): Promise<ProofFailure[]> {
  const mayChange: Comparison["mayChange"] = (object, path) => attempts.some((each) => each.mayChange?.(object, path));
  const failures: ProofFailure[] = [];
  for (const before of oldClusters) {
    const after = newClusters.find(({ clusterRoot }) => clusterRoot.path === before.clusterRoot.path);
    if (!after) return [{ reason: `the cluster ${before.clusterRoot.name} would no longer be found`, subjects: [] }];
    // A Kustomization that appears or disappears is found among the objects of its parent.
    for (const old of before.owners.values()) {
      const now = after.owners.get(old.id);
      if (now) failures.push(...(await compareOwner(old, now, { before, after, mayChange })));
    }
  }
  return failures;
}
