import { gunzipSync } from "node:zlib";
import { DEFAULT_INDEX_BYTES } from "../../flux/versions/size-limits.js";
import { errorMessage } from "../../lib/errors.js";
import { unpackChart, unpackFrom } from "../../lib/files/archive.js";
import type { HttpResponse } from "../../lib/host/http.js";
import { withoutCredentials } from "../../lib/host/http-address.js";
import { LIMITS } from "../../lib/limits.js";
import { highestMatch, isExactVersion, isValidRange } from "../../lib/semver.js";
import { type IndexEntry, type ListedVersion, listVersions, pickEntry } from "./chart-index.js";
import { chartRepositoryLogin } from "./credentials.js";
import type { FetchedChart, RemoteChartRequest } from "./remote.js";
import { bodyOf, contentDigest, DIGEST, Missing, NotCached, type Session } from "./session.js";

/** A chart from a repository that has an index.yaml. */
export async function fetchIndexedChart(session: Session, request: RemoteChartRequest): Promise<FetchedChart> {
  const { name, version } = request;
  const url = request.url.replace(/\/+$/, "");
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new Error(`${withoutCredentials(url)} is not an http://, https:// or oci:// URL`);
  // An archive without a digest is known by where and when it was published.
  const archiveKey = (entry: IndexEntry): unknown[] => (digestIn(entry) ? [digestIn(entry)] : [url, name, entry]);
  const { entry, indexBytes } = await session.resolution(
    ["index entry", url, name, version],
    () => findEntry(session, url, name, version),
    (kept) =>
      (isExactVersion(version) || kept.entry.version === version) &&
      session.kept(archiveKey(kept.entry)) !== undefined &&
      // An index that Flux may refuse is measured again, since it may have been pruned.
      kept.indexBytes <= DEFAULT_INDEX_BYTES,
  );
  const subject = `chart ${name} ${entry.version} of ${withoutCredentials(url)}`;
  const chart = await session.once(["chart files", url, name, entry], async () => {
    const archive = await session.content(archiveKey(entry), async () => {
      const bytes = await download(session, url, entry, subject);
      // Without a digest, unpack before caching, in case the server sent a sign-in page.
      if (!digestIn(entry)) await unpackFrom(subject, unpackChart(bytes));
      return bytes;
    });
    return { files: await unpackFrom(subject, unpackChart(archive)), archiveBytes: archive.length };
  });
  return { version: entry.version, indexBytes, ...chart };
}

async function findEntry(
  session: Session,
  url: string,
  name: string,
  range: string,
): Promise<{ entry: IndexEntry; indexBytes: number }> {
  const shown = withoutCredentials(url);
  const index = await session.once(["index", url], () => fetchIndex(session, url));
  let versions: ListedVersion[];
  let entry: IndexEntry | undefined;
  try {
    versions = session.once(["versions", url, name], () => listVersions(index, name));
    entry = pickEntry(versions, range);
  } catch (error) {
    throw new Error(`the index.yaml of ${shown} cannot be read: ${errorMessage(error)}`);
  }
  if (entry) return { entry, indexBytes: index.length };
  if (versions.length === 0) throw new Missing(`${shown} has no chart named ${name}`);
  if (range !== "" && !isValidRange(range)) throw new Missing(`${range} is neither a version nor a range`);
  const listed = versions.map(({ version }) => version);
  const newest = highestMatch(listed, "*");
  const hint = newest ? `; its newest is ${newest}` : "";
  throw new Missing(`${shown} has no version of ${name} that matches ${range || "*"}${hint}`);
}

async function fetchIndex(session: Session, repository: string): Promise<Buffer> {
  const url = resolveAgainst(repository, "index.yaml");
  // The ETag and the text share an entry, so that neither outlives the other.
  const kept = session.kept(["index", repository]);
  const etag = kept?.toString("latin1", 0, kept.indexOf("\n"));
  const keptIndex = kept?.subarray(kept.indexOf("\n") + 1);
  if (keptIndex && session.host.offline) return keptIndex;
  const headers = { "accept-encoding": "gzip", ...(etag && { "if-none-match": etag }) };
  const response = await get(session, repository, url, headers);
  if (keptIndex && response.status === 304) return keptIndex;
  const body = bodyOf(response, url);
  const isCompressed = response.header("content-encoding") === "gzip";
  const index = isCompressed ? gunzipSync(body, { maxOutputLength: LIMITS.downloadBytes }) : body;
  const heading = Buffer.from(`${response.header("etag") ?? ""}\n`, "latin1");
  session.keep(["index", repository], Buffer.concat([heading, index]));
  return index;
}

async function download(session: Session, repository: string, entry: IndexEntry, subject: string): Promise<Buffer> {
  if (session.host.offline) throw new NotCached(subject);
  if (!entry.url) throw new Missing(`the index gives no URL for ${subject}`);
  if (entry.url.startsWith("oci://")) {
    const registry = withoutCredentials(entry.url.slice(0, entry.url.lastIndexOf("/")));
    throw new Missing(
      `the index puts ${subject} in an OCI registry, and Flux cannot pull it through an HTTP repository`,
      `use a HelmRepository with type: oci and url: ${registry}`,
    );
  }
  const url = resolveAgainst(repository, entry.url);
  const archive = bodyOf(await get(session, repository, url), url);
  const digest = digestIn(entry);
  if (digest && contentDigest(archive, digest) !== digest)
    throw new Error(`${subject} does not match the digest in the index`);
  return archive;
}

/** The repository's credentials go to its own origin alone, wherever its index points. */
function get(session: Session, repository: string, url: URL, headers?: Record<string, string>): Promise<HttpResponse> {
  session.goOnline(url);
  const isOwn = url.origin === new URL(repository).origin;
  const login = isOwn ? session.once(["login", repository], () => chartRepositoryLogin(repository)) : {};
  return session.http.request(url, { ...login, headers });
}

/** As in Helm, a relative URL starts below the repository's and inherits its query, which may be a token. */
function resolveAgainst(repository: string, reference: string): URL {
  if (URL.canParse(reference)) return new URL(reference);
  const base = new URL(repository);
  base.pathname = base.pathname.replace(/\/*$/, "/");
  const url = new URL(reference, base);
  if (url.origin === base.origin) url.search = base.search;
  return url;
}

function digestIn({ digest = "" }: IndexEntry): string | undefined {
  const named = (digest.includes(":") ? digest : `sha256:${digest}`).toLowerCase();
  return DIGEST.test(named) ? named : undefined;
}
