import type { Repository } from "./repository.js";

/** What Git gives a hook in place of the commit of a ref that does not exist. */
export const NO_COMMIT = "0".repeat(40);

export function isNoCommit(id: string): boolean {
  return /^0{40,64}$/.test(id);
}

const DEFAULT_NAMES = ["HEAD", "main", "master"];

export interface DefaultRef {
  /** `refs/remotes/origin/main` */
  readonly ref: string;
  /** `main` */
  readonly branch: string;
  readonly commit: string;
}

/** The default branch of `remote`, else of another remote, else the local main or master. */
export async function findDefaultRef(repository: Repository, remote = "origin"): Promise<DefaultRef | undefined> {
  const patterns = DEFAULT_NAMES.flatMap((name) => [`refs/remotes/*/${name}`, `refs/heads/${name}`]);
  const lines = await repository.ask(["for-each-ref", "--format=%(refname) %(objectname) %(symref)", ...patterns]);
  const candidates = lines.flatMap((line) => {
    const [name = "", commit = "", target] = line.split(" ");
    // A pattern also matches what is below it, such as refs/heads/master/fix.
    const preference = DEFAULT_NAMES.indexOf(branchOf(name));
    const remoteRank = name.startsWith(`refs/remotes/${remote}/`) ? 0 : name.startsWith("refs/remotes/") ? 1 : 2;
    return preference < 0 ? [] : { ref: target || name, commit, rank: remoteRank * DEFAULT_NAMES.length + preference };
  });
  const [best] = candidates.sort((a, b) => a.rank - b.rank);
  return best && { ref: best.ref, branch: branchOf(best.ref), commit: best.commit };
}

export function branchOf(ref: string): string {
  return ref.replace(/^refs\/(heads|remotes\/[^/]+)\//, "");
}

/** The checked-out branch and its commit on the remote, as of the last fetch or push. */
export async function findPublishedTip(
  repository: Repository,
): Promise<{ branch: string; commit: string } | undefined> {
  const [ref] = await repository.ask(["symbolic-ref", "--quiet", "HEAD"]);
  if (!ref) return undefined;
  const [upstream] = await repository.ask(["for-each-ref", "--format=%(upstream)", ref]);
  const published = upstream?.startsWith("refs/remotes/") ? upstream : `refs/remotes/origin/${branchOf(ref)}`;
  const commit = await repository.commitOf(published);
  return commit ? { branch: branchOf(published), commit } : undefined;
}
