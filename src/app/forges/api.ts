// The JSON client for all forges. Their APIs differ in paths and fields, but page and fail in the same way.
import type { Octokit } from "@octokit/rest";
import { proxyAwareFetch } from "../../lib/host/http.js";
import { type Json, type JsonObject, stringAt, valueAt } from "../../lib/json.js";
import type { Comment } from "./forge.js";

const REQUEST_SECONDS = 30;
const PAGE_SIZE = 100;
const MOST_PAGES = 500;

type Method = "GET" | "POST" | "PUT" | "PATCH";

export class Api {
  private constructor(private readonly octokit: Octokit) {}

  static async connect(baseUrl: string, authorization: Readonly<Record<string, string>>): Promise<Api> {
    const { Octokit } = await import("@octokit/rest");
    const fetch = (url: string, init: RequestInit): Promise<Response> =>
      proxyAwareFetch(url, {
        ...init,
        headers: { ...(init.headers as Record<string, string>), accept: "application/json", ...authorization },
        // A redirect could take the token to another host, or turn a POST into a GET that looks like a success.
        redirect: "manual",
        signal: AbortSignal.timeout(REQUEST_SECONDS * 1000),
      });
    // Octokit would log every failed request, also those that are expected.
    const silent = (): void => undefined;
    const log = { debug: silent, info: silent, warn: silent, error: silent };
    return new Api(
      new Octokit({ baseUrl: baseUrl.replace(/\/+$/, ""), userAgent: "preflux", request: { fetch }, log }),
    );
  }

  async request(method: Method, url: string, fields: JsonObject = {}): Promise<Json> {
    return (await this.send(method, url, fields)).data;
  }

  /** Reads every page of a list of comments. `author` is the path of the author's name in each. */
  async listComments(url: string, author: readonly string[], query: JsonObject = {}): Promise<Comment[]> {
    const items: Json[] = [];
    for (let page = 1; page <= MOST_PAGES; page++) {
      const { data, hasNext } = await this.send("GET", url, { ...query, per_page: PAGE_SIZE, page });
      if (!Array.isArray(data)) throw new Error(`the answer to ${url} is not a list of comments`);
      items.push(...data);
      if (!hasNext) break;
    }
    return items.map((item) => ({
      id: Number(valueAt(item, "id")),
      body: stringAt(item, "body") ?? "",
      author: stringAt(item, ...author) ?? "",
    }));
  }

  private async send(method: Method, url: string, fields: JsonObject): Promise<{ data: Json; hasNext: boolean }> {
    const { status, headers, data } = await this.octokit.request<Json>({ ...fields, method, url });
    if (status >= 300) throw Object.assign(new Error(`it redirects to ${headers.location}`), { status });
    // The next page is asked for by number, since a server behind a proxy may link to an address that only it knows.
    return { data, hasNext: Boolean(headers["x-next-page"]) || /rel="next"/.test(headers.link ?? "") };
  }
}
