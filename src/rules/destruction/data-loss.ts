import { nameLocation } from "../../build/declared/locations.js";
import { isForced, isKeptByHelm, isLeftAlone, pruneMarkerOf } from "../../build/declared/markers.js";
import type { Owner, Resource } from "../../build/declared/model.js";
import { objectKey } from "../../build/declared/resource-index.js";
import { appliedInstance } from "../../build/discovery/applied-instance.js";
import { versionLocation } from "../../build/helm/locations.js";
import { causeOfRemoval } from "../../build/origins/causing-edit.js";
import { editLocation, fieldLocations } from "../../build/origins/locate.js";
import { immutableEdits } from "../../flux/api/validation/immutable-fields.js";
import { describeObject, type KubeObject, listObjects } from "../../flux/kube-object.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ObjectChange } from "../../plan/objects/changes.js";
import { isFluxNamespace } from "../../plan/objects/containment.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { pairUp } from "../../plan/releases/comparison.js";
import type { InterimRelease } from "../../plan/releases/interim-releases.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { editedValueLocations } from "../../plan/releases/values-edit.js";
import { annotate, CLAIM, dropClaim } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { describeInterim, suspendFirst, whyInterim } from "../shared/interim.js";
import { removedAncestor } from "../shared/moved-objects.js";
import { renamedReleases } from "../shared/renamed-releases.js";
import { lossOf } from "../shared/stateful-kinds.js";

type Deletion = Omit<ProblemDetails, "help" | "locations">;

const OPERATOR_FIRST = "it is safe only once Flux Operator has taken over, so merge or apply the FluxInstance first";

function howToProtect(owner: Pick<Owner, "kind"> = { kind: "Kustomization" }): string {
  return `to keep it, first merge the annotation ${pruneMarkerOf(owner)}: disabled on it and let Flux apply that, then remove it`;
}

/** The root cause of a deletion: the object's Namespace or a Kustomization above it, if that is deleted too. */
function causeOf(plan: ClusterPlan, object: KubeObject, applied: Resource): Pick<Deletion, "cause" | "takenBy"> {
  const { changes } = plan.objects;
  const name = object.namespace ?? "";
  const namespace = changes.get(objectKey({ target: applied.target, kind: "Namespace", namespace: null, name }));
  const outer = (namespace?.change === "delete" && namespace.before) || applied;
  const root = changes.get(outer.key)?.cascadesFrom ?? outer;
  const removed = removedAncestor(plan, root.ownerId);
  const takenBy = removed ?? (root === applied ? undefined : root);
  const dropped = removed?.manifest ?? (changes.get(root.key)?.change === "delete" ? root : undefined);
  return { cause: (dropped && causeOfRemoval(plan, dropped)) ?? removed?.id ?? root.key, takenBy };
}

/** `applied` is what a Kustomization applies: the object itself, or the HelmRelease that renders it. */
function deletionOf(plan: ClusterPlan, object: Resource, applied = object): Deletion {
  const isFlux = isFluxNamespace(plan.head, object);
  return {
    severity: isFlux ? "error" : undefined,
    subject: object,
    ...causeOf(plan, object, applied),
    message: (subjects) => `Flux will delete ${listObjects(subjects)}`,
    notes: [
      isFlux
        ? "this is Flux's own namespace: Flux deletes itself and everything that it manages"
        : `${describeObject(object)}: ${lossOf(object)}`,
      ...(isFlux && (plan.head.clusterRoot.instance ?? appliedInstance(plan.head)) ? [OPERATOR_FIRST] : []),
    ],
  };
}

function deleted(plan: ClusterPlan, before: Resource, cascadesFrom: Resource | undefined): ProblemDetails {
  const deletion = deletionOf(plan, before);
  const marker = "its annotation makes Flux skip it, so the live object never got that annotation and is not protected";
  return {
    ...deletion,
    notes: [...(deletion.notes ?? []), ...(isLeftAlone(before) ? [marker] : [])],
    help: cascadesFrom
      ? `keep ${describeObject(cascadesFrom)}, because deleting that deletes this too`
      : howToProtect(plan.base?.owners.get(before.ownerId)),
    locations: [nameLocation(before, "deleted")],
  };
}

/** Two owners apply the object, and one of them drops it. `ownership-race` covers a move to a new owner. */
function prunedUnderOwner(plan: ClusterPlan, key: string, pruner: Owner, owner: Owner): ProblemDetails[] {
  const copies = plan.base?.index.byKey.get(key);
  const [dropped, kept] = [pruner, owner].map(({ id }) => copies?.find(({ ownerId }) => ownerId === id));
  if (!dropped || !kept) return [];
  const message: ProblemDetails["message"] = (subjects) =>
    `${describeObject(pruner)} will prune ${listObjects(subjects)}, although ${describeObject(owner)} still applies ${subjects.length > 1 ? "them" : "it"}`;
  const locations = [nameLocation(dropped, "dropped here"), nameLocation(kept, "still applied here")];
  return [{ ...deletionOf(plan, dropped), message, help: howToProtect(pruner), locations }];
}

function replacedByForce(plan: ClusterPlan, before: Resource, after: Resource, owner: Owner): ProblemDetails[] {
  // A recreated StatefulSet reuses its old claims.
  if (before.kind === "StatefulSet" || !isForced(after, owner)) return [];
  if (immutableEdits(before, after, (text) => text.includes("${")).length === 0) return [];
  const message: ProblemDetails["message"] = (subjects) =>
    `an immutable field changes, so force makes Flux delete and recreate ${listObjects(subjects)}`;
  const help = "undo the edit, or back up the data first";
  return [{ ...deletionOf(plan, before), message, help, locations: [editLocation(before, after, "edited")] }];
}

function ofApplied(plan: ClusterPlan, objectChange: ObjectChange): ProblemDetails[] {
  const { change, before, after, prunedBy, cascadesFrom } = objectChange;
  if (!before || !lossOf(before)) return [];
  if (change === "delete" && !prunedBy) return [deleted(plan, before, cascadesFrom)];
  const owner = after && plan.head.owners.get(after.ownerId);
  if (!after || !owner) return [];
  return prunedBy ? prunedUnderOwner(plan, before.key, prunedBy, owner) : replacedByForce(plan, before, after, owner);
}

function ofChart(plan: ClusterPlan, { verdict, deploys, object, base, head }: ReleasePlan): ProblemDetails[] {
  const render = deploys?.before;
  if (!render || (verdict !== "uninstall" && verdict !== "upgrade")) return [];
  const trigger =
    head && verdict === "upgrade" ? versionLocation(head, "no longer renders it") : nameLocation(object, "uninstalled");
  return pairUp(render.objects ?? [], deploys.after?.objects ?? []).flatMap(
    ({ before, after }): ProblemDetails | [] => {
      // What moves to crds/ or becomes a hook leaves the release's manifest, so Helm deletes it too.
      if (after?.role === "resource" || before?.role !== "resource" || !lossOf(before) || isKeptByHelm(before, verdict))
        return [];
      return {
        ...deletionOf(plan, before, object),
        help: "to keep it, first deploy the annotation helm.sh/resource-policy: keep on it, then remove it",
        locations: [
          trigger,
          ...fieldLocations(before, ["kind"], "rendered from here").filter((location) => "span" in location),
          ...editedValueLocations(base, head),
        ],
      };
    },
  );
}

/** Helm upgrades to the values of an interim build, which leave out an object that the final ones have again. */
function ofInterim(
  plan: ClusterPlan,
  { build, plan: release }: InterimRelease,
  others: readonly ProblemDetails[],
): ProblemDetails[] {
  const isReported = ({ subject }: ProblemDetails): boolean =>
    others.some((other) => describeObject(other.subject) === describeObject(subject));
  return ofChart(plan, release)
    .filter((problem) => !isReported(problem))
    .map((problem) => ({
      ...problem,
      ...suspendFirst(plan, build),
      cause: `interim build ${build.now.id}`,
      message: (subjects) => `if ${describeInterim(build)}, Helm deletes ${listObjects(subjects)}`,
      notes: [whyInterim(build), ...(problem.notes ?? [])],
    }));
}

const protectClaim = annotate(CLAIM, "kustomize.toolkit.fluxcd.io/prune: disabled");

export default defineRule({
  id: "data-loss",
  category: "Destroys",
  severity: "warning",
  summary: "A volume, Namespace, CRD or StatefulSet is deleted",
  why: "Flux prunes what leaves Git, and deleting a Namespace or CRD deletes everything in it. A prune annotation protects an object only once it is in the cluster.",
  firesWhen:
    "A PersistentVolumeClaim, PersistentVolume, Namespace, CRD or StatefulSet is deleted, also from a chart or while another Kustomization still applies it. An error for Flux's own namespace.",
  safeWay:
    "First merge `kustomize.toolkit.fluxcd.io/prune: disabled` on it, or `helm.sh/resource-policy: keep` in a chart. If the deletion is intended, accept it.",
  headline: "Destroys",
  acceptIf: "this is intended",
  examples: {
    invalid: { change: dropClaim, at: "apps/uploads.yaml:4", names: "PersistentVolumeClaim apps/uploads" },
    valid: { when: "after an earlier merge", mergedFirst: [protectClaim], leaves: "object-orphaned" },
  },
  plan(plan) {
    // A finding takes its help from its first problem, and only protecting the outermost object helps.
    const changes = [...plan.objects.changes.values()].filter(({ before }) => before && lossOf(before));
    const outermostFirst = changes.toSorted((a, b) => Number(!b.before?.namespace) - Number(!a.before?.namespace));
    const renamed = renamedReleases(plan);
    const final = [
      ...outermostFirst.flatMap((change) => ofApplied(plan, change)),
      ...plan.releases.flatMap((release) => (renamed.has(release) ? [] : ofChart(plan, release))),
    ];
    return [...final, ...plan.interim.releases.flatMap((release) => ofInterim(plan, release, final))];
  },
});
