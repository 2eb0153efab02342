import { statSync } from "node:fs";
import { errorMessage, PrefluxError } from "../../lib/errors.js";
import { githubLinks, type LinkTo } from "../../report/links.js";
import { fails, type Report } from "../../report/report.js";
import { check } from "../commands/check/check.js";
import { type Base, findBase } from "./base.js";
import { Checkout } from "./checkout.js";
import { readWorkflowRun, type WorkflowRun } from "./event.js";
import { type Inputs, readInputs } from "./inputs.js";
import { annotate, logLine } from "./log.js";
import { trustWorkspace } from "./ownership.js";
import { type Checked, publishFailure, publishReport } from "./publish.js";
import { acceptedBeforeSquash } from "./squashed.js";

/** How far back a shallow clone is deepened to find the last commit that rebuilt a chart. */
const HISTORY_COMMITS = 300;

function linksFor(report: Report, head: string | undefined, run: WorkflowRun): LinkTo {
  // Any other commit may exist only in this job or in another repository, so a link to it could be dead.
  const known = [run.commit, run.event.kind === "pull_request" ? run.event.headCommit : undefined];
  if (head === undefined || !known.includes(head)) return () => undefined;
  return githubLinks(run.repositoryUrl, { base: report.base, head });
}

async function checkChange(inputs: Inputs, run: WorkflowRun): Promise<Checked> {
  if (!statSync(inputs.directory, { throwIfNoEntry: false })?.isDirectory()) {
    const nextStep = "Run actions/checkout first, and give working-directory relative to the workspace.";
    throw new PrefluxError(`${inputs.directory} is not a directory`, nextStep);
  }
  trustWorkspace(inputs.directory);
  const checkout = new Checkout(inputs.directory);
  const head = await checkout.head();
  const base: Base = head
    ? await findBase(run, head, checkout, inputs.base)
    : {
        commit: null,
        why: `the directory is not a Git checkout (${checkout.problem})`,
        isExpected: run.event.kind === "other",
      };
  const lacksBase = base.commit === null && !base.isExpected;
  // Only a base's config may name directories outside the repository. A scheduled or manual run has no base, but it
  // checks the commit that the workflow itself comes from, which is just as trusted.
  const trustedHead = !lacksBase && head === run.commit ? head : undefined;
  const squashed = head && base.commit ? await acceptedBeforeSquash(run.event, base.commit, head, checkout) : [];
  const report = await check({
    ...inputs.check,
    accept: [...inputs.accept, ...squashed],
    repo: inputs.directory,
    head: head && "HEAD",
    baseCommit: base.commit ?? trustedHead ?? null,
    mergeInto: base.commit === null ? undefined : base.mergeInto,
    all: base.commit === null,
    targetBranch: "targetBranch" in run.event ? run.event.targetBranch : undefined,
    onLog: logLine,
    onShallowHistory: async () => {
      const newest = base.commit ?? head;
      if (newest) await checkout.deepen([newest], HISTORY_COMMITS);
    },
  });
  if (base.commit === null) {
    const note = `The change was not compared with anything, because ${base.why}. These are all findings at the head.`;
    report.base = null;
    report.notes.unshift(note);
    if (lacksBase) annotate("warning", note);
  }
  return { report, linkTo: linksFor(report, head, run), lacksBase };
}

function explain(error: unknown): string {
  if (error instanceof PrefluxError) return `${error.message.replace(/\.$/, "")}. ${error.nextStep}`;
  return `preflux failed unexpectedly: ${errorMessage(error)}. Please report this as a bug.`;
}

/** Runs the Action and returns its exit code, which has the same meaning as the CLI's. */
export async function runAction(): Promise<number> {
  try {
    const [inputs, run] = [readInputs(), readWorkflowRun()];
    const checked = await checkChange(inputs, run).catch(async (error: unknown) => {
      await publishFailure(explain(error), inputs, run);
      throw error;
    });
    await publishReport(checked, inputs, run);
    return fails(checked.report, inputs.failOn) ? 1 : 0;
  } catch (error) {
    annotate("error", explain(error));
    return 2;
  }
}
