// The part of variable-not-substituted that is about Helm's `{{ … }}` and Kubernetes' `$(NAME)`.

import type { Resource } from "../../../build/declared/model.js";
import { renderAfresh } from "../../../build/helm/rendered-release.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject } from "../../../flux/kube-object.js";
import { isBuiltInKind } from "../../../flux/tables/built-in-kinds.js";
import { type FieldPath, formatPath, leavesOf, listAt, stringAt } from "../../../lib/json.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import { containersOf } from "../../shared/containers.js";
import { newValuesOf } from "../../shared/new-values.js";

/** Alertmanager, Prometheus and others use Go templates too, but none of them has these objects. */
const HELM_EXPRESSION = /\{\{-?\s*\$?\.(Values|Release|Chart)\.[^{}]*\}\}/;
const REFERENCE = /(?<!\$)\$\(([A-Za-z_]\w*)\)/g;

interface ForwardReference {
  readonly name: string;
  readonly text: string;
  readonly path: FieldPath;
}

/** Kubernetes expands `$(NAME)` in an env value only if NAME comes earlier in the list, or from `envFrom`. */
function forwardReferences(object: Resource): ForwardReference[] {
  return containersOf(object).flatMap(([path, container]) => {
    const env = listAt(container, "envFrom").length > 0 ? [] : listAt(container, "env");
    return env.flatMap((entry, index) => {
      const text = stringAt(entry, "value") ?? "";
      return [...text.matchAll(REFERENCE)]
        .filter(([, name]) => env.findIndex((each) => stringAt(each, "name") === name) > index)
        .map(([, name = ""]) => ({ name, text, path: [...path, "env", index, "value"] }));
    });
  });
}

function definedTooLate(object: Resource, name: string): Omit<ProblemDetails, "locations"> {
  return {
    subject: object,
    detail: `env ${name}`,
    message: `$(${name}) in ${describeObject(object)} reaches the container as text: ${name} comes later in env`,
    help: `move ${name} above the variable that uses it`,
  };
}

export function unexpandedInManifest(object: Resource): ProblemDetails[] {
  return forwardReferences(object).map(({ name, path }) => ({
    ...definedTooLate(object, name),
    locations: [{ object, path, label: "not expanded" }],
  }));
}

/** A custom resource, or a file in a ConfigMap or Secret, may hold values for another chart, which does evaluate them. */
function isFinal({ kind }: Resource, text: string): boolean {
  return isBuiltInKind(kind) && !((kind === "ConfigMap" || kind === "Secret") && text.includes("\n"));
}

/** The new values that come out of the chart with an expression still in them. */
export async function unexpandedInValues(workspace: Workspace, plan: ReleasePlan): Promise<ProblemDetails[]> {
  const suspects = newValuesOf(plan).filter(
    ({ value }) => typeof value === "string" && (HELM_EXPRESSION.test(value) || value.includes("$(")),
  );
  if (suspects.length === 0 || !plan.head) return [];
  const objects = (await renderAfresh(workspace, plan.head)).render?.objects ?? [];
  return suspects.flatMap(({ path, value, location }): ProblemDetails[] => {
    const expression = HELM_EXPRESSION.exec(String(value))?.[0];
    const holdsIt = (object: Resource): boolean =>
      isFinal(object, String(value)) && [...leavesOf(object.body)].some(([, text]) => text === value);
    const holder = expression && objects.find(holdsIt);
    if (holder)
      return [
        {
          subject: plan.object,
          detail: formatPath(path.filter((step) => typeof step === "string")),
          message: `${expression} in the value ${formatPath(path)} reaches ${describeObject(holder)} as text: Helm does not evaluate templates in values`,
          help: "write the value out, or have the chart pass it through tpl",
          locations: [location("not evaluated")],
        },
      ];
    return objects.flatMap((object) =>
      forwardReferences(object)
        .filter(({ text }) => text === value)
        .map(({ name }) => ({ ...definedTooLate(object, name), locations: [location("not expanded")] })),
    );
  });
}
