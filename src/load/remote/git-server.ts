import { lookup } from "node:dns/promises";
import pLimit, { type LimitFunction } from "p-limit";
import { isLinkLocal, withoutCredentials } from "../../lib/host/http-address.js";
import { type RunResult, run } from "../../lib/host/process.js";
import { findOnPath } from "../../lib/host/programs.js";
import { withScratch } from "../../lib/host/scratch.js";
import { runNetworkGit } from "./git-process.js";
import { parseGitUrl } from "./git-url.js";
import { type LocalGit, packCommit } from "./packed-commit.js";
import { Missing, type Session } from "./session.js";

const ATTEMPTS = 2;
const BROKE_OFF = "the connection broke off";

/** Git's errors may quote a URL with a password, so preflux reports its own text instead. The first match wins. */
const GIT_ERRORS: readonly { pattern: RegExp; cause: string; wholeHost?: true }[] = [
  { pattern: /timed out|too slow/i, cause: "it timed out", wholeHost: true },
  { pattern: /could not resolve/i, cause: "its name does not resolve", wholeHost: true },
  {
    pattern: /connection refused|(failed|couldn't) (to )?connect|unreachable/i,
    cause: "the connection was refused",
    wholeHost: true,
  },
  { pattern: /host key/i, cause: "its SSH host key is not known", wholeHost: true },
  {
    pattern: /could not read (username|password)|authentication|denied|error: 40[13]/i,
    cause: "it needs credentials that this machine does not have",
  },
  { pattern: /not found|does not appear to be|error: 404/i, cause: "it is private or does not exist" },
  { pattern: /certificate/i, cause: "its TLS certificate is not trusted" },
  {
    pattern: /early EOF|disconnect|hung up|reset|RPC failed|empty reply|transfer closed|error: (429|5\d\d)/i,
    cause: BROKE_OFF,
  },
];

/** The commit of each ref that `selection` picks: `named` for the branches and tags, or else one full name. */
export function listRefs(session: Session, url: string, selection: string): Promise<Record<string, string>> {
  session.goOnline(url);
  const [options, patterns] = selection === "named" ? [["--heads", "--tags"], []] : [[], [selection]];
  return withRepository(session, url, "sha1", async (remote) => {
    const { stdout } = succeeded(url, await remote(["ls-remote", ...options], patterns));
    // An annotated tag is followed by its commit, as `NAME^{}`, which then takes its place.
    const lines = stdout.toString().matchAll(/^([0-9a-f]{40,64})\t(\S+?)(?:\^\{\})?\r?$/gm);
    return Object.fromEntries([...lines].map(([, commit = "", name = ""]) => [name, commit]));
  });
}

/** A commit's files, packed for the cache. `refName` is a ref known to point at it, for servers that need one. */
export function downloadCommit(session: Session, url: string, commit: string, refName?: string): Promise<Buffer> {
  session.goOnline(`${withoutCredentials(url)} at ${refName ?? commit}`);
  return withRepository(session, url, commit.length === 64 ? "sha256" : "sha1", async (remote, local) => {
    const fetch = ["fetch", "--progress", "--no-tags", "--no-recurse-submodules"];
    let result = await remote([...fetch, "--depth=1"], [commit]);
    if (/unadvertised object|not our ref/.test(result.stderr) && refName)
      result = await remote([...fetch, "--depth=1"], [refName]);
    else if (/unadvertised object/.test(result.stderr))
      result = await remote(fetch, ["refs/heads/*:refs/heads/*", "refs/tags/*:refs/tags/*"]);
    if (!/not our ref/.test(result.stderr)) succeeded(url, result);
    if ((await local(["cat-file", "-e", `${commit}^{commit}`])).ok)
      return packCommit(local, commit, withoutCredentials(url));
    if (refName) throw new Error(`${refName} of ${withoutCredentials(url)} moved while it was being read`);
    throw new Missing(`${withoutCredentials(url)} has no commit ${commit}`);
  });
}

/** Runs `git COMMAND -- URL REFS`. */
type RemoteGit = (command: readonly string[], refs: readonly string[]) => Promise<RunResult>;

/**
 * Runs `work` in an empty repository, so that the checked repository's Git config has no effect. Git fetches only from
 * a server that uses the same `hash` algorithm.
 */
function withRepository<Result>(
  session: Session,
  url: string,
  hash: "sha1" | "sha256",
  work: (remote: RemoteGit, local: LocalGit) => Promise<Result>,
): Promise<Result> {
  const [git] = findOnPath("git");
  if (!git) throw new Error(`git is needed to fetch ${withoutCredentials(url)}, and is not on PATH`);
  const queue = session.once<LimitFunction>(["git queue"], () => pLimit(4));
  return queue(() =>
    withScratch(async (directory) => {
      const local: LocalGit = (args, input, maxOutputBytes) =>
        run(git, ["--git-dir=.", ...args], { cwd: directory, env: { GIT_DEFAULT_HASH: hash }, input, maxOutputBytes });
      await local(["init", "--quiet", "--bare", "--template="]);
      const remote: RemoteGit = (command, refs) =>
        runWithRetries(session, url, (address) => runNetworkGit(git, directory, [...command, "--", address, ...refs]));
      return work(remote, local);
    }),
  );
}

/** Runs one git command against a server. Checks the address, follows one redirect and retries a broken connection. */
async function runWithRetries(
  session: Session,
  url: string,
  exchange: (address: string) => Promise<RunResult>,
  mayMove = true,
): Promise<RunResult> {
  const { hostname, server, isHttp } = parseGitUrl(url);
  const addresses = await session.once(["addresses", hostname], () => lookup(hostname, { all: true }).catch(() => []));
  if (isLinkLocal(hostname) || addresses.some(({ address }) => isLinkLocal(address)))
    throw new Error(`${hostname} is a link-local address, which is never fetched`);
  const deadServers = session.once(["dead git servers"], () => new Map<string, RunResult>());
  for (let attempt = 1; ; attempt++) {
    const result = deadServers.get(server) ?? (await exchange(url));
    if (result.ok) return result;
    if (mayMove && isHttp && /returned error: 30\d/.test(result.stderr))
      return runWithRetries(session, await movedTo(session, url), exchange, false);
    const known = knownErrorOf(result);
    if (known?.wholeHost) deadServers.set(server, result);
    if (known?.cause !== BROKE_OFF || attempt === ATTEMPTS) return result;
  }
}

/** Forges redirect for a renamed repository, or to add `.git`. */
async function movedTo(session: Session, url: string): Promise<string> {
  const probe = new URL(`${url.replace(/\/+$/, "")}/info/refs?service=git-upload-pack`);
  const { url: last } = await session.http.request(probe, { headers: { "git-protocol": "version=2" } });
  if (!last.pathname.endsWith("/info/refs")) throw new Error(`${withoutCredentials(url)} redirects to a web page`);
  return last.href.replace(/\/info\/refs(\?.*)?$/, "");
}

function knownErrorOf({ stderr }: RunResult): (typeof GIT_ERRORS)[number] | undefined {
  const words = stderr.replace(/'\w+:\/\/[^']*'/g, "");
  return GIT_ERRORS.find(({ pattern }) => pattern.test(words));
}

function succeeded(url: string, result: RunResult): RunResult {
  if (result.ok) return result;
  const cause = result.interrupted
    ? result.stderr
    : (knownErrorOf(result)?.cause ?? "git failed; try git ls-remote on it");
  throw new Error(`${withoutCredentials(url)} cannot be fetched: ${cause}`);
}
