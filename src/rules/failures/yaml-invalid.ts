import { append, replace } from "../examples/edits.js";
import { RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { buildProblems, chartProblems } from "../shared/build-problems.js";

export default defineRule({
  id: "yaml-invalid",
  category: "Will fail",
  severity: "error",
  summary: "A file that Flux reads does not parse",
  why: "One file that does not parse fails its whole Kustomization or chart.",
  firesWhen: "A file that Flux reads has a syntax error or a duplicate key, or is UTF-16.",
  safeWay: "Correct the line, and save the file as UTF-8.",
  headline: "Will fail",
  examples: {
    invalid: { change: [append(RELEASE, "  interval: 5m")], at: "apps/web.yaml:11", names: "interval" },
    valid: { when: "with the key only once", also: [replace(RELEASE, "  interval: 10m")] },
  },
  owner: (owner, { declared }) => buildProblems(declared, owner, "yaml-invalid"),
  release: (helm) => chartProblems(helm, "yaml-invalid"),
});
