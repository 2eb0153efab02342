import { withoutCredentials } from "../../lib/host/http-address.js";
import { highestInRange, isValidRange } from "../../lib/semver.js";
import { downloadCommit, listRefs } from "./git-server.js";
import { parseGitUrl } from "./git-url.js";
import { unpackCommit } from "./packed-commit.js";
import type { FetchedCommit, GitRef, GitRequest } from "./remote.js";
import { Missing, type Session } from "./session.js";

interface ResolvedRef {
  readonly commit: string;
  readonly refName?: string;
}

const COMMIT = /^([0-9a-f]{40}|[0-9a-f]{64})$/i;
const TAGS = "refs/tags/";
const HEADS = "refs/heads/";

/** A GitRepository's files. */
export async function fetchGitSource(session: Session, { url, ref }: GitRequest): Promise<FetchedCommit> {
  parseGitUrl(url);
  return readCommit(session, url, await resolveFluxRef(session, url, ref));
}

/** The files at a ref as `git fetch` would understand it, which is how kustomize names one. */
export async function fetchRevision(session: Session, url: string, ref: string): Promise<FetchedCommit> {
  parseGitUrl(url);
  if (COMMIT.test(ref)) return readCommit(session, url, { commit: ref.toLowerCase() });
  const isFull = ref === "" || ref === "HEAD" || ref.startsWith("refs/");
  const names = isFull ? [ref || "HEAD"] : [TAGS + ref, HEADS + ref, `refs/${ref}`];
  return readCommit(session, url, await resolveNames(session, url, names, `ref ${ref || "HEAD"}`));
}

/**
 * Flux uses the first of commit, name, tag, semver and branch that is set (fluxcd/pkg kustomize/v1.39.0, git/gogit).
 */
async function resolveFluxRef(session: Session, url: string, ref: GitRef): Promise<ResolvedRef> {
  if (ref.commit && !COMMIT.test(ref.commit)) throw new Missing(`${ref.commit} is not a full commit hash`);
  if (ref.commit) return { commit: ref.commit.toLowerCase() };
  if (ref.name) return resolveNames(session, url, [ref.name.replace(/\^\{\}$/, "")], `ref ${ref.name}`);
  if (ref.tag) return resolveNames(session, url, [TAGS + ref.tag], `tag ${ref.tag}`);
  if (ref.semver) return resolveRange(session, url, ref.semver);
  const branch = ref.branch || "master";
  return resolveNames(session, url, [HEADS + branch], `branch ${branch}`);
}

function resolveNames(session: Session, url: string, names: readonly string[], subject: string): Promise<ResolvedRef> {
  return session.resolution(["git ref", url, names], async () => {
    for (const refName of names) {
      if (!/^(HEAD|refs\/[^\s\p{Cc}:*?[\\^~]+)$/u.test(refName)) continue;
      const isNamed = refName.startsWith(TAGS) || refName.startsWith(HEADS);
      const commit = (await refsOf(session, url, isNamed ? "named" : refName))[refName];
      if (commit) return { commit, refName };
    }
    throw new Missing(`${withoutCredentials(url)} has no ${subject}`);
  });
}

function resolveRange(session: Session, url: string, range: string): Promise<ResolvedRef> {
  return session.resolution(["git range", url, range], async () => {
    if (!isValidRange(range)) throw new Missing(`${range} is neither a version nor a range`);
    const refs = await refsOf(session, url, "named");
    const tags = Object.keys(refs).flatMap((name) => (name.startsWith(TAGS) ? [name.slice(TAGS.length)] : []));
    const refName = TAGS + (highestInRange(tags, range).at(-1) ?? "");
    const commit = refs[refName];
    if (!commit) throw new Missing(`${withoutCredentials(url)} has no tag that matches ${range}`);
    return { commit, refName };
  });
}

function refsOf(session: Session, url: string, selection: string): Promise<Record<string, string>> {
  return session.resolution(["git refs", url, selection], () => listRefs(session, url, selection));
}

function readCommit(session: Session, url: string, { commit, refName }: ResolvedRef): Promise<FetchedCommit> {
  const key = ["git commit", url, commit];
  return session.once(key, async () => {
    const packed = await session.content(key, () => downloadCommit(session, url, commit, refName));
    return { commit, files: unpackCommit(packed) };
  });
}
