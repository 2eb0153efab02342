import { PrefluxError } from "../../lib/errors.js";
import { FETCH_OBJECTS } from "../../lib/git/partial-clone.js";
import { branchOf, isNoCommit, NO_COMMIT } from "../../lib/git/refs.js";
import type { Repository } from "../../lib/git/repository.js";

/** One ref of a push. */
export interface PushedRef {
  readonly commit: string;
  readonly remoteRef: string;
  /** The ref's current commit on the remote, or all zeros if the ref is new. */
  readonly remoteCommit: string;
  /** pre-commit gives an older commit in place of one that this clone lacks. */
  readonly mayBeOlder?: boolean;
}

/** Where a push goes. Git gives a hook both, and for a push to a URL the name is that URL too. */
export interface PushDestination {
  readonly name: string | undefined;
  readonly url: string | undefined;
}

/** Parses the lines that Git gives a pre-push hook. Deleted refs are left out. */
export function parsePushedRefs(input: string): PushedRef[] {
  return input.split(/\r?\n/).flatMap((line) => {
    // The local ref comes first and is whatever the user typed, spaces included.
    const [commit, remoteRef, remoteCommit] = line.split(" ").slice(-3);
    return commit && remoteRef && remoteCommit && !isNoCommit(commit) ? { commit, remoteRef, remoteCommit } : [];
  });
}

/**
 * The parent of the first commit that the remote lacks. `NO_COMMIT` if that is a root commit, and undefined if the
 * remote already has every commit.
 */
export async function findStartOfPush(
  repository: Repository,
  commit: string,
  remote: string | undefined,
): Promise<string | undefined> {
  // A push to a URL has no remote-tracking refs of its own.
  const isNamed = remote !== undefined && (await repository.ask(["remote"])).includes(remote);
  const known = isNamed ? `--remotes=${remote}` : "--remotes";
  const unknown = await repository.ask(["rev-list", "--first-parent", "--parents", commit, "--not", known, "--"]);
  const oldest = unknown.at(-1);
  return oldest && (oldest.split(" ")[1] ?? NO_COMMIT);
}

/** The commit that the push replaces, fetched if someone else pushed it. Undefined for a ref that is new there. */
export async function findReplacedCommit(
  repository: Repository,
  { remoteRef, remoteCommit, mayBeOlder }: PushedRef,
  { name = "origin", url = name }: PushDestination,
): Promise<string | undefined> {
  const listed = mayBeOlder ? await repository.ask(["ls-remote", "--", url, remoteRef]) : [];
  const id = listed.find((line) => line.endsWith(`\t${remoteRef}`))?.split("\t")[0] ?? remoteCommit;
  if (isNoCommit(id)) return undefined;
  const known = await repository.commitOf(id);
  if (known) return known;
  await repository.git([...FETCH_OBJECTS, "--refmap=", "--", url, remoteRef]);
  const fetched = await repository.commitOf(id);
  if (fetched) return fetched;
  throw new PrefluxError(
    `${branchOf(remoteRef)} is at ${id.slice(0, 7)} on the remote, which this clone lacks, so preflux cannot compare with it`,
    "Run `git fetch`, and push again.",
  );
}
