// Migrations for which `check` offers no repair of its own.

import { isEditable } from "../../../build/declared/editable.js";
import type { Declared, Resource } from "../../../build/declared/model.js";
import { describeObject, splitApiVersion } from "../../../flux/kube-object.js";
import { kindFacts, lifecycleOf } from "../../../flux/tables/lifecycle.js";
import { rewriteAdvice } from "../../../flux/tables/rewrite-advice.js";
import { formatPath } from "../../../lib/json.js";
import type { Version } from "../../../lib/version.js";
import type { Problem } from "../../../plan/problem.js";
import { fieldsLostIn } from "../../../plan/upgrade/route.js";

function notice(declared: Declared, object: Resource): Pick<Problem, "cluster" | "severity" | "subject" | "repair"> {
  return {
    cluster: declared.clusterRoot.name,
    severity: "notice",
    subject: object,
    repair: { kind: "migrate-api", object },
  };
}

/** Some versions, such as the image kinds' v1beta1, were removed without ever being marked as deprecated. */
export function supersededApis(declared: Declared): Problem[] {
  return declared.index.all.flatMap((object): Problem[] => {
    const { group, kind, apiVersion, target } = object;
    const { version } = splitApiVersion(apiVersion);
    const storage = declared.flux && kindFacts(declared.flux, group, kind)?.storage;
    if (!storage || storage === version || target !== "" || declared.api.servingProblem(object)) return [];
    const removed = lifecycleOf(group, kind, version)?.removed;
    if (!removed || !isEditable(declared, object)) return [];
    return [
      {
        ...notice(declared, object),
        rule: "api-deprecated",
        detail: apiVersion,
        message: `${describeObject(object)} uses ${apiVersion}, which Flux ${removed.text} removes`,
        help: `Use ${group}/${storage}.`,
        locations: [{ object, path: ["apiVersion"], label: "" }],
      },
    ];
  });
}

/** Fields that work today, and have to be rewritten before the cluster moves to `to`. */
export function fieldsLostOn(declared: Declared, to: Version): Problem[] {
  return fieldsLostIn(declared, to).map(({ object, path }) => ({
    ...notice(declared, object),
    rule: "field-dropped",
    detail: `${formatPath(path)} on ${to.text}`,
    message: `${describeObject(object)} sets ${formatPath(path)}, which Flux ${to.text} drops`,
    help: rewriteAdvice(object.group, path) ?? "Remove it.",
    locations: [{ object, path, label: "" }],
  }));
}
