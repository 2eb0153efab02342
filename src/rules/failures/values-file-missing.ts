import { renderAfresh } from "../../build/helm/rendered-release.js";
import { newProblems } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { chartErrorOf, chartProblems } from "../shared/build-problems.js";

const FAILS_LATER = "Flux keeps its stored chart for now, and fails at the next rebuild, which a restart can trigger";

export default defineRule({
  id: "values-file-missing",
  category: "Will fail",
  severity: "error",
  summary: "A valuesFiles entry is not in the artifact",
  why: "For a chart in Git, the paths in `valuesFiles` are relative to the root of the repository. A missing one fails the next rebuild with `ValuesFilesError`.",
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
  async plan({ releases, failuresOf }, { workspace, everything }) {
    const found = releases.map(async ({ base, ignoredEdit: edit }) => {
      if (!edit || chartErrorOf(edit.meant)?.rule !== "values-file-missing") return [];
      const old = base && !everything ? await failuresOf(await renderAfresh(workspace, base)) : [];
      return newProblems(old, await failuresOf(edit.meant)).filter(({ rule }) => rule === "values-file-missing");
    });
    return (await Promise.all(found)).flat().map((problem) => ({ ...problem, notes: [FAILS_LATER] }));
  },
});
