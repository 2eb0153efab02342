import { HttpError, type HttpRequest, type HttpResponse } from "../../lib/host/http.js";
import { isLoopback, withoutCredentials } from "../../lib/host/http-address.js";
import { parseJson, stringAt, stringsAt, valueAt } from "../../lib/json.js";
import { DOCKER_HUB, type RegistryLogin, registryHost, registryLogin } from "./credentials.js";
import { bodyOf, contentDigest, DIGEST, Missing, type Session } from "./session.js";

const ADDRESS = /^oci:\/\/((?:[a-z0-9.-]+|\[[0-9a-f:]+\])(?::\d+)?)((?:\/+[a-z0-9][\w.-]*)+)\/*$/i;
const MANIFEST_TYPES = [
  "application/vnd.oci.image.manifest.v1+json",
  "application/vnd.docker.distribution.manifest.v2+json",
  "application/vnd.oci.image.index.v1+json",
  "application/vnd.docker.distribution.manifest.list.v2+json",
];
const MANIFEST_REQUEST = { headers: { accept: MANIFEST_TYPES.join(", ") }, maxBytes: 4 * 1024 * 1024 };
const MAX_TAG_PAGES = 200;

/** One repository in an OCI registry, spoken to over the distribution API. Nothing here is cached across runs. */
export class RegistryRepository {
  /** `oci://host/path` */
  readonly url: string;
  readonly session: Session;
  private readonly host: string;
  private readonly path: string;
  private readonly mayBePlain: boolean;
  private challenge = "";
  private authorization: Promise<string | undefined> | undefined;

  /** Shared within a run, and with it the token. */
  static at(session: Session, url: string, insecure = false): RegistryRepository {
    return session.once(["registry", url, insecure], () => new RegistryRepository(session, url, insecure));
  }

  private constructor(session: Session, url: string, insecure: boolean) {
    const [, host, rawPath = ""] = ADDRESS.exec(url) ?? [];
    if (!host || !URL.canParse(`https://${host}`))
      throw new Error(`${withoutCredentials(url)} is not of the form oci://HOST/REPOSITORY`);
    const path = rawPath.split("/").filter(Boolean).join("/");
    this.session = session;
    this.url = `oci://${host}/${path}`;
    this.host = registryHost(host);
    this.path = this.host === DOCKER_HUB && !path.includes("/") ? `library/${path}` : path;
    this.mayBePlain = insecure || isLoopback(new URL(`https://${host}`).hostname);
  }

  async tags(): Promise<string[]> {
    this.session.goOnline(`the list of tags of ${this.url}`);
    let tags: string[] = [];
    let next: string | undefined = "tags/list?n=1000";
    for (let page = 0; next; page++) {
      if (page === MAX_TAG_PAGES) throw new Error(`${this.url} has more than ${MAX_TAG_PAGES} pages of tags`);
      const response: HttpResponse = await this.get(next);
      const listing = parseJson(bodyOf(response, this.url));
      if (valueAt(listing, "tags") === undefined) throw new Error(`${this.url} did not answer with a list of tags`);
      tags = tags.concat(stringsAt(listing, "tags"));
      const link = /<([^>]+)>\s*;\s*rel="?next/.exec(response.header("link") ?? "")?.[1];
      next = link && new URL(link, response.url).href;
    }
    return tags;
  }

  /** Asks with HEAD, since Docker Hub counts a GET as a pull. Undefined if the answer names no digest. */
  async digestOf(tag: string): Promise<string | undefined> {
    this.session.goOnline(`${this.url}:${tag}`);
    const response = await this.get(`manifests/${tag}`, { ...MANIFEST_REQUEST, head: true });
    // A GET would meet the same rate limit.
    if (response.status === 429) bodyOf(response, this.url);
    const digest = response.header("docker-content-digest") ?? "";
    return response.status === 200 && DIGEST.test(digest) ? digest : undefined;
  }

  /** `reference` is a tag, or a digest, which is then verified. */
  async manifest(reference: string): Promise<Buffer> {
    const isDigest = reference.includes(":");
    const subject = `${this.url}${isDigest ? "@" : ":"}${reference}`;
    this.session.goOnline(subject);
    const response = await this.get(`manifests/${reference}`, MANIFEST_REQUEST);
    if (response.status === 404 && (await this.isReadable()))
      throw new Missing(`${this.url} has no ${isDigest ? "digest" : "tag"} ${reference}`);
    const manifest = bodyOf(response, this.url);
    if (valueAt(parseJson(manifest), "schemaVersion") !== 2) throw new Error(`${subject} is not an OCI manifest`);
    const claimed = isDigest ? reference : response.header("docker-content-digest");
    return claimed ? verified(manifest, claimed, subject) : manifest;
  }

  async blob(digest: string): Promise<Buffer> {
    const subject = `the content of ${this.url}`;
    this.session.goOnline(subject);
    return verified(bodyOf(await this.get(`blobs/${digest}`), subject), digest, subject);
  }

  /** Registries also answer 404 for a private repository. If this one lists a tag, its 404s are real. */
  private async isReadable(): Promise<boolean> {
    return stringsAt(parseJson((await this.get("tags/list?n=1")).body), "tags").length > 0;
  }

  private async get(path: string, request: HttpRequest = {}): Promise<HttpResponse> {
    const origin = await this.session.once(["origin", this.host, this.mayBePlain], () => this.findOrigin());
    const url = new URL(path, new URL(`/v2/${this.path}/`, origin));
    if (url.origin !== origin.origin) return this.session.http.request(url, request);
    const ask = (authorization: string | undefined): Promise<HttpResponse> =>
      this.session.http.request(url, { ...request, authorization });
    // A challenge from wherever a redirect led is not the registry's, and is not answered.
    const isRefused = ({ status, url: last }: HttpResponse): boolean =>
      (status === 401 || status === 403) && last.origin === origin.origin;
    const login = (): Promise<RegistryLogin | undefined> =>
      this.session.once(["registry login", origin.href], () => registryLogin(origin));

    const tried = this.authorization;
    let sent = await tried;
    let response = await ask(sent);
    if (isRefused(response) && response.status === 401) {
      this.challenge = response.header("www-authenticate") ?? "";
      if (this.authorization === tried) this.authorization = login().then((saved) => this.answer(origin, saved));
      sent = await this.authorization;
      if (sent) response = await ask(sent);
    }
    if (!isRefused(response) || !sent || !(await login())) return response;

    // A login that has expired, or that is for other repositories, must not hide a public one.
    const anonymous = await this.answer(origin);
    const retried = await ask(anonymous);
    if (isRefused(retried)) return response;
    this.authorization = Promise.resolve(anonymous);
    return retried;
  }

  private async findOrigin(): Promise<URL> {
    const secure = new URL(`https://${this.host}`);
    if (!this.mayBePlain) return secure;
    try {
      await this.session.http.request(new URL("/v2/", secure));
      return secure;
    } catch (error) {
      // With an explicit port, plain HTTP would connect to the same unreachable address.
      if (error instanceof HttpError && error.isHostDown && secure.port) throw error;
      return new URL(`http://${this.host}`);
    }
  }

  /** The Authorization header that meets the registry's last challenge. */
  private async answer(origin: URL, login?: RegistryLogin): Promise<string | undefined> {
    const { challenge } = this;
    const parameter = (name: string): string | undefined =>
      new RegExp(`\\b${name}=(?:"([^"]*)"|([^,\\s]*))`, "i").exec(challenge)?.slice(1).join("");
    const realm = parameter("realm") ?? "";
    if (!/^bearer\s/i.test(challenge) || !URL.canParse(realm))
      return login && "authorization" in login ? login.authorization : undefined;
    const url = new URL(realm);
    const query = { service: parameter("service") ?? "", scope: `repository:${this.path}:pull` };
    const isSafe = url.protocol === "https:" || (origin.protocol === "http:" && url.hostname === origin.hostname);
    return (login && isSafe && (await this.token(url, query, login))) || this.token(url, query);
  }

  private async token(realm: URL, query: Record<string, string>, login?: RegistryLogin): Promise<string | undefined> {
    const url = new URL(realm);
    let request: HttpRequest;
    if (login && "refreshToken" in login) {
      const grant = { grant_type: "refresh_token", refresh_token: login.refreshToken, client_id: "preflux" };
      request = { form: new URLSearchParams({ ...query, ...grant }) };
    } else {
      for (const [name, value] of Object.entries(query)) url.searchParams.set(name, value);
      request = { authorization: login?.authorization };
    }
    const answer = parseJson((await this.session.http.request(url, request)).body);
    const token = stringAt(answer, "token") || stringAt(answer, "access_token");
    return token && `Bearer ${token}`;
  }
}

function verified(bytes: Buffer, digest: string, subject: string): Buffer {
  if (contentDigest(bytes, digest) !== digest) throw new Error(`${subject} does not match its digest`);
  return bytes;
}
