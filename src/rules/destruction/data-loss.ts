import { isForced, isKeptByHelm, isLeftAlone, pruneMarkerOf } from "../../cluster/markers.js";
import type { AppliedObject, Applier } from "../../cluster/model.js";
import { objectKey } from "../../cluster/object-index.js";
import { describeObject, type KubeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { causeOfRemoval } from "../../findings/edit-behind.js";
import { editSite } from "../../findings/locate.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { immutableEdit } from "../../plan/faults/immutable-fields.js";
import { templateSites, versionSite } from "../../plan/faults/release.js";
import type { ObjectChange } from "../../plan/objects/changes.js";
import { isFluxNamespace } from "../../plan/objects/containment.js";
import { nameSite, type Observation } from "../../plan/observation.js";
import { pairUp } from "../../plan/releases/comparison.js";
import type { ReleasePlan } from "../../plan/releases/plans.js";
import { editedValueSites } from "../../plan/releases/values-edit.js";
import { inEachPlan } from "../rule.js";
import { removedAncestor } from "./moves.js";
import { renamedReleases } from "./renamed-releases.js";
import { lossOf } from "./stateful.js";

type Deletion = Omit<Observation, "help" | "sites">;

const OPERATOR_FIRST = "it is safe only once Flux Operator has taken over, so merge or apply the FluxInstance first";

function howToProtect(owner: Pick<Applier, "kind"> = { kind: "Kustomization" }): string {
  return `to keep it, first merge the annotation ${pruneMarkerOf(owner)}: disabled on it and let Flux apply that, then remove it`;
}

/** What sets a deletion off: the Namespace around the object, or the Kustomization above it, if those go too. */
function causeOf(plan: ClusterPlan, object: KubeObject, carrier: AppliedObject): Pick<Deletion, "cause" | "takenBy"> {
  const { changes } = plan.objects;
  const name = object.namespace ?? "";
  const around = changes.get(objectKey({ target: carrier.target, kind: "Namespace", namespace: null, name }));
  const outer = (around?.change === "delete" && around.before) || carrier;
  const root = changes.get(outer.key)?.cascadesFrom ?? outer;
  const removed = removedAncestor(plan, root.applierId);
  const takenBy = removed ?? (root === carrier ? undefined : root);
  const dropped = removed?.manifest ?? (changes.get(root.key)?.change === "delete" ? root : undefined);
  return {
    cause: (dropped && causeOfRemoval(plan, dropped)) ?? removed?.id ?? root.key,
    takenBy: takenBy && describeObject(takenBy),
  };
}

/** `carrier` is the object itself, or the HelmRelease that renders it. */
function deletionOf(plan: ClusterPlan, object: KubeObject, carrier: AppliedObject, target: string): Deletion {
  const subject = describeObject(object);
  const isFlux = isFluxNamespace(plan.head, { ...object, target });
  return {
    rule: "data-loss",
    severity: isFlux ? "error" : undefined,
    subject,
    ...causeOf(plan, object, carrier),
    message: (subjects) => `Flux will delete ${listOf(subjects)}`,
    notes: [
      isFlux
        ? "this is Flux's own namespace: Flux deletes itself, and with it what it manages"
        : `${subject}: ${lossOf(object)}`,
      ...(isFlux && plan.head.index.ofKind("FluxInstance").length > 0 ? [OPERATOR_FIRST] : []),
    ],
  };
}

function deleted(plan: ClusterPlan, before: AppliedObject, cascadesFrom: AppliedObject | undefined): Observation {
  const deletion = deletionOf(plan, before, before, before.target);
  const marker = "a marker in Git that stops the apply never reaches the live object, so it does not protect it";
  return {
    ...deletion,
    notes: [...(deletion.notes ?? []), ...(isLeftAlone(before) ? [marker] : [])],
    help: cascadesFrom
      ? `keep ${describeObject(cascadesFrom)}, which takes it along`
      : howToProtect(plan.base?.appliers.get(before.applierId)),
    sites: [nameSite(before, "deleted")],
  };
}

/** One of two owners drops the object. A move to an owner that did not have it is another rule's matter. */
function prunedUnderOwner(plan: ClusterPlan, key: string, pruner: Applier, owner: Applier): Observation[] {
  const copies = plan.base?.index.byKey.get(key);
  const [dropped, kept] = [pruner, owner].map(({ id }) => copies?.find(({ applierId }) => applierId === id));
  if (!dropped || !kept) return [];
  return [
    {
      ...deletionOf(plan, dropped, dropped, dropped.target),
      message: (subjects) =>
        `${describeObject(pruner)} will prune ${listOf(subjects)}, although ${describeObject(owner)} still applies ${subjects.length > 1 ? "them" : "it"}`,
      help: howToProtect(pruner),
      sites: [nameSite(dropped, "dropped here"), nameSite(kept, "still applied here")],
    },
  ];
}

function replacedByForce(
  plan: ClusterPlan,
  before: AppliedObject,
  after: AppliedObject,
  owner: Applier,
): Observation[] {
  // A StatefulSet that is created again takes its old claims back.
  if (before.kind === "StatefulSet" || !isForced(after, owner)) return [];
  if (!immutableEdit(before, after, (text) => text.includes("${"))) return [];
  return [
    {
      ...deletionOf(plan, before, before, before.target),
      message: (subjects) => `an immutable field changes, so force makes Flux delete and recreate ${listOf(subjects)}`,
      help: "undo the edit, or back up the data first",
      sites: [editSite(before, after, "edited")],
    },
  ];
}

function ofApplied(plan: ClusterPlan, { change, before, after, prunedBy, cascadesFrom }: ObjectChange): Observation[] {
  if (!before || !lossOf(before)) return [];
  if (change === "delete" && !prunedBy) return [deleted(plan, before, cascadesFrom)];
  const owner = after && plan.head.appliers.get(after.applierId);
  if (!after || !owner) return [];
  return prunedBy ? prunedUnderOwner(plan, before.key, prunedBy, owner) : replacedByForce(plan, before, after, owner);
}

function ofChart(plan: ClusterPlan, { verdict, deploys, object, base, head }: ReleasePlan): Observation[] {
  const render = deploys?.before;
  if (!render || (verdict !== "uninstall" && verdict !== "upgrade")) return [];
  const trigger =
    head && verdict === "upgrade" ? versionSite(head, "no longer renders it") : nameSite(object, "uninstalled");
  return pairUp(render.objects ?? [], deploys.after?.objects ?? []).flatMap(({ before, after }): Observation[] => {
    // What moves to crds/ or becomes a hook leaves the release's manifest, so Helm deletes it too.
    if (after?.role === "resource" || before?.role !== "resource" || !lossOf(before) || isKeptByHelm(before)) return [];
    return [
      {
        ...deletionOf(plan, before, object, base?.destination ?? object.target),
        help: "to keep it, first deploy the annotation helm.sh/resource-policy: keep on it, then remove it",
        sites: [
          trigger,
          ...templateSites(render, before, "kind:", "rendered from here"),
          ...editedValueSites(base, head),
        ],
      },
    ];
  });
}

export const dataLoss = inEachPlan((plan) => {
  // Of the deletions with one cause the first gives the advice, and only advice on the outermost object helps.
  const changes = [...plan.objects.changes.values()].filter(({ before }) => before && lossOf(before));
  const outermostFirst = changes.toSorted((a, b) => Number(!b.before?.namespace) - Number(!a.before?.namespace));
  const renamed = renamedReleases(plan);
  return [
    ...outermostFirst.flatMap((change) => ofApplied(plan, change)),
    ...plan.releases.flatMap((release) => (renamed.has(release) ? [] : ofChart(plan, release))),
  ];
});
