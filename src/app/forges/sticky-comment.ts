// Keeps one comment on a pull request, on any forge.
import { errorMessage } from "../../lib/errors.js";
import { sha256 } from "../../lib/hash.js";
import type { Comment, Comments, Forge } from "./forge.js";
import { isForbidden, statusOf, withRetries } from "./retry.js";

/** The second line of a comment that reports findings, or once did. */
const FINDINGS_MARKER = "<!-- had findings -->\n";

/** What a comment remembers from one run to the next. */
export interface CommentState {
  readonly hadFindings: boolean;
}

/** Returns the comment, within `maxBytes`, or undefined to write nothing. `previous` is unset if there is none yet. */
export type Compose = (context: {
  previous: CommentState | undefined;
  maxBytes: number;
}) => (CommentState & { readonly markdown: string }) | undefined;

export type CommentOutcome = "created" | "updated" | "unchanged" | "not needed";

/** A pull request has one comment for each key. */
export interface CommentTarget {
  readonly forge: Forge;
  readonly number: number;
  readonly token: string;
  readonly key: string | undefined;
  readonly log: (line: string) => void;
}

function markerFor(key: string | undefined): string {
  if (key === undefined) return "<!-- preflux -->\n";
  // A key with other characters could end the HTML comment, so it is hashed.
  return `<!-- preflux: ${/^(?!.*--)[\w./-]{1,80}$/.test(key) ? key : sha256(key)} -->\n`;
}

/** Each attempt looks for the comment first, because a request that failed may still have created it. */
export async function writeStickyComment(target: CommentTarget, compose: Compose): Promise<CommentOutcome> {
  // Sending it would fail with a message that quotes it.
  if (!/^[!-~]+$/.test(target.token)) throw new Error("the token has a space, a line break or a non-ASCII character");
  const comments = await target.forge.comments(target.number, target.token);
  return withRetries(() => attempt(comments, target, compose), target.log);
}

function bodyAfter({ forge, key }: CommentTarget, compose: Compose, previous?: CommentState): string | undefined {
  const marker = markerFor(key);
  // Escaping can lengthen the text. It is then composed again, shorter by the excess.
  for (let maxBytes = forge.maxCommentBytes - marker.length - FINDINGS_MARKER.length; ; ) {
    const composed = compose({ previous, maxBytes });
    if (!composed) return undefined;
    const { markdown, hadFindings } = composed;
    const body = marker + (hadFindings ? FINDINGS_MARKER : "") + (forge.escape?.(markdown) ?? markdown);
    const excess = Buffer.byteLength(body) - forge.maxCommentBytes;
    if (excess <= 0 || maxBytes <= 0) return body;
    maxBytes = Math.min(maxBytes, Buffer.byteLength(markdown)) - excess;
  }
}

async function attempt(comments: Comments, target: CommentTarget, compose: Compose): Promise<CommentOutcome> {
  const existing = await findComment(comments, target.key);
  if (existing) {
    // An edit in the browser turns line feeds into CRLF.
    const old = existing.body.replaceAll("\r\n", "\n");
    const body = bodyAfter(target, compose, { hadFindings: old.startsWith(markerFor(target.key) + FINDINGS_MARKER) });
    if (!body || body.trim() === old.trim()) return "unchanged";
    try {
      await comments.update(existing.id, body);
      return "updated";
    } catch (error) {
      const wasDeleted = statusOf(error) === 404;
      if (!wasDeleted) throw error;
    }
  }
  const body = bodyAfter(target, compose);
  if (!body) return "not needed";
  await comments.create(body);
  return "created";
}

/** Anyone can paste the marker, so the author must match too. */
async function findComment(comments: Comments, key: string | undefined): Promise<Comment | undefined> {
  const marked = (await comments.list()).filter(({ body }) => body.startsWith(markerFor(key).trimEnd()));
  if (marked.length === 0) return undefined;
  const own = await comments.ownAuthor();
  return marked.findLast(({ author }) => author === own);
}

/** Why no comment was written, and whether another token would help. The token itself is never quoted. */
export function explainCommentFailure(
  error: unknown,
  { forge, number, token }: CommentTarget,
): { cause: string; isAboutToken: boolean } {
  const status = statusOf(error);
  if (status === 401)
    return { cause: `${forge.title} does not accept the token, which may have expired`, isAboutToken: true };
  if (isForbidden(error)) return { cause: "the token may not write one", isAboutToken: true };
  // A forge answers 404 for a private repository that the token may not see.
  if (status === 404)
    return {
      cause: `number ${number} does not exist on ${forge.title}, or the token may not see it`,
      isAboutToken: true,
    };
  const [message = ""] = errorMessage(error).replaceAll(token, "***").split("\n");
  return {
    cause: `the request to ${forge.title} failed: ${message.slice(0, 300) || `status ${status}`}`,
    isAboutToken: false,
  };
}
