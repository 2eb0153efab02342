import { credentialHelperTokens, run } from "../../lib/host/process.js";

const FETCH_SECONDS = 180;
/** How many more commits each attempt to connect two commits asks for. */
const DEEPENING_STEPS = [20, 100, 500];

/**
 * The clone that actions/checkout left, by default a single commit.
 *
 * Fetches use the credentials that checkout stored, never the Action's token. They move no branch, never make a full
 * clone shallow, and fail quietly: callers look at what is there afterwards.
 */
export class Checkout {
  readonly directory: string;
  /** Git's message from the last time that it could not read the clone or fetch. */
  problem: string | undefined;

  constructor(directory: string) {
    this.directory = directory;
  }

  async head(): Promise<string | undefined> {
    return this.git(["rev-parse", "--verify", "HEAD^{commit}"], true);
  }

  async resolve(ref: string): Promise<string | undefined> {
    return this.git(["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`]);
  }

  /** Read from the commit itself, because a shallow clone hides the parents from every other command. */
  async parentsOf(commit: string): Promise<string[]> {
    const [header = ""] = ((await this.git(["cat-file", "commit", commit])) ?? "").split("\n\n");
    return header.match(/(?<=^parent )[0-9a-f]+$/gm) ?? [];
  }

  /** The subjects of the commits on the branch itself that `head` has and `base` lacks, newest first. */
  async subjects(base: string, head: string): Promise<string[]> {
    const format = ["--format=%s", "--encoding=UTF-8", "--no-show-signature", "--first-parent", "--no-merges"];
    return (await this.git(["log", ...format, `${base}..${head}`]))?.split("\n") ?? [];
  }

  /** The tip of a branch on the remote or, if it cannot be fetched, as actions/checkout fetched it. */
  async branchTip(branch: string): Promise<string | undefined> {
    return (await this.fetchTip(`refs/heads/${branch}`)) ?? this.resolve(`refs/remotes/origin/${branch}`);
  }

  /** Whether the clone has `commit`, after fetching it if necessary. */
  async obtain(commit: string): Promise<boolean> {
    return (await this.resolve(commit)) !== undefined || (await this.fetchTip(commit)) !== undefined;
  }

  /** Fetches `ref` from the remote, and returns its commit. */
  async fetchTip(ref: string): Promise<string | undefined> {
    // With a colon it would be a refspec, which writes a local ref.
    if (ref.includes(":")) return undefined;
    const depth = (await this.isShallow()) ? ["--depth=1"] : [];
    return (await this.fetch(depth, [ref])) ? this.resolve("FETCH_HEAD") : undefined;
  }

  /** Fetches up to `more` further commits of the history behind each of `commits`. */
  async deepen(commits: readonly string[], more: number): Promise<boolean> {
    if (!(await this.isShallow())) return false;
    // --deepen skips commits that no ref of the remote reaches, and a bare --depth could cut history off.
    const counts = await Promise.all(commits.map((each) => this.git(["rev-list", "--count", "--first-parent", each])));
    const depth = Math.max(...counts.map((count) => Number(count ?? 0))) + more;
    return this.fetch([`--depth=${depth}`], commits);
  }

  /** Fetches the commits that `head` has and `other` lacks, up to a limit. Returns whether they are all there. */
  async connect(other: string, head: string): Promise<boolean> {
    for (const more of DEEPENING_STEPS) {
      if (await this.isConnected(other, head)) return true;
      if (!(await this.deepen([head, other], more))) break;
    }
    return this.isConnected(other, head);
  }

  async mergeBase(other: string, head: string): Promise<string | undefined> {
    await this.connect(other, head);
    return this.git(["merge-base", other, head]);
  }

  /** Where a shallow history stops, a commit looks like a root. */
  private async isConnected(other: string, head: string): Promise<boolean> {
    return (await this.git(["rev-list", "--max-parents=0", head, `^${other}`])) === "";
  }

  private async isShallow(): Promise<boolean> {
    return (await this.git(["rev-parse", "--is-shallow-repository"])) === "true";
  }

  private async fetch(flags: readonly string[], refs: readonly string[]): Promise<boolean> {
    const quiet = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--refmap="];
    return (await this.git(["fetch", ...quiet, ...flags, "--", "origin", ...refs], true)) !== undefined;
  }

  private async git(args: readonly string[], failureMatters = false): Promise<string | undefined> {
    const env = { ...credentialHelperTokens(), GIT_TERMINAL_PROMPT: "0" };
    const { ok, stdout, stderr } = await run("git", args, { cwd: this.directory, env, seconds: FETCH_SECONDS });
    // A remote's URL may hold a token, and this text can end up in a comment.
    if (!ok && failureMatters) this.problem = stderr.split("\n")[0]?.replace(/\/\/[^/\s]*@/g, "//");
    return ok ? stdout.toString().trim() : undefined;
  }
}
