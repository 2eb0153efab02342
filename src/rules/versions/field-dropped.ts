import { append } from "../examples/edits.js";
import { RELEASE, useApiVersion } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { apiProblems } from "../shared/api-problems.js";
import { builtInLosses } from "../shared/built-in-errors.js";
import { customResourceProblems } from "../shared/custom-resources.js";
import { renderedProblems } from "../shared/rendered-custom-resources.js";

export default defineRule({
  id: "field-dropped",
  category: "Versions and schemas",
  severity: "error",
  summary: "A field is accepted and then lost",
  why: "Flux drops the unknown fields of most built-in kinds, and so does the API server when Helm does not use server-side apply. An old Flux API accepts fields that the storage version lacks. The apply succeeds without the setting.",
  firesWhen:
    "An object sets a field that is dropped as unknown, or that its storage version lacks. It is a notice when only the author of a published chart can correct it.",
  safeWay: "Correct the key or its indentation, or use the field's successor, such as `valuesFiles` for `valuesFile`.",
  headline: "Will not deploy",
  examples: {
    invalid: {
      merged: [useApiVersion("v2beta2")],
      change: [append(RELEASE, "      valuesFile: charts/web/values.yaml")],
      at: "apps/web.yaml:11",
      names: "valuesFile",
    },
    valid: { when: "with its successor", instead: [append(RELEASE, "      valuesFiles: [charts/web/values.yaml]")] },
  },
  resource: async (resource, context) => [
    ...(await builtInLosses(resource, context)),
    ...(context.helm
      ? await renderedProblems("field-dropped", resource, context.helm, context)
      : await apiProblems("field-dropped", context.declared, resource)),
  ],
  cluster: (context) => customResourceProblems("field-dropped", context),
});
