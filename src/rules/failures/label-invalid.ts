import { specLocation } from "../../build/declared/locations.js";
import type { Resource } from "../../build/declared/model.js";
import { describeResource, unknownTestOf } from "../../build/declared/model.js";
import { chartLocation } from "../../build/helm/locations.js";
import { fieldLocations, spanInTemplate } from "../../build/origins/locate.js";
import type { InvalidLabel } from "../../flux/api/validation/labels.js";
import { invalidLabels, unquotedLabels } from "../../flux/api/validation/labels.js";
import { formatPath, stringAt } from "../../lib/json.js";
import { type ProblemDetails, rejected } from "../../plan/problem.js";
import { append, replace } from "../examples/edits.js";
import { RELEASE, TEMPLATE } from "../examples/repository.js";
import { defineRule, type ResourceContext } from "../rule.js";
import { dryRunFailure } from "../shared/api-problems.js";
import { builtInErrors, isAboutLabel } from "../shared/built-in-errors.js";

const OWN_LABELS = ["metadata", "labels"];

/** The object's own labels, and every other map of labels in which the API server refuses one. */
async function labelsIn(object: Resource, context: ResourceContext): Promise<InvalidLabel[]> {
  const { refused } = await builtInErrors(object, context);
  const inner = refused.flatMap((error) =>
    error.path[0] !== "metadata" && isAboutLabel(object, error) ? [error.path.slice(0, -1)] : [],
  );
  const all = [OWN_LABELS, ...inner];
  // kustomize-controller rewrites an object's own labels as text.
  return [...invalidLabels(object, all, unknownTestOf(object)), ...unquotedLabels(object, context.helm ? all : inner)];
}

function advice(
  object: Resource,
  { path, key, value }: InvalidLabel,
  { owner, helm }: ResourceContext,
): Pick<ProblemDetails, "help" | "notes" | "locations"> {
  const version = helm?.render?.request.version ?? "";
  if (helm && version.includes("+") && value.includes(version)) {
    const field = helm.release.request?.valuesFiles.length ? "valuesFiles" : "reconcileStrategy";
    const span = spanInTemplate(object, path);
    return {
      help: 'in the template, pipe the version through replace "+" "_" and trunc 63',
      notes: ["Flux adds a + suffix to .Chart.Version, which a local helm template does not"],
      locations: [
        ...(span ? [{ span, label: "" }] : []),
        chartLocation(helm.release, [field], "makes Flux add the suffix"),
      ],
    };
  }
  const common = ["commonMetadata", "labels", key];
  const isCommon = owner?.manifest && stringAt(owner.spec, ...common) === value;
  return {
    help:
      stringAt(object.body, ...path) === undefined
        ? `put it in quotes${helm ? " in the template" : ""}`
        : "a label's value has at most 63 letters, digits, '-', '_' and '.'; use an annotation for anything else",
    notes: owner ? [dryRunFailure(object, `${formatPath(path.slice(0, -1))}: Invalid value`)] : [],
    locations: isCommon ? specLocation(owner, common, "") : fieldLocations(object, path),
  };
}

export default defineRule({
  id: "label-invalid",
  category: "Will fail",
  severity: "error",
  summary: "The API server will refuse a label",
  why: "The API server refuses the object. With `valuesFiles` or `Revision`, Flux adds a `+` suffix to the chart's version that a local render lacks.",
  firesWhen: "A label is over 63 characters, or holds a character that is not allowed in labels.",
  safeWay: 'Pipe versions through `replace "+" "_" | trunc 63`, and use annotations for free text.',
  headline: "Will fail",
  examples: {
    invalid: {
      merged: [replace(TEMPLATE, "metadata:", "metadata:", "  labels:", "    version: {{ .Chart.Version }}")],
      change: [append(RELEASE, "      reconcileStrategy: Revision")],
      at: "apps/web.yaml:11",
      names: "label version",
    },
    valid: {
      when: "when the suffix is escaped",
      also: [
        replace(TEMPLATE, "    version: {{ .Chart.Version }}", '    version: {{ .Chart.Version | replace "+" "_" }}'),
      ],
    },
  },
  async resource(resource, context) {
    return (await labelsIn(resource, context)).map((label) => ({
      ...rejected(resource),
      detail: label.key,
      cause: context.helm ? `${context.helm.chart.name} ${label.key}` : `${label.key}=${label.value}`,
      message: `the label ${label.key} of ${describeResource(resource)} ${label.cause}`,
      ...advice(resource, label, context),
    }));
  },
});
