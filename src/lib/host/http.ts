import { unescape as percentDecode } from "node:querystring";
import { setTimeout as sleep } from "node:timers/promises";
import pLimit from "p-limit";
import { errorMessage } from "../errors.js";
import { formatBytes, LIMITS } from "../limits.js";
import { isLinkLocal, withoutCredentials } from "./http-address.js";
import { agentFor, loadUndici, stallSeconds, type TlsSettings } from "./http-agent.js";

/** A request failed without a usable response. The message is safe to show: it holds no credentials. */
export class HttpError extends Error {
  readonly isHostDown: boolean;

  constructor(message: string, isHostDown = false) {
    super(message);
    this.isHostDown = isHostDown;
  }
}

export interface HttpRequest {
  readonly headers?: Readonly<Record<string, string>>;
  /** Like `tls` and `form`, this goes to the origin of the first URL and never to another. */
  readonly authorization?: string;
  readonly tls?: TlsSettings;
  /** Asks for the headers alone. */
  readonly head?: boolean;
  /** Makes the request a POST. */
  readonly form?: URLSearchParams;
  readonly maxBytes?: number;
}

export interface HttpResponse {
  readonly status: number;
  /** Where the redirects ended. */
  readonly url: URL;
  readonly header: (name: string) => string | undefined;
  /** Empty unless the status is 2xx. */
  readonly body: Buffer;
}

const ATTEMPTS = 3;
/** A server that asks for a longer wait is not asked again. */
const MOST_SECONDS_WAITED = 30;
const REDIRECTS = 10;
const DOWNLOAD_SECONDS = 300;
const TRANSIENT_STATUSES = new Set([408, 429, 500, 502, 503, 504]);
const REDIRECT_STATUSES = new Set([301, 302, 303, 307, 308]);

/** Network errors. A `transient` one is retried; `wholeHost` means that other requests to the host would fail too. */
const NETWORK_ERRORS: readonly { codes: RegExp; cause: string; transient: boolean; wholeHost: boolean }[] = [
  // A TCP handshake that Node gave up early, to try the host's next address.
  { codes: /ETIMEDOUT/, cause: "it timed out", transient: true, wholeHost: true },
  { codes: /TIMEOUT|TimeoutError/, cause: "it timed out", transient: false, wholeHost: true },
  { codes: /ENOTFOUND|EAI_/, cause: "its name does not resolve", transient: false, wholeHost: true },
  { codes: /ECONNREFUSED/, cause: "the connection was refused", transient: true, wholeHost: true },
  { codes: /UNREACH/, cause: "there is no route to it", transient: false, wholeHost: true },
  { codes: /EPROTO|ERR_SSL/, cause: "the TLS handshake failed", transient: false, wholeHost: false },
  { codes: /RESET|EPIPE|SOCKET|LENGTH_MISMATCH/, cause: "the connection broke off", transient: true, wholeHost: false },
];

/** `fetch` through the proxy that the environment names, for a client with its own retries such as Octokit. */
export async function proxyAwareFetch(input: string | URL, init: RequestInit = {}): Promise<Response> {
  const [undici, dispatcher] = await Promise.all([loadUndici(), agentFor(new URL(input))]);
  // Node's types for these come from another copy of undici.
  const options = { ...init, dispatcher } as Parameters<typeof undici.fetch>[1];
  return (await undici.fetch(input, options)) as Response;
}

export function basicAuthorization(username: string, password: string): string {
  return `Basic ${Buffer.from(`${username}:${password}`).toString("base64")}`;
}

/** Downloads for one run: bounded in size, time, retries and concurrency, and quick to give up on a dead host. */
export class HttpClient {
  private readonly deadOrigins = new Map<string, HttpError>();
  private readonly queue = pLimit(8);

  constructor(private readonly offline: boolean) {}

  /** Follows redirects, and returns whatever status comes last. Throws `HttpError`. */
  async request(first: URL, request: HttpRequest = {}): Promise<HttpResponse> {
    if (this.offline) throw new HttpError("offline");
    const anonymous = { headers: request.headers, head: request.head, maxBytes: request.maxBytes };
    const own = { ...request, authorization: request.authorization ?? authorizationIn(first) };
    let url = first;
    for (let hops = 0; hops <= REDIRECTS; hops++) {
      const response = await this.withRetries(url, url.origin === first.origin ? own : anonymous);
      const location = response.header("location");
      if (!REDIRECT_STATUSES.has(response.status) || !location || !URL.canParse(location, url.href)) return response;
      url = new URL(location, url);
      if (first.protocol === "https:" && url.protocol === "http:")
        throw new HttpError(`${first.host} redirects from HTTPS to plain HTTP`);
    }
    throw new HttpError(`${first.host} redirects more than ${REDIRECTS} times`);
  }

  /** undici's RetryAgent does not fit: after a broken download it gives up unless the server can send a range. */
  private async withRetries(url: URL, request: HttpRequest): Promise<HttpResponse> {
    if (!/^https?:$/.test(url.protocol)) throw new HttpError(`${withoutCredentials(url)} is not an HTTP(S) URL`);
    if (isLinkLocal(url.hostname)) throw new HttpError(`${url.host} is a link-local address, which is never fetched`);
    for (let attempt = 1; ; attempt++) {
      const isLast = attempt === ATTEMPTS;
      const response = await this.queue(() => this.attempt(url, request, isLast));
      const seconds = Math.max(0.2 * attempt ** 2, retryAfterSeconds(response?.header("retry-after")));
      if (response && (isLast || !TRANSIENT_STATUSES.has(response.status) || seconds > MOST_SECONDS_WAITED))
        return response;
      await sleep(seconds * 1000);
    }
  }

  /** Undefined means: try again. */
  private async attempt(url: URL, request: HttpRequest, isLast: boolean): Promise<HttpResponse | undefined> {
    const known = this.deadOrigins.get(url.origin);
    if (known) throw known;
    try {
      return await send(url, request);
    } catch (error) {
      if (error instanceof HttpError) throw error;
      const { code, name } = error as NodeJS.ErrnoException;
      const match = NETWORK_ERRORS.find(({ codes }) => codes.test(`${code} ${name}`));
      if (match?.transient && !isLast) return undefined;
      const cause = match?.cause ?? errorMessage(error);
      const failure = new HttpError(`${url.host} cannot be reached: ${cause}`, match?.wholeHost);
      if (failure.isHostDown) this.deadOrigins.set(url.origin, failure);
      throw failure;
    }
  }
}

/** The header holds a number of seconds or a date. */
function retryAfterSeconds(header = ""): number {
  return /^\d+$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000 || 0;
}

function authorizationIn({ username, password }: URL): string | undefined {
  return username || password ? basicAuthorization(percentDecode(username), percentDecode(password)) : undefined;
}

async function send(url: URL, request: HttpRequest): Promise<HttpResponse> {
  const { authorization, form, maxBytes = LIMITS.downloadBytes } = request;
  const agent = await agentFor(url, request.tls);
  const { statusCode, headers, body } = await agent.request({
    origin: url.origin,
    path: url.pathname + url.search,
    method: form ? "POST" : request.head ? "HEAD" : "GET",
    body: form?.toString(),
    headers: {
      "user-agent": "preflux",
      ...request.headers,
      ...(authorization && { authorization }),
      ...(form && { "content-type": "application/x-www-form-urlencoded" }),
    },
    headersTimeout: stallSeconds() * 1000,
    bodyTimeout: stallSeconds() * 1000,
    signal: AbortSignal.timeout(DOWNLOAD_SECONDS * 1000),
  });
  const header = (name: string): string | undefined => [headers[name] ?? []].flat().join(", ") || undefined;
  const chunks: Buffer[] = [];
  let size = 0;
  if (statusCode >= 300) await body.dump();
  else {
    for await (const chunk of body as AsyncIterable<Buffer>) {
      size += chunk.length;
      if (Math.max(size, Number(header("content-length") ?? 0)) > maxBytes)
        throw new HttpError(`${url.host} sent more than the limit of ${formatBytes(maxBytes)}`);
      chunks.push(chunk);
    }
  }
  return { status: statusCode, url, header, body: Buffer.concat(chunks) };
}
