import { credentialHelperTokens, run } from "../../lib/host/process.js";

const FETCH_SECONDS = 180;
/** How many more commits each attempt to connect two commits asks for. */
const DEEPENING_STEPS = [20, 100, 500];
/** How far back a shallow clone is deepened to find the last commit that rebuilt a chart. */
const HISTORY_COMMITS = 300;

interface CheckoutOptions {
  readonly offline?: boolean;
  /** For a clone of a fork: the URL of the repository that has the target branch. */
  readonly targetRemote?: string;
}

/**
 * The clone that a CI job starts with, which is usually shallow and has one branch.
 *
 * Fetches use the credentials that the runner stored, never the token for the comment. They move no branch, never
 * make a full clone shallow, and fail quietly: callers look at what is there afterwards.
 */
export class Checkout {
  /** Git's message from the last time that it could not read the clone or fetch. */
  problem: string | undefined;

  constructor(
    readonly directory: string,
    private readonly options: CheckoutOptions = {},
  ) {}

  async originUrl(): Promise<string | undefined> {
    return this.git(["config", "remote.origin.url"]);
  }

  async head(): Promise<string | undefined> {
    return this.git(["rev-parse", "--verify", "HEAD^{commit}"], { failureMatters: true });
  }

  async resolve(ref: string): Promise<string | undefined> {
    return this.git(["rev-parse", "--verify", "--quiet", "--end-of-options", `${ref}^{commit}`]);
  }

  /** Read from the commit itself, because a shallow clone hides the parents from every other command. */
  async parentsOf(commit: string): Promise<string[]> {
    const [header = ""] = ((await this.git(["cat-file", "commit", commit])) ?? "").split("\n\n");
    return header.match(/(?<=^parent )[0-9a-f]+$/gm) ?? [];
  }

  /** The messages of the commits on the branch itself that `head` has and `base` lacks, newest first. */
  async messages(base: string, head: string): Promise<string[]> {
    const format = ["-z", "--format=%B", "--encoding=UTF-8", "--no-show-signature", "--first-parent"];
    return (await this.git(["log", ...format, `${base}..${head}`]))?.split("\0") ?? [];
  }

  /** The tip of a branch on the remote or, if it cannot be fetched, as the runner fetched it. */
  async branchTip(branch: string): Promise<string | undefined> {
    const { targetRemote } = this.options;
    // A fork has a branch of the same name, which is often far behind.
    if (targetRemote) return this.fetchTip(`refs/heads/${branch}`, [targetRemote]);
    return (await this.fetchTip(`refs/heads/${branch}`)) ?? this.resolve(`refs/remotes/origin/${branch}`);
  }

  /** Whether the clone has `commit`, after fetching it if necessary. */
  async obtain(commit: string): Promise<boolean> {
    return (await this.resolve(commit)) !== undefined || (await this.fetchTip(commit)) !== undefined;
  }

  /** Fetches `ref` from the remote, and returns its commit. */
  async fetchTip(ref: string, remotes?: readonly string[]): Promise<string | undefined> {
    // With a colon it would be a refspec, which writes a local ref.
    if (ref.includes(":")) return undefined;
    const depth = (await this.isShallow()) ? ["--depth=1"] : [];
    return (await this.fetch(depth, [ref], remotes)) ? this.resolve("FETCH_HEAD") : undefined;
  }

  /** Fetches up to `more` further commits of the history behind each of `commits`. */
  async deepen(commits: readonly string[], more: number): Promise<boolean> {
    if (!(await this.isShallow())) return false;
    // --deepen skips commits that no ref of the remote reaches, and a bare --depth could cut history off.
    const counts = await Promise.all(commits.map((each) => this.git(["rev-list", "--count", "--first-parent", each])));
    const depth = Math.max(...counts.map((count) => Number(count ?? 0))) + more;
    return this.fetch([`--depth=${depth}`], commits);
  }

  /** Fetches the history that shows which edits to a chart Flux has ignored. */
  async fetchChartHistory(commit: string): Promise<void> {
    await this.deepen([commit], HISTORY_COMMITS);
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

  private async fetch(
    flags: readonly string[],
    refs: readonly string[],
    remotes: readonly string[] = ["origin", this.options.targetRemote ?? []].flat(),
  ): Promise<boolean> {
    if (this.options.offline) {
      this.problem = "--offline allows no fetch";
      return false;
    }
    const quiet = ["--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc", "--refmap="];
    const options = { failureMatters: true, tokens: await this.tokensForFetch() };
    for (const remote of remotes)
      if ((await this.git(["fetch", ...quiet, ...flags, "--", remote, ...refs], options)) !== undefined) return true;
    return false;
  }

  /** GitLab's runner can leave a credential helper that reads the job's token, instead of a token in the URL. */
  private async tokensForFetch(): Promise<Record<string, string>> {
    const { CI_JOB_TOKEN } = process.env;
    const helpers = CI_JOB_TOKEN && (await this.git(["config", "--get-regexp", "^credential\\..*helper$"]));
    return { ...credentialHelperTokens(), ...(CI_JOB_TOKEN && helpers?.includes("CI_JOB_TOKEN") && { CI_JOB_TOKEN }) };
  }

  private async git(
    args: readonly string[],
    { failureMatters = false, tokens = {} } = {},
  ): Promise<string | undefined> {
    const env = { ...tokens, GIT_TERMINAL_PROMPT: "0" };
    const { ok, stdout, stderr } = await run("git", args, { cwd: this.directory, env, seconds: FETCH_SECONDS });
    // A remote's URL may hold a token, and this text can end up in a comment.
    if (!ok && failureMatters) this.problem = stderr.split("\n")[0]?.replace(/\/\/[^/\s]*@/g, "//");
    return ok ? stdout.toString().trim() : undefined;
  }
}
