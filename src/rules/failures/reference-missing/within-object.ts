// References from one part of an object to another, which the API server does not check.

import { describeResource, type Resource } from "../../../build/declared/model.js";
import type { Render } from "../../../build/helm/rendering/render.js";
import { valuesAlong } from "../../../build/references/references.js";
import { podTemplateOf } from "../../../build/references/table.js";
import { describeObject } from "../../../flux/kube-object.js";
import { type FieldPath, listAt, stringAt } from "../../../lib/json.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import { lacksValues } from "../../shared/checked-resources.js";
import { locationsOf } from "../../shared/value-locations.js";

function warning(object: Resource, path: FieldPath, detail: string, message: string, help: string): ProblemDetails {
  return {
    severity: "warning",
    subject: object,
    object,
    detail,
    message,
    help,
    locations: locationsOf(object, path, ""),
  };
}

/** Kubernetes expands `$(NAME)` only from the variables above it. */
function variablesDefinedLater(object: Resource, template: readonly string[]): ProblemDetails[] {
  const containers = ["containers", "initContainers"].flatMap((field) =>
    valuesAlong(object.body, [...template, "spec", `${field}[]`].join(".")),
  );
  return containers.flatMap(([path, container]) => {
    if (listAt(container, "envFrom").length > 0) return [];
    const env = listAt(container, "env");
    const names = env.map((entry) => stringAt(entry, "name"));
    return env.flatMap((entry, index) => {
      const used = [...(stringAt(entry, "value") ?? "").matchAll(/\$\$|\$\(([\w.-]+)\)/g)].flatMap(
        ([, name]) => name ?? [],
      );
      const late = used.find((name) => names.indexOf(name) > index);
      if (!late) return [];
      const message = `${names[index]} in ${describeResource(object)} uses $(${late}), which is defined after it and so is not expanded`;
      return warning(
        object,
        [...path, "env", index, "value"],
        `env ${names[index]} ${late}`,
        message,
        `move ${late} above ${names[index]}`,
      );
    });
  });
}

export function brokenWithin(object: Resource): ProblemDetails[] {
  if (lacksValues(object)) return [];
  const template = podTemplateOf(object);
  return template ? variablesDefinedLater(object, template) : [];
}

/** These mistakes are in the edit itself, so they are reported even if Flux does not deploy it yet. */
export function brokenInUndeployed({ notDeployed }: ReleasePlan): ProblemDetails[] {
  const problemsIn = (render: Render | undefined): ProblemDetails[] => render?.objects?.flatMap(brokenWithin) ?? [];
  const identify = ({ subject, detail }: ProblemDetails): string => `${describeObject(subject)} ${detail}`;
  const old = new Set(problemsIn(notDeployed?.before).map(identify));
  return problemsIn(notDeployed?.after).filter((problem) => !old.has(identify(problem)));
}
