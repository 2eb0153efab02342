import type { ClusterPair } from "../cluster/fleet.js";
import { type Applier, type Cluster, isBuilt } from "../cluster/model.js";
import type { Settings } from "../config/settings.js";
import { admissionFaults, immutableFaults } from "./faults/admission.js";
import { buildFaults, incompleteObjects } from "./faults/build.js";
import { cycleFaults } from "./faults/cycles.js";
import { danglingReferences, type Reference, referenceFaults } from "./faults/references.js";
import { substitutionFaults } from "./faults/substitution.js";
import type { Fault } from "./observation.js";

export interface ClusterFaults {
  /** The appliers that were looked at. Any other has the same faults on both sides. */
  readonly examined: ReadonlySet<string>;
  readonly head: readonly Fault[];
  readonly base: readonly Fault[];
  readonly dangling: readonly Reference[];
}

/** Whether an applier gives the same objects, in the same way, on both sides. */
function isUntouched(old: Applier | undefined, now: Applier): boolean {
  return (
    old !== undefined &&
    old.state === now.state &&
    now.state !== "failed" &&
    old.manifest?.digest === now.manifest?.digest &&
    old.variables?.signature === now.variables?.signature &&
    old.objects.length === now.objects.length &&
    old.objects.every((object, index) => {
      const other = now.objects[index];
      return (
        object.digest === other?.digest &&
        object.uses.length === other.uses.length &&
        object.uses.every((use, at) => use.name === other.uses[at]?.name)
      );
    })
  );
}

async function faultsOf(cluster: Cluster, ids: Iterable<string>, dangling: readonly Reference[]): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const id of ids) {
    const applier = cluster.appliers.get(id);
    if (applier) faults.push(...buildFaults(cluster, applier));
    if (!applier || !isBuilt(applier)) continue;
    faults.push(
      ...incompleteObjects(applier),
      ...substitutionFaults(cluster, applier),
      ...(await admissionFaults(cluster, applier)),
    );
  }
  const all = [...faults, ...referenceFaults(cluster, dangling), ...cycleFaults(cluster)];
  return withoutConsequences(all);
}

/** One cause gives one finding: the unset variable and not the field that it empties, the bad manifest and not its build. */
function withoutConsequences(faults: readonly Fault[]): Fault[] {
  const keysWith = (test: (fault: Fault) => boolean): Set<string | undefined> =>
    new Set(faults.filter(test).flatMap(({ object }) => object?.key ?? []));
  const unsubstituted = keysWith(({ rule, isFatal }) => rule === "variable-undefined" && isFatal === true);
  const refused = keysWith(({ rule }) => rule === "schema-invalid" || rule === "api-not-served");
  return faults.filter(({ rule, object, stops }) => {
    if (rule === "build-failed" && !object) return !refused.has(stops);
    if (rule === "reference-missing" && refused.has(object?.key)) return false;
    return rule === "variable-undefined" || !unsubstituted.has(object?.key);
  });
}

/** What is wrong on each side, looked for only where the sides differ unless `everything` is wanted. */
export async function findFaults(
  { base, head }: ClusterPair,
  settings: Settings,
  everything: boolean,
): Promise<ClusterFaults> {
  const strictness = (cluster: Cluster): string =>
    `${cluster.flux?.text} ${cluster.install.featureGate("kustomize-controller", "StrictPostBuildSubstitutions")}`;
  const judgesAlike =
    base !== undefined && base.api.fingerprint === head.api.fingerprint && strictness(base) === strictness(head);
  const touched = [...head.appliers.values()].filter(
    (applier) => everything || !judgesAlike || !isUntouched(base?.appliers.get(applier.id), applier),
  );
  const examined = new Set(touched.map(({ id }) => id));
  const dangling = danglingReferences(head, settings);
  const atHead = await faultsOf(head, examined, dangling);
  if (base === head) return { examined, head: atHead, base: atHead, dangling };
  const refusedUpdates = base ? touched.filter(isBuilt).flatMap((applier) => immutableFaults(base, applier)) : [];
  // An object that changes owner takes its faults along.
  const formerOwners = atHead.flatMap(({ object }) => base?.index.get(object?.key ?? "")?.applierId ?? []);
  const atBase =
    base && atHead.length > 0
      ? await faultsOf(base, new Set([...examined, ...formerOwners]), danglingReferences(base, settings))
      : [];
  return { examined, head: [...atHead, ...refusedUpdates], base: atBase, dangling };
}
