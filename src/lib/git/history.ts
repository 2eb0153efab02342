import { unique } from "../collections.js";
import type { CommitSummary } from "./commit-summary.js";
import type { Repository } from "./repository.js";

export interface LoggedCommit extends CommitSummary {
  /** Undefined for a root commit, and at the edge of a shallow clone. */
  readonly firstParent: string | undefined;
}

/** More paths than this could overflow a command line, so their top directories are used instead. */
const MOST_PATHS = 200;

/**
 * The first-parent commits in `range` that touch any of `paths`, newest first. With `word`, only those that add or
 * remove a line that has it.
 */
export async function commitsTouching(
  repository: Repository,
  range: string,
  paths: readonly string[],
  word?: string,
): Promise<LoggedCommit[]> {
  const named = paths.length > MOST_PATHS ? unique(paths.map((path) => path.split("/")[0] ?? "")) : paths;
  const pathspecs = named.map((path) => path || ".");
  const format = "--format=%H%x09%P%x09%cs%x09%s";
  const search = word ? ["-m", "--no-patch", "--no-textconv", `-G${word}`] : [];
  const log = ["log", "--first-parent", "--no-follow", ...search, format];
  const lines = await repository.ask([...log, range, "--", ...pathspecs]);
  return lines.map((line) => {
    const [commit = "", parents = "", date = "", ...subject] = line.split("\t");
    return { commit, date, subject: subject.join(" "), firstParent: parents.split(" ")[0] || undefined };
  });
}

/** The values of a trailer in the commits that `head` has and `base` lacks. */
export async function trailersBetween(
  repository: Repository,
  base: string,
  head: string,
  name: string,
): Promise<string[]> {
  if (base === head) return [];
  // Whole messages are searched, because a squash merge moves trailers into the body.
  const lines = await repository.ask(["log", "--format=%B", `${base}..${head}`]);
  const prefix = `${name.toLowerCase()}:`;
  const trailers = lines.map((line) => line.trim()).filter((line) => line.toLowerCase().startsWith(prefix));
  return trailers.map((line) => line.slice(prefix.length));
}
