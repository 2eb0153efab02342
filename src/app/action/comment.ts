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

/** The one comment of a pull request that belongs to a `comment-key`. */
export class StickyComment {
  private readonly octokit: Octokit;
  private readonly run: WorkflowRun;
  private readonly number: number;
  private readonly marker: string;

  constructor(run: WorkflowRun, number: number, token: string, key: string | undefined) {
    this.octokit = connect(token, run.apiUrl);
    this.run = run;
    this.number = number;
    this.marker = markerFor(key);
  }

  /** Each attempt looks for the comment first, because a request that failed may still have created it. */
  write(compose: Compose): Promise<CommentOutcome> {
    return withRetries(() => this.attempt(compose), logLine);
  }

  private async attempt(compose: Compose): Promise<CommentOutcome> {
    const { owner, repo } = this.run;
    const bodyAfter = (previous: string | undefined): string | undefined => {
      const markdown = compose({ previous, maxBytes: COMMENT_BYTES - this.marker.length });
      return markdown && this.marker + markdown;
    };
    const existing = await this.find();
    if (existing) {
      const body = bodyAfter(existing.body);
      if (!body || body.trim() === existing.body.trim()) return "unchanged";
      try {
        await this.octokit.issues.updateComment({ owner, repo, comment_id: existing.id, body });
        return "updated";
      } catch (error) {
        const wasDeleted = statusOf(error) === 404;
        if (!wasDeleted) throw error;
      }
    }
    const body = bodyAfter(undefined);
    if (!body) return "not needed";
    await this.octokit.issues.createComment({ owner, repo, issue_number: this.number, body });
    return "created";
  }

  /** Anyone can paste the marker, so the author must match too. */
  private async find(): Promise<{ id: number; body: string } | undefined> {
    const { owner, repo } = this.run;
    const query = { owner, repo, issue_number: this.number, per_page: 100 };
    const comments = await this.octokit.paginate(this.octokit.issues.listComments, query);
    const marked = comments.filter(({ body }) => body?.startsWith(this.marker.trimEnd()));
    if (marked.length === 0) return undefined;
    const login = await this.login();
    const own = marked.findLast(({ user }) => user?.login === login);
    return own && { id: own.id, body: own.body ?? "" };
  }

  private async login(): Promise<string> {
    try {
      return (await this.octokit.users.getAuthenticated()).data.login;
    } catch (error) {
      // This endpoint refuses the token of a workflow or an app. Only GraphQL gives the login of their bot.
      if (!isForbidden(error)) throw error;
    }
    try {
      const request = { method: "POST", url: this.run.graphqlUrl, query: "{ viewer { login } }" } as const;
      const { data } = await this.octokit.request<Json>(request);
      return stringAt(data, "data", "viewer", "login")?.replace(/(\[bot\])?$/, "[bot]") ?? WORKFLOW_BOT;
    } catch (error) {
      if (secondsToWait(error, 1) !== undefined) throw error;
      return WORKFLOW_BOT;
    }
  }
}
