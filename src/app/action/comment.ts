import { Octokit } from "@octokit/rest";
import { sha256 } from "../../lib/hash.js";
import { proxyAwareFetch } from "../../lib/host/http.js";
import { type Json, stringAt } from "../../lib/json.js";
import { COMMENT_BYTES } from "../../report/markdown/page.js";
import type { WorkflowRun } from "./event.js";
import { logLine } from "./log.js";
import { isForbidden, secondsToWait, statusOf, withRetries } from "./retry.js";

const REQUEST_SECONDS = 30;
const WORKFLOW_BOT = "github-actions[bot]";

/** Returns the Markdown of the comment, within `maxBytes`, or undefined to write nothing. */
export type Compose = (context: { previous: string | undefined; maxBytes: number }) => string | undefined;

export type CommentOutcome = "created" | "updated" | "unchanged" | "not needed";

/** A pull request has one comment for each `comment-key`. */
interface CommentTarget {
  readonly run: WorkflowRun;
  readonly number: number;
  readonly token: string;
  readonly key: string | undefined;
}

type Comment = { id: number; body: string };

function markerFor(key: string | undefined): string {
  if (key === undefined) return "<!-- preflux -->\n";
  // A key with other characters could end the HTML comment, so it is hashed.
  return `<!-- preflux: ${/^(?!.*--)[\w./-]{1,80}$/.test(key) ? key : sha256(key)} -->\n`;
}

function connect(token: string, baseUrl: string): Octokit {
  const fetch = (url: string, init: RequestInit): Promise<Response> =>
    proxyAwareFetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_SECONDS * 1000) });
  // Octokit would log every failed request, also those that are expected.
  const silent = (): void => undefined;
  const log = { debug: silent, info: silent, warn: silent, error: silent };
  return new Octokit({ auth: token, baseUrl, userAgent: "preflux", request: { fetch }, log });
}

/** Each attempt looks for the comment first, because a request that failed may still have created it. */
export function writeStickyComment(target: CommentTarget, compose: Compose): Promise<CommentOutcome> {
  const octokit = connect(target.token, target.run.apiUrl);
  return withRetries(() => attempt(octokit, target, compose), logLine);
}

async function attempt(octokit: Octokit, target: CommentTarget, compose: Compose): Promise<CommentOutcome> {
  const { owner, repo } = target.run;
  const marker = markerFor(target.key);
  const bodyAfter = (previous: string | undefined): string | undefined => {
    const markdown = compose({ previous, maxBytes: COMMENT_BYTES - marker.length });
    return markdown && marker + markdown;
  };
  const existing = await findComment(octokit, target);
  if (existing) {
    const body = bodyAfter(existing.body);
    if (!body || body.trim() === existing.body.trim()) return "unchanged";
    try {
      await octokit.issues.updateComment({ owner, repo, comment_id: existing.id, body });
      return "updated";
    } catch (error) {
      const wasDeleted = statusOf(error) === 404;
      if (!wasDeleted) throw error;
    }
  }
  const body = bodyAfter(undefined);
  if (!body) return "not needed";
  await octokit.issues.createComment({ owner, repo, issue_number: target.number, body });
  return "created";
}

/** Anyone can paste the marker, so the author must match too. */
async function findComment(octokit: Octokit, { run, number, key }: CommentTarget): Promise<Comment | undefined> {
  const query = { owner: run.owner, repo: run.repo, issue_number: number, per_page: 100 };
  const comments = await octokit.paginate(octokit.issues.listComments, query);
  const marked = comments.filter(({ body }) => body?.startsWith(markerFor(key).trimEnd()));
  if (marked.length === 0) return undefined;
  const login = await loginOf(octokit, run);
  const own = marked.findLast(({ user }) => user?.login === login);
  return own && { id: own.id, body: own.body ?? "" };
}

async function loginOf(octokit: Octokit, run: WorkflowRun): Promise<string> {
  try {
    return (await octokit.users.getAuthenticated()).data.login;
  } catch (error) {
    // This endpoint refuses the token of a workflow or an app. Only GraphQL gives the login of their bot.
    if (!isForbidden(error)) throw error;
  }
  try {
    const request = { method: "POST", url: run.graphqlUrl, query: "{ viewer { login } }" } as const;
    const { data } = await octokit.request<Json>(request);
    return stringAt(data, "data", "viewer", "login")?.replace(/(\[bot\])?$/, "[bot]") ?? WORKFLOW_BOT;
  } catch (error) {
    if (secondsToWait(error, 1) !== undefined) throw error;
    return WORKFLOW_BOT;
  }
}
