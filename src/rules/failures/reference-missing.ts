import { knownObject } from "../../build/declared/known-objects.js";
import { nameLocation } from "../../build/declared/locations.js";
import type { Declared, Resource } from "../../build/declared/model.js";
import { type Reference, referencesAmong, referencesIn, type Target } from "../../build/references/references.js";
import { describeObject } from "../../flux/kube-object.js";
import { isFluxGroup } from "../../flux/tables/lifecycle.js";
import { uniqueBy } from "../../lib/collections.js";
import { valueAt } from "../../lib/json.js";
import type { ProblemDetails } from "../../plan/problem.js";
import type { ResourceChange } from "../../plan/resource-changes.js";
import { wasUnbuilt } from "../../plan/touched.js";
import { addTuning, readValuesFrom } from "../examples/repository.js";
import { type ClusterContext, defineRule } from "../rule.js";
import { checkedResources, isOutdated } from "../shared/checked-resources.js";
import { referencesTo } from "../shared/references.js";
import { unboundAccounts } from "./reference-missing/accounts.js";
import { blockedReferences } from "./reference-missing/lockdown.js";
import { missingNamespaces } from "./reference-missing/namespaces.js";
import { missingParts, shrunkTargets } from "./reference-missing/parts.js";
import { emptyEventSource, impossibleTarget } from "./reference-missing/patterns.js";
import { Targets } from "./reference-missing/presence.js";
import {
  absentKeys,
  absentTarget,
  externalNote,
  lostTarget,
  misnamedTarget,
  missingReference,
} from "./reference-missing/problems.js";
import { isNamedByScript } from "./reference-missing/scripts.js";
import { missingTargetPorts } from "./reference-missing/target-ports.js";

/** What an edit adds. A Flux object's inputs are always checked, because they decide whether the edit deploys. */
function addedReferences(declared: Declared, { before, after }: ResourceChange): Reference[] {
  const identify = ({ ref, parts, role }: Reference): string =>
    [ref.key, role, ...parts.map(({ value }) => value)].join();
  const old = new Set(before && referencesIn(declared, before).map(identify));
  return referencesIn(declared, after).filter((each) => each.role === "input" || !old.has(identify(each)));
}

/** The references to what the change deletes, or removes a key or a port from. */
async function affectedReferences(context: ClusterContext, targets: Targets): Promise<Reference[]> {
  const { cluster, declared, changes, deleted } = context;
  const lost = [...targets.losses.values()].map(({ target }) => target).filter(({ kind }) => kind !== "Namespace");
  const changed = new Map(changes.map(({ after }) => [after.key, after]));
  const referrersOf = async (target: Target): Promise<Reference[]> => [
    ...referencesAmong(declared, [...changed.values()], target),
    ...(await referencesTo(cluster, target)).filter(
      ({ object }) => !changed.has(object.key) && !deleted.has(object.key) && !isOutdated(declared, object),
    ),
  ];
  return (await Promise.all([...lost, ...changes.flatMap(shrunkTargets)].map(referrersOf))).flat();
}

/** A Kustomization that newly requires variables from an object that only its own next run would create. */
function ownVariables({ before, declared }: ClusterContext, reference: Reference): ProblemDetails[] {
  const { object, field, ref } = reference;
  const base = field === "substituteFrom" ? before?.declared : undefined;
  const copies = base && declared.index.byKey.get(ref.key);
  if (!base || !copies?.every(({ ownerId }) => ownerId === object.key) || wasUnbuilt(base, declared, object.key))
    return [];
  if (base.index.get(ref.key) || typeof knownObject(base, ref) === "object") return [];
  if (referencesAmong(base, base.index.mentioning(ref.name), ref).some(({ role }) => role === "input")) return [];
  if (isNamedByScript(declared.revision.tree, ref.name)) return [];
  const problem = missingReference(
    reference,
    "is created only by that same Kustomization, which reads its variables before it applies anything",
    `apply ${describeObject(ref)} from another Kustomization or in an earlier merge, or set optional: true`,
  );
  const notes = [...(problem.notes ?? []), externalNote(reference)];
  return [{ ...problem, notes, locations: [...problem.locations, nameLocation(copies[0], "not applied until then")] }];
}

function skipUnknown({ before, skip }: ClusterContext, { object, ref, field, namePath, role }: Reference): void {
  // A ResourceSet that lacks an input provider is listed already, since it cannot be expanded.
  if (role === "credential" || field === "inputsFrom") return;
  // Flux's own CRDs come with its controllers.
  if (ref.kind === "CustomResourceDefinition" && isFluxGroup(ref.name.replace(/^\w+\./, ""))) return;
  const former = field === "dependsOn" ? before?.declared.index.get(object.key) : undefined;
  const wasThere =
    former &&
    before &&
    referencesIn(before.declared, former).some((each) => each.ref.name === ref.name && each.field === field);
  skip({
    subject: object,
    code: "not-in-git",
    reason: `${describeObject(ref)}, named in its ${field}, is not in Git`,
    edited: field === "dependsOn" && !wasThere ? [{ object, path: namePath, label: "" }] : undefined,
  });
}

async function checkReference(
  context: ClusterContext,
  targets: Targets,
  reference: Reference,
): Promise<ProblemDetails[]> {
  const impossible = impossibleTarget(reference);
  if (impossible) return [impossible];
  if (reference.ref.name === "*") return emptyEventSource(context.declared, reference);
  const presence = await targets.presenceOf(reference);
  switch (presence.is) {
    case "absent":
      return [await absentTarget(reference, context.declared.facts)];
    case "present":
      if (presence.keys) return absentKeys(reference, presence.keys, context.declared.facts);
      return [...missingParts(reference, presence), ...ownVariables(context, reference)];
    case "lost":
      return [lostTarget(reference, presence.loss)];
    case "misnamed":
      return [misnamedTarget(reference, presence.nearMiss)];
    case "unknown":
      skipUnknown(context, reference);
      return [];
  }
}

/** Classes mostly come with the cluster, so only a snapshot or the live cluster can show that one is missing. */
function needsClass(declared: Declared, { object, ref }: Reference): boolean {
  if (knownObject(declared, ref) !== "absent") return false;
  // For a volume that is provisioned by hand, the class is only a name that the claim and the volume share.
  const isStatic = (): boolean =>
    ref.name === "manual" ||
    valueAt(object.body, "spec", "volumeName") !== undefined ||
    declared.index.mentioning(ref.name).some(({ kind }) => kind === "PersistentVolume");
  return ref.kind !== "StorageClass" || !isStatic();
}

async function checkReferences(context: ClusterContext): Promise<ProblemDetails[]> {
  const { declared, releases } = context;
  const changes = await checkedResources(context);
  const targets = new Targets(context);
  // A release may be touched through its chart or its values alone.
  const touched = releases.map(({ object }): ResourceChange => ({ before: object, after: object }));
  const checked = uniqueBy([...changes, ...touched], ({ after }): Resource => after);
  const references = new Set([
    ...checked.flatMap((change) => addedReferences(declared, change)),
    ...(await affectedReferences(context, targets)),
  ]);
  const needed = [...references].filter((each) =>
    each.role === "class" ? needsClass(declared, each) : each.role !== "optional",
  );
  return [
    ...blockedReferences(
      context,
      checked.map(({ after }) => after),
    ),
    ...(await Promise.all(needed.map((each) => checkReference(context, targets, each)))).flat(),
    ...(await missingNamespaces(context, changes, targets)),
    ...(await unboundAccounts(context)),
    ...(await missingTargetPorts(context, changes)),
  ];
}

export default defineRule({
  id: "reference-missing",
  category: "Will fail",
  severity: "error",
  summary: "Something that an object names is absent",
  why: "A Flux object never becomes ready without its source, values or dependency, and a pod does not start without its ConfigMap, Secret or claim. The API server accepts both.",
  firesWhen:
    "The target is absent and there is evidence of a mistake: the change deletes it or what makes it, a snapshot lacks it, it lacks the key or port, or it exists under another namespace, kind, prefix, hash suffix or a near-identical name. Also when `--no-cross-namespace-refs` forbids the reference, and when Flux acts as an account that has no rights. A warning where the evidence is weaker, and for an Alert that watches nothing.",
  safeWay: "Correct the reference. If the object is created outside Git, list it under `external` in .prefluxrc.",
  headline: "Will fail",
  examples: {
    invalid: {
      merged: [addTuning],
      change: [readValuesFrom("name: tunning")],
      at: "apps/web.yaml:6",
      names: "ConfigMap apps/tunning",
    },
    valid: {
      when: "when the object may exist outside Git",
      instead: [readValuesFrom("name: credentials")],
      leaves: "not-checked",
    },
  },
  async cluster(context) {
    return uniqueBy(await checkReferences(context), ({ subject, detail }) => `${describeObject(subject)} ${detail}`);
  },
});
