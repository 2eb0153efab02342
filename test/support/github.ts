// A stand-in for the parts of GitHub's API that the Action uses, written from its documentation, on loopback.
import { startLoopback } from "./loopback.js";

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

const JSON_TYPE = { "content-type": "application/json" };
const NOT_FOUND = { status: 404, body: { message: "Not Found" } };
const REFUSED = { status: 403, body: { message: "Resource not accessible by integration" } };

/** Serves the repository `team/fleet` under the paths of GitHub Enterprise Server. */
export async function startGitHub() {
  const comments: { id: number; body: string; user: { login: string } }[] = [];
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

  const server = await startLoopback((request, body) => {
    const { method = "", headers } = request;
    const url = new URL(request.url ?? "", `http://${headers.host}`);
    const token = headers.authorization?.split(" ")[1] ?? "";
    const sent = JSON.parse(body.toString() || "{}");
    const result = answer(method, () => act(method, url, token, sent));
    return { ...result, headers: { ...JSON_TYPE, ...result.headers }, body: JSON.stringify(result.body) };
  });

  /** Refuses every request for that long. */
  function exhaustRateLimit(seconds: number) {
    limitedUntil = Math.ceil(Date.now() / 1000) + seconds;
  }

  return { origin: server.url, requests: server.requests, comments, faults, addComment, exhaustRateLimit };
}

export type GitHub = Awaited<ReturnType<typeof startGitHub>>;

/** An HTTP proxy that sends every request to `origin`, whichever host it names. */
export function startProxy(origin: string) {
  return startLoopback(async ({ method, url = "", headers }, body) => {
    const { pathname, search } = new URL(url);
    const onward = {
      method,
      headers: { authorization: headers.authorization ?? "" },
      body: body.length > 0 ? body : null,
    };
    const answer = await fetch(origin + pathname + search, onward);
    return { status: answer.status, headers: JSON_TYPE, body: await answer.text() };
  });
}
