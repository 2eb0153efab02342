// A stand-in for the parts of GitHub's API that the Action uses, written from its documentation, on loopback.
import http from "node:http";
import type { AddressInfo } from "node:net";
import { text } from "node:stream/consumers";

export const PULL_NUMBER = 7;
export const WORKFLOW_BOT = "github-actions[bot]";
const MOST_CHARACTERS = 65_536;

export const TOKENS = {
  workflow: "workflow-token",
  fork: "fork-token",
  app: "app-token",
  personal: "personal-token",
} as const;
const LOGINS = {
  [TOKENS.workflow]: WORKFLOW_BOT,
  [TOKENS.fork]: WORKFLOW_BOT,
  [TOKENS.app]: "deploy-app[bot]",
  [TOKENS.personal]: "maintainer",
};

interface Answer {
  status: number;
  body: unknown;
  headers?: Record<string, string>;
}

/** Answers the next request with that method instead of the API, or after it when `afterActing` is set. */
interface Fault extends Answer {
  method: string;
  afterActing?: boolean;
}

const NOT_FOUND = { status: 404, body: { message: "Not Found" } };
const REFUSED = { status: 403, body: { message: "Resource not accessible by integration" } };

async function listen(handler: http.RequestListener) {
  const server = http.createServer(handler);
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  const close = () => {
    server.closeAllConnections();
    server.close();
  };
  return { origin: `http://127.0.0.1:${(server.address() as AddressInfo).port}`, close };
}

/** Serves the repository `team/fleet` under the paths of GitHub Enterprise Server. */
export async function startGitHub() {
  const comments: { id: number; body: string; user: { login: string } }[] = [];
  const requests: string[] = [];
  const faults: Fault[] = [];
  let [nextId, limitedUntil] = [1, 0];

  function addComment(login: string, body: string) {
    const comment = { id: nextId++, body, user: { login } };
    comments.push(comment);
    return comment;
  }

  function page(url: URL): Answer {
    const size = Math.min(100, Number(url.searchParams.get("per_page") ?? 30));
    const number = Number(url.searchParams.get("page") ?? 1);
    url.searchParams.set("page", String(number + 1));
    const headers = number * size < comments.length ? { link: `<${url}>; rel="next"` } : undefined;
    return { status: 200, body: comments.slice((number - 1) * size, number * size), headers };
  }

  function act(method: string, url: URL, token: string, sent: { body?: string }): Answer {
    const login = LOGINS[token];
    if (!login) return { status: 401, body: { message: "Bad credentials" } };
    const route = `${method} ${url.pathname.replace("/api/v3/repos/team/fleet/issues", "")}`;
    if (route === "GET /api/v3/user") return login.endsWith("[bot]") ? REFUSED : { status: 200, body: { login } };
    if (route === "POST /api/graphql") return { status: 200, body: { data: { viewer: { login } } } };
    if (route === `GET /${PULL_NUMBER}/comments`) return page(url);
    if (token === TOKENS.fork) return REFUSED;
    if ((sent.body ?? "").length > MOST_CHARACTERS)
      return { status: 422, body: { message: `Body is too long (maximum is ${MOST_CHARACTERS} characters)` } };
    if (route === `POST /${PULL_NUMBER}/comments`) return { status: 201, body: addComment(login, sent.body ?? "") };
    const comment = comments.find(({ id }) => route === `PATCH /comments/${id}`);
    return comment ? { status: 200, body: Object.assign(comment, { body: sent.body }) } : NOT_FOUND;
  }

  function answer(method: string, perform: () => Answer): Answer {
    if (Date.now() < limitedUntil * 1000) {
      const headers = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": String(limitedUntil) };
      return { status: 403, body: { message: "API rate limit exceeded" }, headers };
    }
    const fault = faults[0]?.method === method ? faults.shift() : undefined;
    if (fault?.afterActing) perform();
    return fault ?? perform();
  }

  const server = await listen(async (request, response) => {
    const { method = "", headers } = request;
    const url = new URL(request.url ?? "", `http://${headers.host}`);
    const token = headers.authorization?.split(" ")[1] ?? "";
    const sent = JSON.parse((await text(request)) || "{}");
    const result = answer(method, () => act(method, url, token, sent));
    requests.push(`${method} ${url.pathname} ${result.status}`);
    response.writeHead(result.status, { "content-type": "application/json", ...result.headers });
    response.end(JSON.stringify(result.body));
  });

  /** Refuses every request for that long. */
  function exhaustRateLimit(seconds: number) {
    limitedUntil = Math.ceil(Date.now() / 1000) + seconds;
  }

  return { ...server, comments, requests, faults, addComment, exhaustRateLimit };
}

export type GitHub = Awaited<ReturnType<typeof startGitHub>>;

/** An HTTP proxy that sends every request to `origin`, whichever host it names. */
export async function startProxy(origin: string) {
  const hosts: string[] = [];
  const server = await listen((request, response) => {
    const { host, pathname, search } = new URL(request.url ?? "");
    hosts.push(host);
    const onward = { method: request.method, headers: { ...request.headers, host } };
    const forwarded = http.request(origin + pathname + search, onward, (answer) => {
      answer.pipe(response.writeHead(answer.statusCode ?? 502, answer.headers));
    });
    request.pipe(forwarded);
  });
  return { ...server, hosts };
}
