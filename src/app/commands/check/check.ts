import { Demands } from "../../../build/declared/deferral.js";
import { withWorkspace } from "../../../build/workspace.js";
import { countOf } from "../../../lib/phrases.js";
import type { CheckOptions } from "../../../load/config/options.js";
import { undeployedEdits } from "../../../plan/releases/undeployed.js";
import type { Report } from "../../../report/report.js";
import type { Review } from "../../../rules/rule.js";
import { reportOn } from "./assemble-report.js";
import { withMergeIntoTip } from "./merge-into-tip.js";
import { onlyFiles, resolveFiles } from "./only-files.js";
import { reviewChange } from "./review.js";

/** A run that checks everything also mentions earlier chart edits that Flux never deployed. */
async function undeployedNote({ workspace, plans }: Review): Promise<string[]> {
  const { base, head } = workspace.revisions;
  const found = await Promise.all(
    plans.map((plan) => (plan.base ? undeployedEdits(workspace, plan.base, (base ?? head).commit) : [])),
  );
  const ignored = found.flat().filter(({ verdict }) => verdict === "ignored");
  const commits = new Set(ignored.flatMap((release) => release.commits?.map(({ commit }) => commit) ?? []));
  if (commits.size === 0) return [];
  return [
    `Flux never deployed the chart edits of ${countOf(commits.size, "earlier commit")}, to ${countOf(ignored.length, "release")}; \`preflux audit\` lists them.`,
  ];
}

/** Says what Flux will do with a change. Throws `PrefluxError` when it cannot do its job. */
export function check(options: CheckOptions = {}): Promise<Report> {
  return withWorkspace(options, async (workspace) => {
    const files = resolveFiles(options.files ?? [], workspace.revisions);
    const demands = options.buildEverything ? undefined : new Demands();
    const work = async (): Promise<Report> => {
      const review = await reviewChange({ ...workspace, demands });
      const report = await reportOn(review, review.everything ? await undeployedNote(review) : []);
      return withMergeIntoTip(report, review);
    };
    return onlyFiles(await (demands?.settle(work) ?? work()), files);
  });
}
