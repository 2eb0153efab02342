import { useApiVersion } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { describeApiProblem, servingProblem } from "../shared/api-problems.js";
import { customResourceProblems } from "../shared/custom-resources.js";

export default defineRule({
  id: "api-deprecated",
  category: "Versions and schemas",
  severity: "warning",
  summary: "The cluster serves this apiVersion, but it is deprecated",
  why: "The API still works, and a later Flux or Kubernetes removes it.",
  firesWhen: "An object uses a deprecated API or, with no Flux version known, one that only older versions serve.",
  safeWay: "Move to the current version before upgrading; `preflux fix` migrates Flux's own objects.",
  examples: {
    invalid: { change: [useApiVersion("v2beta2")], at: "apps/web.yaml:1", names: "v2beta2" },
    valid: { when: "on a Flux for which it is current", flags: { fluxVersion: "2.2" } },
  },
  resource(resource, { declared, helm }) {
    // Only a chart's author can change what it renders.
    const problem = helm ? undefined : servingProblem(declared, resource);
    return problem?.rule === "api-deprecated" ? [describeApiProblem(declared, resource, problem)] : [];
  },
  cluster: (context) => customResourceProblems("api-deprecated", context),
});
