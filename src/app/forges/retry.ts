import { setTimeout as sleep } from "node:timers/promises";

const ATTEMPTS = 4;
const MOST_SECONDS_WAITED = 150;

/** The part of Octokit's error that says what went wrong. A request that got no answer has status 500. */
interface RequestFailure {
  readonly status: number;
  readonly message: string;
  readonly response?: { readonly headers: Readonly<Record<string, string | number | undefined>> };
}

function asFailure(error: unknown): RequestFailure | undefined {
  return error instanceof Error && "status" in error ? (error as RequestFailure) : undefined;
}

export function statusOf(error: unknown): number | undefined {
  return asFailure(error)?.status;
}

/** How long the forge wants us to wait after this error; undefined if waiting would not help. */
export function secondsToWait(error: unknown, attempt: number, now: number = Date.now()): number | undefined {
  const failure = asFailure(error);
  if (!failure || (failure.status < 500 && failure.status !== 403 && failure.status !== 429)) return undefined;
  const headers = failure.response?.headers ?? {};
  if (/^\d+$/.test(String(headers["retry-after"]))) return Number(headers["retry-after"]);
  if (failure.status >= 500) return attempt ** 2;
  const reset = Number(headers["x-ratelimit-reset"]);
  if (String(headers["x-ratelimit-remaining"]) === "0" && reset > 0) return Math.max(0, reset - now / 1000) + 1;
  return failure.status === 429 || /rate limit/i.test(failure.message) ? 60 * attempt : undefined;
}

/** A 403 that is about permissions, not about a rate limit. */
export function isForbidden(error: unknown): boolean {
  return statusOf(error) === 403 && secondsToWait(error, 1) === undefined;
}

/**
 * Runs `work` again after a rate limit or a server error, a limited number of times.
 *
 * Octokit's retry plugins repeat single requests, and so would post a comment twice when only the answer was lost.
 */
export async function withRetries<Result>(work: () => Promise<Result>, log: (line: string) => void): Promise<Result> {
  let waited = 0;
  for (let attempt = 1; ; attempt++) {
    try {
      return await work();
    } catch (error) {
      const seconds = secondsToWait(error, attempt);
      if (seconds === undefined || attempt === ATTEMPTS || waited + seconds > MOST_SECONDS_WAITED) throw error;
      log(`a request to the forge failed (${statusOf(error)}); trying again in ${Math.ceil(seconds)} s`);
      waited += seconds;
      await sleep(seconds * 1000);
    }
  }
}
