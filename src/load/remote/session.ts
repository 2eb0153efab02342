import { createHash } from "node:crypto";
import { remember } from "../../lib/collections.js";
import { errorMessage } from "../../lib/errors.js";
import type { Host } from "../../lib/host/host.js";
import { HttpClient, type HttpResponse } from "../../lib/host/http.js";
import { withoutCredentials } from "../../lib/host/http-address.js";
import type { Fetched } from "./remote.js";

/** The source is known not to have what was asked for. Any other error means that it is unreachable. */
export class Missing extends Error {
  /** Advice, for cases where asking for another version or ref is not the fix. */
  readonly help: string | undefined;

  constructor(message: string, help?: string) {
    super(message);
    this.help = help;
  }
}

/** The run is offline, and the cache lacks `subject`. */
export class NotCached extends Error {
  constructor(subject: string) {
    super(`offline, and ${subject} is not cached`);
  }
}

type Key = readonly unknown[];

const MAX_REASON_LENGTH = 400;

export const DIGEST = /^(sha256:[0-9a-f]{64}|sha512:[0-9a-f]{128})$/;

/** `sha256:…`, or by the algorithm of `like`. */
export function contentDigest(bytes: Buffer, like = "sha256:"): string {
  const algorithm = like.slice(0, like.indexOf(":"));
  return `${algorithm}:${createHash(algorithm).update(bytes).digest("hex")}`;
}

/** The body of a 200 response. Throws otherwise, but never `Missing`: servers also answer 404 for private content. */
export function bodyOf({ status, body }: HttpResponse, subject: URL | string): Buffer {
  if (status === 200) return body;
  let cause = "gave an unexpected answer";
  if (status === 401 || status === 403) cause = "needs credentials that this machine does not have";
  else if (status === 404) cause = "is private or does not exist";
  else if (status === 429) cause = "is limiting the rate of requests";
  throw new Error(`${withoutCredentials(subject)} ${cause} (HTTP ${status})`);
}

/** What the fetchers of one run share: connections, work in flight and the cache. */
export class Session {
  readonly http: HttpClient;
  private readonly shared = new Map<string, unknown>();

  constructor(readonly host: Host) {
    this.http = new HttpClient(host.offline);
  }

  async settle<Value>(fetch: () => Promise<Value>): Promise<Fetched<Value>> {
    try {
      return { status: "ok", value: await fetch() };
    } catch (error) {
      // A reason may quote a server or the repository, and ends up in terminals and CI logs.
      const reason = errorMessage(error)
        .replace(/\p{Cc}+/gu, " ")
        .slice(0, MAX_REASON_LENGTH);
      if (!(error instanceof Missing))
        return { status: "unreachable", code: error instanceof NotCached ? "offline" : "unreachable", reason };
      // What was absent when it was last listed may have been published since.
      if (this.host.offline)
        return { status: "unreachable", code: "offline", reason: `offline, and according to the cache, ${reason}` };
      return { status: "missing", reason, help: error.help };
    }
  }

  /** Computes a value once a run. */
  once<Value>(key: Key, compute: () => Value): Value {
    return remember(this.shared, JSON.stringify(key), compute) as Value;
  }

  /** Announces a download, or refuses it when offline. */
  goOnline(subject: URL | string): void {
    if (this.host.offline) throw new NotCached(withoutCredentials(subject));
    this.host.progress(`Fetching ${withoutCredentials(subject)}`);
  }

  /**
   * A look-up whose result may change, such as what a tag points at. It runs once a run, and is cached for offline
   * runs. A cached result for which `isFinal` holds is also used online.
   */
  async resolution<Value>(key: Key, lookUp: () => Promise<Value>, isFinal?: (kept: Value) => boolean): Promise<Value> {
    const cacheKey = JSON.stringify(["remote resolution", ...key]);
    const kept = this.host.offline || isFinal ? this.host.cache.getJson<Value>(cacheKey) : undefined;
    if (kept !== undefined && (this.host.offline || isFinal?.(kept))) return kept;
    return this.once(key, async () => {
      const value = await lookUp();
      this.host.cache.putJson(cacheKey, value);
      return value;
    });
  }

  /** Immutable content, such as a blob keyed by its digest. It is downloaded only if it is not cached. */
  async content(key: Key, download: () => Promise<Buffer>): Promise<Buffer> {
    const kept = this.kept(key);
    if (kept) return kept;
    const bytes = await download();
    this.keep(key, bytes);
    return bytes;
  }

  kept(key: Key): Buffer | undefined {
    return this.host.cache.get(JSON.stringify(["remote content", ...key]));
  }

  keep(key: Key, bytes: Buffer): void {
    this.host.cache.put(JSON.stringify(["remote content", ...key]), bytes);
  }
}
