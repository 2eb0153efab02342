import { ChartError } from "../../build/helm/charts/chart.js";
import { append } from "../examples/edits.js";
import { RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { chartProblems } from "../shared/build-problems.js";

const FAILS_LATER =
  "Flux keeps the chart that it has stored for now, and fails at the next rebuild, which a restart can bring";

export default defineRule({
  id: "values-file-missing",
  category: "Will fail",
  severity: "error",
  summary: "A valuesFiles entry is not in the artifact",
  why: "For a chart in Git, `valuesFiles` count from the root of the repository. A missing one fails the next rebuild with `ValuesFilesError`.",
  firesWhen: "An entry is not in the artifact, whether the rebuild happens now or later.",
  safeWay: "Write the path from the root, or set `ignoreMissingValuesFiles`.",
  examples: {
    invalid: {
      merged: [append("charts/web/prod.yaml", "tag: two")],
      change: [append(RELEASE, "      valuesFiles: [prod.yaml]")],
      at: "apps/web.yaml:11",
      names: "prod.yaml",
    },
    valid: { when: "with the whole path", instead: [append(RELEASE, "      valuesFiles: [charts/web/prod.yaml]")] },
  },
  release: (helm) => chartProblems(helm, "values-file-missing"),
  // A file that is gone is reported at once, though Flux notices only when it next builds the chart.
  plan: ({ releases }, { everything }) =>
    releases.flatMap(({ ignoredEdit, charts }) => {
      const old = charts?.base?.built;
      return (ignoredEdit ? chartProblems(ignoredEdit.meant, "values-file-missing") : [])
        .filter(({ detail }) => everything || !(old instanceof ChartError && old.message === detail))
        .map((problem) => ({ ...problem, notes: [FAILS_LATER] }));
    }),
});
