import { type ClusterPair, inputsMark } from "../../cluster/fleet.js";
import {
  type AppliedObject,
  type Applier,
  type Cluster,
  isBuilt,
  lineageOf,
  originFileOf,
} from "../../cluster/model.js";
import type { Settings } from "../../config/settings.js";
import { uniqueBy } from "../../core/collections.js";
import { textOf } from "../../sources/place.js";
import { type Fault, identityOf } from "../observation.js";
import { admissionFaults, immutableFaults } from "./admission.js";
import { buildFaults, incompleteObjects } from "./build.js";
import { withoutConsequences } from "./consequences.js";
import { cycleFaults } from "./cycles.js";
import { lateDecryptionFaults } from "./decryption.js";
import { isInCheckout } from "./editable.js";
import { blockedReferences, refusesRemoteBases } from "./lockdown.js";
import { ownVariablesFaults } from "./own-variables.js";
import { danglingReferences, type Reference, referenceFaults } from "./references.js";
import { isStrict, substitutionFaults } from "./substitution.js";

export interface ClusterFaults {
  /** The appliers that were looked at. Any other has the same faults on both sides. */
  readonly examined: ReadonlySet<string>;
  readonly head: readonly Fault[];
  readonly base: readonly Fault[];
  readonly dangling: readonly Reference[];
}

/** Whether an applier gives the same objects from the same files. A dead patch, say, changes only the files. */
function isUntouched(old: Applier | undefined, now: Applier): boolean {
  return (
    old?.state === now.state &&
    now.state !== "failed" &&
    old.objects.length === now.objects.length &&
    old.objects.every(({ digest }, index) => digest === now.objects[index]?.digest) &&
    inputsMark(old) === inputsMark(now)
  );
}

/** A child that the change moves or removes, path and all, loses its path only because its parent no longer builds. */
function isStranded(cluster: Cluster, { manifest, parentId, problems }: Applier): boolean {
  const file = manifest && originFileOf(manifest);
  const isOutdated = file?.repoPath !== undefined && !isInCheckout(cluster, file);
  const lacksPath = problems.some(({ specPath }) => specPath?.[0] === "path");
  return lacksPath && isOutdated && cluster.appliers.get(parentId ?? "")?.state === "failed";
}

async function faultsOfApplier(cluster: Cluster, applier: Applier | undefined): Promise<Fault[]> {
  if (!applier || isStranded(cluster, applier)) return [];
  if (!isBuilt(applier) && !applier.builtWithout) return buildFaults(cluster, applier);
  return [
    ...buildFaults(cluster, applier),
    ...incompleteObjects(applier),
    ...substitutionFaults(cluster, applier),
    ...(await admissionFaults(cluster, applier)),
  ];
}

async function faultsOf(cluster: Cluster, ids: Iterable<string>, ofWhole: readonly Fault[]): Promise<Fault[]> {
  const faults: Fault[] = [];
  for (const id of ids) faults.push(...(await faultsOfApplier(cluster, cluster.appliers.get(id))));
  return withoutConsequences([...faults, ...ofWhole]);
}

function unmetReferences(cluster: Cluster, dangling: readonly Reference[]): Fault[] {
  return uniqueBy([...blockedReferences(cluster), ...referenceFaults(cluster, dangling)], identityOf);
}

/** Whether one and the same object gets the same answer from both sides' controllers and API servers. */
function judgeAlike(base: Cluster, head: Cluster): boolean {
  const rulesOf = (cluster: Cluster): string =>
    [cluster.api.fingerprint, cluster.flux?.text, isStrict(cluster), refusesRemoteBases(cluster)].join();
  return rulesOf(base) === rulesOf(head);
}

/** Whether the base lacks an applier's objects only because it, or the nearest one above it, did not build. */
function wasHidden(base: Cluster, head: Cluster, applierId: string): boolean {
  const nearest = lineageOf(head, applierId)
    .map(({ id }) => base.appliers.get(id))
    .find(Boolean);
  return nearest !== undefined && !isBuilt(nearest);
}

/** Mending a build does not bring the blemishes in untouched files that the failure had covered. */
function wasCovered(base: Cluster, head: Cluster, { object, isFatal }: Fault): boolean {
  if (!object || isFatal) return false;
  return wasHidden(base, head, object.applierId) && isInCheckout(base, originFileOf(object));
}

/** One more object that gets, from a shared file or patch, a variable that this cluster already leaves blank. */
function isHabitualBlank(base: Cluster, { rule, object, detail, isFatal }: Fault): boolean {
  if (rule !== "variable-undefined" || isFatal || !object || base.index.get(object.key)) return false;
  const file = originFileOf(object);
  const isNewlyWritten = !isInCheckout(base, file) && textOf(file).includes(`\${${detail}`);
  const blanksIt = ({ uses }: AppliedObject): boolean =>
    uses.some(({ name, outcome }) => name === detail && outcome === "blanked");
  return !isNewlyWritten && base.index.all.some(blanksIt);
}

/** What is wrong only because of what the cluster has now. */
function faultsOfTransition(base: Cluster, head: Cluster, touched: readonly Applier[], settings: Settings): Fault[] {
  return [
    ...ownVariablesFaults(base, head, settings).filter(({ object }) => !wasHidden(base, head, object?.key ?? "")),
    ...touched
      .filter(isBuilt)
      .flatMap((applier) => [...immutableFaults(base, applier), ...lateDecryptionFaults(base, head, applier)]),
  ];
}

/** What is wrong on each side, looked for only where the sides differ unless `everything` is wanted. */
export async function findFaults(
  { base, head }: ClusterPair,
  settings: Settings,
  everything: boolean,
): Promise<ClusterFaults> {
  const isSkippable = !everything && base !== undefined && judgeAlike(base, head);
  const touched = [...head.appliers.values()].filter(
    (applier) => !isSkippable || !isUntouched(base.appliers.get(applier.id), applier),
  );
  // What a renamed Kustomization had wrong is found at the base under its old name.
  const removed = [...(base?.appliers.keys() ?? [])].filter((id) => !head.appliers.has(id));
  const examined = new Set([...touched.map(({ id }) => id), ...removed]);
  const dangling = danglingReferences(head, settings);
  const isNew = ({ key, applierId }: AppliedObject): boolean =>
    base !== undefined && !base.index.get(key) && !wasHidden(base, head, applierId);
  const atHead = await faultsOf(head, examined, [
    ...unmetReferences(head, dangling),
    ...cycleFaults(head, isNew),
    ...(base && base !== head ? faultsOfTransition(base, head, touched, settings) : []),
  ]);
  if (base === head) return { examined, head: atHead, base: atHead, dangling };
  if (!base || atHead.length === 0) return { examined, head: atHead, base: [], dangling };

  // An object that changes owner takes its faults along.
  const formerOwners = atHead.flatMap(({ object }) => base.index.get(object?.key ?? "")?.applierId ?? []);
  const atBase = await faultsOf(base, new Set([...examined, ...formerOwners]), [
    ...unmetReferences(base, danglingReferences(base, settings)),
    ...cycleFaults(base, () => false),
  ]);
  const old = atHead.filter((fault) => wasCovered(base, head, fault) || isHabitualBlank(base, fault));
  return { examined, head: atHead, base: [...atBase, ...old], dangling };
}
