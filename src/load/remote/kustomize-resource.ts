import { Tree } from "../../lib/git/tree.js";
import { withoutCredentials } from "../../lib/host/http-address.js";
import { formatBytes, LIMITS } from "../../lib/limits.js";
import { baseName } from "../../lib/paths.js";
import { fetchRevision } from "./git.js";
import { parseRemoteBase, type RemoteBase } from "./kustomize-url.js";
import type { FetchedResource } from "./remote.js";
import { bodyOf, Missing, type Session } from "./session.js";

const FILE_ENDING = /\.(ya?ml|json)$/i;
const REPOSITORY_URL = /\/\/|\/_git\/|\.git(\/|$)/;

/** Like kustomize, treats an HTTP(S) URL as a file if it serves one, and anything else as a directory in Git. */
export async function fetchResource(session: Session, entry: string): Promise<FetchedResource> {
  const base = parseRemoteBase(entry);
  const url = /^https?:\/\//i.test(entry) && URL.canParse(entry) ? new URL(entry) : undefined;
  if (url && (!base || FILE_ENDING.test(url.pathname) || !REPOSITORY_URL.test(url.pathname))) {
    const content = await fetchFile(session, url, base !== undefined && !FILE_ENDING.test(url.pathname));
    // A generator uses the file name as a key, so keep the name if it is safe to write to disk.
    const name = baseName(url.pathname);
    const path = /^\w[\w.-]{0,200}$/.test(name) ? name : "resource.yaml";
    if (content) return { files: Tree.fromContents([[path, content]]), path };
  }
  if (!base) throw new Error(`${withoutCredentials(entry)} is not an HTTP(S) or SSH address that preflux can fetch`);
  return fetchBase(session, base);
}

/** Undefined if the URL serves no file and may be a repository. */
async function fetchFile(session: Session, url: URL, mayBeRepository: boolean): Promise<Buffer | undefined> {
  const key = ["file", url.href];
  if (session.host.offline) {
    const kept = session.kept(key);
    if (kept || mayBeRepository) return kept;
  }
  session.goOnline(url);
  const response = await session.http.request(url);
  // A forge answers with a page for a repository, and with its sign-in page for a private file.
  const isPage = /^\s*<(!doctype html|html)/i.test(response.body.toString("utf8", 0, 1024));
  const isUnwantedPage = isPage && !/\.html?$/i.test(url.pathname);
  if (mayBeRepository && (response.status !== 200 || isUnwantedPage)) return undefined;
  const content = bodyOf(response, url);
  if (isUnwantedPage) throw new Error(`${withoutCredentials(url)} gave a web page, perhaps to sign in, and not a file`);
  if (content.length > LIMITS.fileBytes)
    throw new Error(`${withoutCredentials(url)} is larger than the limit of ${formatBytes(LIMITS.fileBytes)}`);
  session.keep(key, content);
  return content;
}

async function fetchBase(session: Session, { repository, path, ref }: RemoteBase): Promise<FetchedResource> {
  const { files } = await fetchRevision(session, repository, ref);
  if (files.isDirectory(path)) return { files, path };
  const subject = `${withoutCredentials(repository)} at ${ref || "HEAD"}`;
  const [link, file] = files.linkAt(path) ?? [];
  if (file) throw new Error(`${link} in ${subject} is a ${file.type}, which preflux does not follow`);
  throw new Missing(`${subject} has no directory ${path}`);
}
