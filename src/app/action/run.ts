import { existsSync, statSync } from "node:fs";
import { PrefluxError } from "../../lib/errors.js";
import { Checkout } from "../../load/revisions/checkout.js";
import { type Base, findBase } from "../../load/revisions/ci-base.js";
import { fails } from "../../report/report.js";
import { check } from "../commands/check/check.js";
import { explain } from "../forges/compose.js";
import { type Job, linksIn } from "../forges/forge.js";
import { acceptedBeforeSquash } from "../forges/squashed.js";
import { readWorkflowJob, refusePullRequestTarget } from "../forges/workflow-job.js";
import { type Inputs, readInputs } from "./inputs.js";
import { annotate, logLine } from "./log.js";
import { trustWorkspace } from "./ownership.js";
import { type Checked, publishFailure, publishReport } from "./publish.js";

async function checkChange(inputs: Inputs, run: Job): Promise<Checked> {
  if (!statSync(inputs.directory, { throwIfNoEntry: false })?.isDirectory()) {
    const nextStep = "Run actions/checkout first, and give working-directory relative to the workspace.";
    throw new PrefluxError(`${inputs.directory} is not a directory`, nextStep);
  }
  trustWorkspace(inputs.directory);
  const { fleet } = inputs.check;
  if (fleet && existsSync(fleet)) trustWorkspace(fleet);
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
  const squashed =
    head && base.commit ? await acceptedBeforeSquash(run, { base: base.commit, head }, checkout, logLine) : [];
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
      if (newest) await checkout.fetchChartHistory(newest);
    },
  });
  if (base.commit === null) {
    const note = `The change was not compared with anything, because ${base.why}. These are all findings at the head.`;
    report.base = null;
    report.notes.unshift(note);
    if (lacksBase) annotate("warning", note);
  }
  return { report, linkTo: linksIn(run, { base: report.base, head: head ?? null }), lacksBase };
}

/** Runs the Action and returns its exit code, which has the same meaning as the CLI's. */
export async function runAction(): Promise<number> {
  try {
    refusePullRequestTarget();
    const [inputs, run] = [readInputs(), readWorkflowJob()];
    const checked = await checkChange(inputs, run).catch(async (error: unknown) => {
      await publishFailure(error, inputs, run);
      throw error;
    });
    await publishReport(checked, inputs, run);
    return fails(checked.report, inputs.failOn) ? 1 : 0;
  } catch (error) {
    annotate("error", explain(error));
    return 2;
  }
}
