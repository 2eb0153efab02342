import { isNoCommit, NO_COMMIT } from "./refs.js";
import type { Repository } from "./repository.js";

/** One ref of a push. */
export interface PushedRef {
  readonly commit: string;
  readonly remoteRef: string;
  /** Where the ref stands on the remote; all zeros if it is new there. */
  readonly remoteCommit: string;
}

/** Reads the lines that Git gives a pre-push hook. Deletions have nothing to judge. */
export function parsePushedRefs(input: string): PushedRef[] {
  return input.split(/\r?\n/).flatMap((line) => {
    // The local ref comes first and is whatever the user typed, spaces included.
    const [commit, remoteRef, remoteCommit] = line.split(" ").slice(-3);
    return commit && remoteRef && remoteCommit && !isNoCommit(commit) ? { commit, remoteRef, remoteCommit } : [];
  });
}

/**
 * The commit that the remote's new commits grow from: `NO_COMMIT` if they start at a root, and undefined if the
 * remote has them all already.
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
