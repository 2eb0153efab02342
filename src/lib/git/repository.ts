import { existsSync, realpathSync } from "node:fs";
import { dirname, isAbsolute, join, relative, resolve } from "node:path";
import { remember, unique } from "../collections.js";
import { PrefluxError } from "../errors.js";
import { credentialHelperTokens, type RunResult, run } from "../host/process.js";
import { parentOf } from "../paths.js";
import { readAsAdded } from "./as-added.js";
import { diskFile, isReadableFile } from "./disk.js";
import { type GitInvocation, ObjectStore } from "./object-store.js";
import { memoryFile, Tree, type TreeFile, typeOfMode } from "./tree.js";

const EMPTY_BLOB = /^(e69de29bb2d1d6434b8b|473a0f4c3be8a93681a2)/;
const PLAIN_OUTPUT = ["core.quotePath=false", "log.showSignature=false", "i18n.logOutputEncoding=UTF-8"];
const READ_ONLY = { GIT_OPTIONAL_LOCKS: "0", GIT_TERMINAL_PROMPT: "0", LC_ALL: "C" };

/** A remote that has several URLs is listed once for each. */
export interface GitRemote {
  readonly name: string;
  readonly url: string;
}

/** A Git repository, which is only ever read. */
export class Repository {
  private readonly invocation: GitInvocation;
  private readonly store: ObjectStore;
  private readonly submodules = new Map<string, Promise<Repository | undefined>>();
  private readonly trees = new Map<string, Promise<Tree>>();

  private constructor(
    readonly root: string,
    readonly gitDirectory: string,
    /** The directory that preflux was started in, relative to the root. */
    readonly prefix: string,
    private readonly offline: boolean,
  ) {
    // A partial clone would otherwise fetch missing objects on its own.
    const env = {
      ...READ_ONLY,
      GIT_LITERAL_PATHSPECS: "1",
      ...(offline ? { GIT_ALLOW_PROTOCOL: "none" } : credentialHelperTokens()),
    };
    this.invocation = { cwd: root, args: PLAIN_OUTPUT.flatMap((setting) => ["-c", setting]), env };
    this.store = new ObjectStore(this.invocation, !offline);
  }

  /** The repository that holds `directory`, if there is one. */
  static async open(directory: string, offline: boolean): Promise<Repository | undefined> {
    const args = ["rev-parse", "--absolute-git-dir", "--show-prefix", "--show-toplevel"];
    const result = await run("git", args, { cwd: directory, env: READ_ONLY });
    const [gitDirectory = "", prefix = "", root] = result.stdout.toString().split(/\r?\n/);
    if (result.ok && root)
      return new Repository(resolve(root), resolve(gitDirectory), prefix.replace(/\/$/, ""), offline);
    if (/not a git repository/.test(result.stderr) || (result.interrupted && !hasGitAbove(directory))) return undefined;
    throw new PrefluxError(`Git cannot open ${directory}: ${result.stderr.split("\n")[0]}`, wayToOpen(result));
  }

  /** The checkout of a submodule, if it has one that Git can open. */
  submoduleAt(path: string): Promise<Repository | undefined> {
    return remember(this.submodules, path, async () => {
      const directory = join(this.root, path);
      if (!existsSync(join(directory, ".git"))) return undefined;
      const found = await Repository.open(directory, this.offline).catch(() => undefined);
      // A symlink could lead to any repository on this machine.
      return found?.root === directory ? found : undefined;
    });
  }

  git(args: readonly string[], env: Readonly<Record<string, string>> = {}): Promise<RunResult> {
    const { cwd, args: leading, env: standing } = this.invocation;
    return run("git", [...leading, ...args], { cwd, env: { ...standing, ...env } });
  }

  /** The output of a git command, split at `separator`. Empty if the command fails. */
  async ask(args: readonly string[], separator = "\n"): Promise<string[]> {
    const result = await this.git(args);
    return result.ok ? result.stdout.toString().split(separator).filter(Boolean) : [];
  }

  async commitOf(ref: string): Promise<string | undefined> {
    if (ref.startsWith("-")) return undefined;
    return (await this.ask(["rev-parse", "--verify", "--quiet", `${ref}^{commit}`]))[0];
  }

  async isShallow(): Promise<boolean> {
    return (await this.ask(["rev-parse", "--is-shallow-repository"]))[0] === "true";
  }

  async remotes(): Promise<GitRemote[]> {
    const entries = await this.ask(["config", "-z", "--get-regexp", "^remote\\..*\\.(push)?url$"], "\0");
    return entries.map((entry) => {
      const [key = "", url = ""] = entry.split("\n");
      return { name: key.slice("remote.".length, key.lastIndexOf(".")), url };
    });
  }

  treeAt(commit: string): Promise<Tree> {
    return remember(this.trees, commit, async () => {
      const entries = await this.list(["ls-tree", "-r", "-z", "--full-tree", commit]);
      return new Tree(entries.map((entry) => this.parseEntry(entry, 2)));
    });
  }

  async indexTree(): Promise<Tree> {
    const entries = await this.list(["ls-files", "--stage", "-z"], this.hookIndex());
    const unmerged = entries.find((entry) => entry[entry.indexOf("\t") - 1] !== "0");
    if (unmerged) {
      const path = unmerged.slice(unmerged.indexOf("\t") + 1);
      throw new PrefluxError(`${path} has a merge conflict`, "Resolve it and stage the result.");
    }
    const files = new Map(entries.map((entry) => this.parseEntry(entry, 1)));
    // `git add --intent-to-add` puts an empty file in the index that a commit leaves out.
    if ([...files.values()].some(({ id }) => EMPTY_BLOB.test(id))) {
      const intended = await this.list(["diff-files", "--name-only", "--diff-filter=A", "-z"], this.hookIndex());
      for (const path of intended) files.delete(path);
    }
    return new Tree(files);
  }

  async hasStagedChanges(): Promise<boolean> {
    return !(await this.git(["diff-index", "--cached", "--quiet", "HEAD", "--"], this.hookIndex())).ok;
  }

  /** What `git add --all` would stage. Clean files are read from Git, as Flux will see them. */
  async workingTree(): Promise<Tree> {
    const [staged, dirty] = await Promise.all([
      this.list(["ls-files", "--stage", "-z"]),
      this.list(["ls-files", "--modified", "--others", "--exclude-standard", "-z"]),
    ]);
    const files = new Map(staged.map((entry) => this.parseEntry(entry, 1)));
    const regular: string[] = [];
    const links = new Set<string>();
    for (const path of unique(dirty).sort()) {
      if (files.get(path)?.type === "submodule") {
        const checkedOut = await (await this.submoduleAt(path))?.commitOf("HEAD");
        if (checkedOut) files.set(path, submoduleEntry(checkedOut, path));
        continue;
      }
      const file = isBelowAny(path, links) ? undefined : diskFile(join(this.root, path), path);
      if (file?.type === "symlink") links.add(path);
      if (file) files.set(path, file);
      else files.delete(path);
      if (file && isReadableFile(join(this.root, path))) regular.push(path);
    }
    for (const [path, file] of await readAsAdded(this.invocation, regular)) files.set(path, file);
    return new Tree(files);
  }

  /** During `git commit`, what is being committed may be in another index than the usual one. */
  private hookIndex(): Record<string, string> {
    const named = process.env.GIT_INDEX_FILE;
    if (!named) return {};
    const file = resolve(this.root, named);
    if (!existsSync(file)) return {};
    // Git spells the path as the shell's working directory does, which may be through a symlink.
    const fromGitDirectory = relative(realpathSync(this.gitDirectory), realpathSync(file));
    return fromGitDirectory.startsWith("..") || isAbsolute(fromGitDirectory) ? {} : { GIT_INDEX_FILE: file };
  }

  private async list(args: readonly string[], env?: Record<string, string>): Promise<string[]> {
    const result = await this.git(args, env);
    if (result.ok) return result.stdout.toString().split("\0").filter(Boolean);
    throw new PrefluxError(`git ${args[0]} failed: ${result.stderr}`, "Check the repository with `git fsck`.");
  }

  private parseEntry(entry: string, idColumn: number): [string, TreeFile] {
    const tab = entry.indexOf("\t");
    const columns = entry.slice(0, tab).split(" ");
    const repoPath = entry.slice(tab + 1);
    const type = typeOfMode(columns[0]);
    const id = columns[idColumn] ?? "";
    return [repoPath, type === "submodule" ? submoduleEntry(id, repoPath) : { id, type, repoPath, store: this.store }];
  }
}

/** A submodule as a file with the text that `git diff` shows for it, so that a finding can point at it. */
function submoduleEntry(commit: string, repoPath: string): TreeFile {
  return { ...memoryFile(`Subproject commit ${commit}\n`, repoPath), id: commit, type: "submodule" };
}

function wayToOpen({ stderr, interrupted }: RunResult): string {
  if (interrupted) return "Install Git, and put it on PATH.";
  if (/must be run in a work tree/.test(stderr)) return "Run preflux in a checkout, not in a bare repository or .git.";
  // Common in a container, whose user is not the one who made the clone.
  const trust = /git config .*safe\.directory .*/.exec(stderr)?.[0];
  if (trust) return `Another user owns it. If you trust it, run \`${trust}\`.`;
  return "Make sure that `git status` works there.";
}

function isBelowAny(path: string, directories: ReadonlySet<string>): boolean {
  return path !== "" && directories.size > 0 && (directories.has(path) || isBelowAny(parentOf(path), directories));
}

function hasGitAbove(directory: string): boolean {
  return existsSync(join(directory, ".git")) || (dirname(directory) !== directory && hasGitAbove(dirname(directory)));
}
