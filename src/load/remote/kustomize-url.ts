import { resolveInside } from "../../lib/paths.js";

/** A directory in a Git repository, as a kustomization file names it. */
export interface RemoteBase {
  readonly repository: string;
  readonly path: string;
  /** A branch, tag or commit; empty for the repository's HEAD. */
  readonly ref: string;
}

const REMOTE = /^(git::|gh:|[a-z][a-z0-9+.-]+:\/\/|(https?|file):|[a-z][a-z0-9-]*@|github\.com[:/])/i;
const ADDRESS = /^(?:git::)?((?:ssh|https?):\/\/|)([a-z][a-z0-9-]*@|)(.*)$/is;

/** Whether kustomize might fetch this entry instead of reading it from disk. Errs towards true. */
export function isRemoteResource(entry: string): boolean {
  return REMOTE.test(entry.trimStart());
}

/** Splits an entry where kustomize would. Undefined if it names no repository on another machine. */
export function parseRemoteBase(entry: string): RemoteBase | undefined {
  const [address = "", ...query] = entry.split("?");
  const [, anyCaseScheme = "", user = "", rest = ""] = ADDRESS.exec(address) ?? [];
  const scheme = anyCaseScheme.toLowerCase();
  const isGitHub = /^github\.com[:/]/i.test(rest);
  if (!scheme && !user && !isGitHub) return undefined;
  const hostEnd = rest.search(scheme ? /\// : /[:/]/) + 1;
  const split = hostEnd > 1 ? splitRepositoryPath(rest.slice(hostEnd)) : undefined;
  const path = split && resolveInside("", split.path.replace(/^\/+/, ""));
  if (!split?.repository || path === undefined) return undefined;
  let host = `${scheme}${user}${rest.slice(0, hostEnd)}`;
  if (isGitHub) host = scheme === "ssh://" || user ? `${user}github.com:` : "https://github.com/";
  const parameters = new URLSearchParams(query.join("?"));
  return { repository: host + split.repository, path, ref: parameters.get("ref") || parameters.get("version") || "" };
}

/** In order of precedence: Azure's `_git/NAME`, `//`, `.git`, and else the first two segments. */
function splitRepositoryPath(text: string): { repository: string; path: string } | undefined {
  for (const form of [/^(.*?_git\/[^/]*)(.*)$/, /^(.*?)\/\/(.*)$/, /^(.*?\.git)(.*)$/, /^([^/]*\/[^/]*)(.*)$/]) {
    const [, repository, path = ""] = form.exec(text) ?? [];
    if (repository !== undefined) return { repository, path };
  }
  return undefined;
}
