import { forceMarkerOf, isForced } from "../../build/declared/markers.js";
import { isUnknownText, type Owner, type Resource } from "../../build/declared/model.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import { fieldLocations } from "../../build/origins/locate.js";
import type { IsUnknown } from "../../flux/api/api-problem.js";
import type { ApplyMethod } from "../../flux/api/kubernetes/apply-method.js";
import type { FieldError } from "../../flux/api/kubernetes/field-error.js";
import { refusedUpdates } from "../../flux/api/kubernetes/updates.js";
import { type ImmutableEdit, immutableEdits, refusalOf } from "../../flux/api/validation/immutable-fields.js";
import { describeObject } from "../../flux/kube-object.js";
import { formatPath, valueAt } from "../../lib/json.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { InterimBuild } from "../../plan/interim-builds.js";
import { isApplied } from "../../plan/objects/interim-deletions.js";
import { type ProblemDetails, rejected } from "../../plan/problem.js";
import { replace } from "../examples/edits.js";
import { annotate, CLAIM } from "../examples/repository.js";
import { defineRule, type ResourceContext } from "../rule.js";
import { dryRunFailure } from "../shared/api-problems.js";
import { applyMethodOf, describeFieldError } from "../shared/built-in-errors.js";
import { describeInterim, suspendFirst, whyInterim } from "../shared/interim.js";

function failedApply(owner: Owner, object: Resource, edit: ImmutableEdit): ProblemDetails {
  const field = formatPath(edit.field);
  const holdsData = /^(PersistentVolume|StatefulSet)/.test(object.kind);
  const isShrunk = field.endsWith("storage");
  return {
    ...rejected(object),
    detail: field,
    // One line, such as a common label, can make the same edit to many objects.
    cause: JSON.stringify([edit.path.at(-1), valueAt(object.body, ...edit.path) ?? owner.id]),
    message: `${field} of ${describeObject(object)} cannot be ${isShrunk ? "lowered" : "changed"}, so ${describeObject(owner)} fails`,
    help: holdsData
      ? "undo the edit, or create an object with another name and move the data over"
      : `give the object a new name, or annotate it ${forceMarkerOf(owner)}: enabled to have Flux delete and recreate it`,
    notes: [dryRunFailure(object, refusalOf(object, edit))],
    locations: [{ object, path: edit.path, label: "edited" }],
  };
}

function failedUpgrade({ release, chart }: RenderedRelease, object: Resource, edit: ImmutableEdit): ProblemDetails {
  const field = formatPath(edit.field);
  const howToDelete =
    object.kind === "StatefulSet" ? " with kubectl delete --cascade=orphan, which keeps its pods and claims" : "";
  return {
    ...rejected(object),
    detail: `${describeObject(object)} ${field}`,
    // One helper or value can make the same edit to many objects and releases.
    cause: `${chart.name} ${edit.path.at(-1)}`,
    message: `the upgrade of ${describeObject(release.object)} fails: ${field} of ${describeObject(object)} cannot be changed`,
    help: `undo the edit, or delete the object just before the merge${howToDelete}; upgrade.force does not get around it`,
    notes: [
      `the edit is to ${formatPath(edit.path)}`,
      `Flux will log: Helm upgrade failed: cannot patch "${object.name}" with kind ${object.kind}: ${refusalOf(object, edit)}`,
    ],
    locations: fieldLocations(object, edit.field, "immutable"),
  };
}

/** An update that is valid alone, and is refused because of what the last apply left in the cluster. */
async function conflictsWithLive(
  before: Resource,
  after: Resource,
  isUnknown: IsUnknown,
  context: ResourceContext,
): Promise<ProblemDetails[]> {
  const refusedBy = (method: ApplyMethod): FieldError[] => refusedUpdates(before, after, method, isUnknown);
  if (refusedBy("kustomization").length === 0) return [];
  const { method, caveat } = await applyMethodOf(context);
  const dependsOnMethod = method === "helm-server-side" && refusedBy("helm-client-side").length === 0;
  return refusedBy(method).map((error) => ({
    ...rejected(after),
    ...describeFieldError(after, error, context),
    notes: caveat && dependsOnMethod ? [caveat] : [],
  }));
}

/** New objects that an interim build creates in a form which the new spec then cannot update. */
function createdTooEarly(plan: ClusterPlan, build: InterimBuild): ProblemDetails[] {
  const { base } = plan;
  const early = new Map(build.isStuck ? [] : build.built.objects.map((object) => [object.key, object]));
  return build.now.objects.flatMap((after): ProblemDetails | [] => {
    const before = early.get(after.key);
    if (!base || !before || plan.objects.changes.get(after.key)?.change !== "create") return [];
    const [edit] = immutableEdits(before, after, (text) => text.includes("${"));
    if (!edit || isForced(after, build.now) || !isApplied(base, build)) return [];
    return {
      ...suspendFirst(plan, build),
      severity: "warning",
      subject: after,
      detail: "interim build",
      message: `if ${describeInterim(build)}, it creates ${describeObject(after)} with another ${formatPath(edit.field)}, which then cannot be changed`,
      notes: [whyInterim(build), `${build.now.name} then fails until someone deletes the object`],
    };
  });
}

export default defineRule({
  id: "immutable-field",
  category: "Will fail",
  severity: "error",
  summary: "An update changes an immutable field, and nothing forces it",
  why: "The API server refuses the update, so the Kustomization or the upgrade fails.",
  firesWhen:
    "An update changes a selector, a Job's template, `volumeClaimTemplates`, a claim's class or access modes, `roleRef` or the like, or conflicts with what the cluster keeps, as `Recreate` does with a defaulted `rollingUpdate`, and nothing forces it.",
  safeWay:
    "Give the object a new name. If it holds no data, `kustomize.toolkit.fluxcd.io/force: enabled` has Flux recreate it. To revert an edit that was refused, accept the finding.",
  headline: "Will fail",
  // The base stands for what the cluster has, which is wrong if the API server refused the base.
  acceptIf: "this undoes an edit that was refused",
  examples: {
    invalid: {
      change: [replace(CLAIM, "  accessModes: [ReadWriteOnce]", "  accessModes: [ReadWriteMany]")],
      at: "apps/uploads.yaml:6",
      names: "spec.accessModes",
    },
    valid: { when: "for a field that may change", instead: [annotate(CLAIM, "backup: daily")] },
  },
  async update(before, after, context) {
    const { owner, helm } = context;
    if (owner && (owner.isUnseen || isForced(after, owner))) return [];
    const isUnknown = (text: string): boolean => isUnknownText(after, text) || isUnknownText(before, text);
    const failures = immutableEdits(before, after, isUnknown).flatMap((edit) =>
      helm ? failedUpgrade(helm, after, edit) : owner ? failedApply(owner, after, edit) : [],
    );
    return [...failures, ...(await conflictsWithLive(before, after, isUnknown, context))];
  },
  plan: (plan) => plan.interim.builds.flatMap((build) => createdTooEarly(plan, build)),
});
