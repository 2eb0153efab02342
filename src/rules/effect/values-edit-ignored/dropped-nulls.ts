// Helm takes a null to remove a default. kustomize takes it to remove the key from the HelmRelease, so Helm never sees it.

import { bodyBeforeSubstitution } from "../../../build/declared/model.js";
import { assignments } from "../../../build/origins/assignments.js";
import { type EditedField, editedFields } from "../../../build/origins/edited-fields.js";
import { spanOfOrigin } from "../../../build/origins/locate.js";
import { isHelmRelease, listNames } from "../../../flux/kube-object.js";
import { groupBy } from "../../../lib/collections.js";
import { formatPath, startsWithPath, valueAt } from "../../../lib/json.js";
import type { ClusterPlan } from "../../../plan/cluster-plan.js";
import type { InCluster } from "../../rule.js";

function isNullValue({ object, path, value }: EditedField): boolean {
  return value === null && isHelmRelease(object) && path.length > 2 && startsWithPath(path, ["spec", "values"]);
}

/** The null is not in the output, and no earlier line sets a value for it to remove. */
function doesNothing({ object, path }: EditedField): boolean {
  return (
    valueAt(bodyBeforeSubstitution(object), ...path) === undefined &&
    assignments({ object, path }).every(({ value }) => value === undefined || value === null)
  );
}

export function droppedNulls(plans: readonly ClusterPlan[]): InCluster[] {
  const nulls = plans.flatMap((plan) =>
    editedFields(plan)
      .filter(isNullValue)
      .flatMap((edit) => {
        const origin = edit.origin();
        // A key with nothing after it is seldom meant as a null.
        return origin?.field?.valueWidth ? { cluster: plan.name, edit, span: spanOfOrigin(origin) } : [];
      }),
  );
  const byLine = groupBy(nulls, ({ span }) => `${span.file.repoPath}:${span.line}`);
  return [...byLine.values()]
    .filter((uses) => uses.every(({ edit }) => doesNothing(edit)))
    .flat()
    .map(({ cluster, edit: { object, path }, span }) => ({
      cluster,
      subject: object,
      detail: formatPath(path.slice(2)),
      message: (subjects) =>
        `the null for ${formatPath(path.slice(2))} never reaches ${listNames(subjects)}: kustomize drops it when it merges a patch, so the chart's default stays`,
      help: "set the null in a JSON patch (op: add, value: null) that runs last, or in a valuesFrom ConfigMap",
      locations: [{ span, label: "dropped by kustomize" }],
    }));
}
