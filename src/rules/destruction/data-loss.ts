import type { AppliedObject } from "../../cluster/model.js";
import { objectKey } from "../../cluster/object-index.js";
import { describeObject, type KubeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import { editSite } from "../../findings/locate.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { changedPairs } from "../../plan/comparison.js";
import { isForced } from "../../plan/faults/admission.js";
import { immutableEdit } from "../../plan/faults/immutable-fields.js";
import { templateSites, versionSite } from "../../plan/faults/release.js";
import { isKeptByHelm } from "../../plan/markers.js";
import type { ObjectChange } from "../../plan/object-changes.js";
import { nameSite, type Observation } from "../../plan/observation.js";
import { inEachPlan } from "../rule.js";
import { removedAncestor } from "./ownership.js";
import { renamedReleases } from "./release-reinstall.js";
import { lossOf } from "./stateful.js";

const PROTECT =
  "to keep it, first merge the annotation kustomize.toolkit.fluxcd.io/prune: disabled on it and let Flux apply that, then remove it";

/** What sets a deletion off: the Namespace around the object, or the Kustomization above it, if those go too. */
function causeOf(plan: ClusterPlan, owner: AppliedObject, namespace: string | null): string {
  const around = plan.objects.changes.get(
    objectKey({ target: owner.target, kind: "Namespace", namespace: null, name: namespace ?? "" }),
  );
  const root = around?.change === "delete" && around.before ? around.before : owner;
  return removedAncestor(plan, root.applierId)?.id ?? root.key;
}

function deletion(object: KubeObject): Pick<Observation, "rule" | "subject" | "message" | "notes"> {
  const notes = [`${describeObject(object)}: ${lossOf(object)}`];
  return {
    rule: "data-loss",
    subject: describeObject(object),
    message: (subjects) => `Flux will delete ${listOf(subjects)}`,
    notes,
  };
}

function ofApplied(plan: ClusterPlan, { change, before, after, prunedBy, cascadesFrom }: ObjectChange): Observation[] {
  if (!before || !lossOf(before)) return [];
  const [root] = plan.head.appliers.values();
  const isFluxNamespace =
    before.kind === "Namespace" && before.target === "" && before.name === (root?.namespace ?? "flux-system");
  const shared = {
    ...deletion(before),
    cause: causeOf(plan, cascadesFrom ?? before, before.namespace),
    ...(isFluxNamespace &&
      ({
        severity: "error",
        notes: ["this is Flux's own namespace: Flux deletes itself, and with it what it manages"],
      } as const)),
  };
  if (change === "delete")
    return [
      {
        ...shared,
        help: cascadesFrom ? `keep ${describeObject(cascadesFrom)}, which takes it along` : PROTECT,
        sites: [nameSite(before, "deleted")],
      },
    ];
  const owner = after && plan.head.appliers.get(after.applierId);
  if (!after || !owner) return [];
  const dropped =
    plan.base?.index.byKey
      .get(before.key)
      ?.filter(({ applierId }) => applierId === prunedBy?.id || applierId === owner.id) ?? [];
  if (prunedBy && dropped.length > 1) {
    const message = (): string =>
      `${describeObject(prunedBy)} will prune ${describeObject(before)}, although ${describeObject(owner)} still applies it`;
    const sites = dropped
      .toSorted((a) => (a.applierId === prunedBy.id ? -1 : 1))
      .map((each) => nameSite(each, each.applierId === prunedBy.id ? "dropped here" : "still applied here"));
    return [{ ...shared, message, help: PROTECT, sites }];
  }
  const isReplaced =
    before.kind !== "StatefulSet" &&
    isForced(owner, after) &&
    immutableEdit(before, after, (text) => text.includes("${"));
  const message = (): string =>
    `force makes Flux delete ${describeObject(before)} and create it again, because an immutable field changes`;
  return isReplaced
    ? [
        {
          ...shared,
          message,
          help: "undo the edit, or back up the data first",
          sites: [editSite(before, after, "edited")],
        },
      ]
    : [];
}

function ofCharts(plan: ClusterPlan): Observation[] {
  const renamed = renamedReleases(plan);
  return plan.releases.flatMap((release) => {
    const { verdict, deploys, object, head } = release;
    const before = deploys?.before;
    if (!before || (verdict !== "uninstall" && verdict !== "upgrade") || renamed.has(release)) return [];
    return changedPairs(deploys).flatMap(({ before: gone, after }): Observation[] => {
      if (!gone || after || gone.role !== "resource" || !lossOf(gone) || isKeptByHelm(gone)) return [];
      const sites = [
        head && verdict === "upgrade" ? versionSite(head, "no longer renders it") : nameSite(object, "uninstalled"),
        ...templateSites(before, gone, "kind:", "rendered from here"),
      ];
      const help = "to keep it, first deploy the annotation helm.sh/resource-policy: keep on it, then remove it";
      return [{ ...deletion(gone), cause: causeOf(plan, object, gone.namespace), help, sites }];
    });
  });
}

export const dataLoss = inEachPlan((plan) => [
  ...[...plan.objects.changes.values()].flatMap((change) => ofApplied(plan, change)),
  ...ofCharts(plan),
]);
