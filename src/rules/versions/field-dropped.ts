import { append } from "../examples/edits.js";
import { RELEASE, useApiVersion } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { apiProblems } from "../shared/api-problems.js";

export default defineRule({
  id: "field-dropped",
  category: "Versions and schemas",
  severity: "error",
  summary: "A field is accepted and then lost, because the storage version lacks it",
  why: "An old API accepts the field, but objects are stored in a newer one that lacks it, so it is lost.",
  firesWhen: "An object sets a field that its storage version lacks.",
  safeWay: "Use the field's successor, such as `valuesFiles` for `valuesFile`.",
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
  resource: (resource, { declared, helm }) => (helm ? [] : apiProblems("field-dropped", declared, resource)),
});
