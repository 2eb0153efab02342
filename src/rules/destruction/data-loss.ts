import { nameLocation } from "../../build/declared/locations.js";
import { isForced, isKeptByHelm, isLeftAlone, pruneMarkerOf } from "../../build/declared/markers.js";
import type { Owner, Resource } from "../../build/declared/model.js";
import { objectKey } from "../../build/declared/resource-index.js";
import { versionLocation } from "../../build/helm/locations.js";
import { causeOfRemoval } from "../../build/origins/causing-edit.js";
import { editLocation, fieldLocations } from "../../build/origins/locate.js";
import { immutableEdit } from "../../flux/api/validation/immutable-fields.js";
import { describeObject, type KubeObject, listObjects } from "../../flux/kube-object.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ObjectChange } from "../../plan/objects/changes.js";
import { isFluxNamespace } from "../../plan/objects/containment.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { pairUp } from "../../plan/releases/comparison.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import { editedValueLocations } from "../../plan/releases/values-edit.js";
import { dropClaim, protectClaim } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { removedAncestor } from "../shared/moved-objects.js";
import { renamedReleases } from "../shared/renamed-releases.js";
import { lossOf } from "../shared/stateful-kinds.js";

type Deletion = Omit<ProblemDetails, "help" | "locations">;

const OPERATOR_FIRST = "it is safe only once Flux Operator has taken over, so merge or apply the FluxInstance first";

function howToProtect(owner: Pick<Owner, "kind"> = { kind: "Kustomization" }): string {
  return `to keep it, first merge the annotation ${pruneMarkerOf(owner)}: disabled on it and let Flux apply that, then remove it`;
}

/** What sets a deletion off: the Namespace around the object, or the Kustomization above it, if those go too. */
function causeOf(plan: ClusterPlan, object: KubeObject, carrier: Resource): Pick<Deletion, "cause" | "takenBy"> {
  const { changes } = plan.objects;
  const name = object.namespace ?? "";
  const around = changes.get(objectKey({ target: carrier.target, kind: "Namespace", namespace: null, name }));
  const outer = (around?.change === "delete" && around.before) || carrier;
  const root = changes.get(outer.key)?.cascadesFrom ?? outer;
  const removed = removedAncestor(plan, root.ownerId);
  const takenBy = removed ?? (root === carrier ? undefined : root);
  const dropped = removed?.manifest ?? (changes.get(root.key)?.change === "delete" ? root : undefined);
  return {
    cause: (dropped && causeOfRemoval(plan, dropped)) ?? removed?.id ?? root.key,
    takenBy,
  };
}

/** `carrier` is the object itself, or the HelmRelease that renders it. */
function deletionOf(plan: ClusterPlan, object: KubeObject, carrier: Resource, target: string): Deletion {
  const subject = object;
  const isFlux = isFluxNamespace(plan.head, { ...object, target });
  return {
    severity: isFlux ? "error" : undefined,
    subject,
    ...causeOf(plan, object, carrier),
    message: (subjects) => `Flux will delete ${listObjects(subjects)}`,
    notes: [
      isFlux
        ? "this is Flux's own namespace: Flux deletes itself, and with it what it manages"
        : `${describeObject(subject)}: ${lossOf(object)}`,
      ...(isFlux && plan.head.index.ofKind("FluxInstance").length > 0 ? [OPERATOR_FIRST] : []),
    ],
  };
}

function deleted(plan: ClusterPlan, before: Resource, cascadesFrom: Resource | undefined): ProblemDetails {
  const deletion = deletionOf(plan, before, before, before.target);
  const marker = "a marker in Git that stops the apply never reaches the live object, so it does not protect it";
  return {
    ...deletion,
    notes: [...(deletion.notes ?? []), ...(isLeftAlone(before) ? [marker] : [])],
    help: cascadesFrom
      ? `keep ${describeObject(cascadesFrom)}, which takes it along`
      : howToProtect(plan.base?.owners.get(before.ownerId)),
    locations: [nameLocation(before, "deleted")],
  };
}

/** One of two owners drops the object. A move to an owner that did not have it is another rule's matter. */
function prunedUnderOwner(plan: ClusterPlan, key: string, pruner: Owner, owner: Owner): ProblemDetails[] {
  const copies = plan.base?.index.byKey.get(key);
  const [dropped, kept] = [pruner, owner].map(({ id }) => copies?.find(({ ownerId }) => ownerId === id));
  if (!dropped || !kept) return [];
  return [
    {
      ...deletionOf(plan, dropped, dropped, dropped.target),
      message: (subjects) =>
        `${describeObject(pruner)} will prune ${listObjects(subjects)}, although ${describeObject(owner)} still applies ${subjects.length > 1 ? "them" : "it"}`,
      help: howToProtect(pruner),
      locations: [nameLocation(dropped, "dropped here"), nameLocation(kept, "still applied here")],
    },
  ];
}

function replacedByForce(plan: ClusterPlan, before: Resource, after: Resource, owner: Owner): ProblemDetails[] {
  // A StatefulSet that is created again takes its old claims back.
  if (before.kind === "StatefulSet" || !isForced(after, owner)) return [];
  if (!immutableEdit(before, after, (text) => text.includes("${"))) return [];
  return [
    {
      ...deletionOf(plan, before, before, before.target),
      message: (subjects) =>
        `an immutable field changes, so force makes Flux delete and recreate ${listObjects(subjects)}`,
      help: "undo the edit, or back up the data first",
      locations: [editLocation(before, after, "edited")],
    },
  ];
}

function ofApplied(
  plan: ClusterPlan,
  { change, before, after, prunedBy, cascadesFrom }: ObjectChange,
): ProblemDetails[] {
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
  return pairUp(render.objects ?? [], deploys.after?.objects ?? []).flatMap(({ before, after }): ProblemDetails[] => {
    // What moves to crds/ or becomes a hook leaves the release's manifest, so Helm deletes it too.
    if (after?.role === "resource" || before?.role !== "resource" || !lossOf(before) || isKeptByHelm(before)) return [];
    return [
      {
        ...deletionOf(plan, before, object, base?.destination ?? object.target),
        help: "to keep it, first deploy the annotation helm.sh/resource-policy: keep on it, then remove it",
        locations: [
          trigger,
          ...fieldLocations(before, ["kind"], "rendered from here").filter((location) => "span" in location),
          ...editedValueLocations(base, head),
        ],
      },
    ];
  });
}

export default defineRule({
  id: "data-loss",
  category: "Destroys",
  severity: "warning",
  summary: "A volume, Namespace, CRD or StatefulSet is deleted",
  why: "Flux prunes what leaves Git, and a Namespace or CRD takes all its contents along. Only protection that is already in the cluster counts.",
  firesWhen:
    "A PersistentVolumeClaim, PersistentVolume, Namespace, CRD or StatefulSet is deleted, also from a chart or while another Kustomization still applies it. An error for Flux's own namespace.",
  safeWay:
    "First merge `kustomize.toolkit.fluxcd.io/prune: disabled` on it, or `helm.sh/resource-policy: keep` in a chart. If the deletion is meant, accept it.",
  headline: "Destroys",
  mayBeMeant: true,
  examples: {
    invalid: { change: dropClaim, at: "apps/uploads.yaml:4", names: "PersistentVolumeClaim apps/uploads" },
    valid: { when: "after an earlier merge", mergedFirst: [protectClaim], leaves: "object-orphaned" },
  },
  plan(plan) {
    // Of the deletions with one cause the first gives the advice, and only advice on the outermost object helps.
    const changes = [...plan.objects.changes.values()].filter(({ before }) => before && lossOf(before));
    const outermostFirst = changes.toSorted((a, b) => Number(!b.before?.namespace) - Number(!a.before?.namespace));
    const renamed = renamedReleases(plan);
    return [
      ...outermostFirst.flatMap((change) => ofApplied(plan, change)),
      ...plan.releases.flatMap((release) => (renamed.has(release) ? [] : ofChart(plan, release))),
    ];
  },
});
