import { PrefluxError } from "../../../lib/errors.js";
import type { Report } from "../../../report/report.js";
import { composeFailure, composeReport } from "../../forges/compose.js";
import { type Job, linksIn } from "../../forges/forge.js";
import { type Compose, explainCommentFailure, writeStickyComment } from "../../forges/sticky-comment.js";
import { check } from "../check/check.js";
import { ciScope } from "../ci-scope.js";
import { type CommentOptions, findJob } from "./target.js";

/** Throws if the comment cannot be written, except for a fork, whose jobs are not meant to have the token. */
async function publish({ forge, event }: Job, options: CommentOptions, compose: Compose): Promise<void> {
  const log = options.onLog ?? ((): void => {});
  if (event.kind !== "pull_request" || !Number.isInteger(event.number))
    return log("No comment was written, because this job is not for a pull request or merge request.");
  const fail = (cause: string, nextStep: string, isAboutToken: boolean): void => {
    if (!isAboutToken || !event.isFromFork)
      throw new PrefluxError(`no comment was written, because ${cause}`, nextStep);
    log(`No comment was written, because ${cause}. That is expected for a change from a fork.`);
  };
  const variable = forge.tokenVariables.find((name) => process.env[name]?.trim());
  const setToken = `Set ${variable ?? forge.tokenVariables[0]} to a token with ${forge.tokenNeeds}.`;
  if (!variable) return fail(`${forge.tokenVariables[0]} is not set`, setToken, true);
  const token = process.env[variable]?.trim() ?? "";
  const target = { forge, number: event.number, token, key: options.commentKey, log };
  try {
    log(`Comment ${await writeStickyComment(target, compose)}.`);
  } catch (error) {
    const { cause, isAboutToken } = explainCommentFailure(error, target);
    fail(
      cause,
      isAboutToken ? setToken : `Check ${variable} and the connection to ${forge.title}, and try again.`,
      isAboutToken,
    );
  }
}

/** Checks the change, calls `show` with the report, and then keeps one comment on the pull request up to date. */
export async function comment(options: CommentOptions, show: (report: Report) => void): Promise<void> {
  const job = await findJob(options);
  const label = options.commentKey;
  // The comment is about a commit, so files that the job has made in the clone must not count.
  const committed = { ...options, head: options.head ?? (options.staged ? undefined : "HEAD") };
  let report: Report;
  try {
    report = await check((await ciScope(job, committed)) ?? committed);
    if (report.base === null && job.event.kind === "pull_request" && !options.all)
      throw new PrefluxError("the change has no base to be compared with", "Name the target branch with --base.");
  } catch (error) {
    // The first failure is the one to report.
    await publish(job, options, composeFailure(error, label, job.url)).catch(() => undefined);
    throw error;
  }
  show(report);
  await publish(job, options, composeReport(report, { label, linkTo: linksIn(job, report) }));
}
