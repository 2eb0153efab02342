import { append } from "../examples/edits.js";
import { RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { apiProblems } from "../shared/api-problems.js";
import { builtInRefusals } from "../shared/built-in-errors.js";
import { customResourceProblems } from "../shared/custom-resources.js";
import { renderedProblems } from "../shared/rendered-custom-resources.js";

export default defineRule({
  id: "schema-invalid",
  category: "Versions and schemas",
  severity: "error",
  summary: "The API server would reject the object",
  why: "The server-side dry run fails, and blocks the rest of the Kustomization.",
  firesWhen:
    "An object of a built-in kind, of Flux or of a CRD from Git or a chart has a wrong type, a bad name or an unknown field that is not dropped, or breaks another of the API server's rules.",
  safeWay: "Correct the field. If it is merely too new, the finding says which version of Flux or Kubernetes adds it.",
  headline: "Will fail",
  examples: {
    invalid: { change: [append(RELEASE, "  timeout: 300")], at: "apps/web.yaml:11", names: "spec.timeout" },
    valid: { when: "with a duration", instead: [append(RELEASE, "  timeout: 300s")] },
  },
  async resource(resource, context) {
    const { declared, helm } = context;
    const refusals = await builtInRefusals(resource, context);
    if (refusals.length > 0) return refusals;
    return helm
      ? renderedProblems("schema-invalid", resource, helm, context)
      : apiProblems("schema-invalid", declared, resource);
  },
  cluster: (context) => customResourceProblems("schema-invalid", context),
});
