import type { ChildProcess } from "node:child_process";
import { once } from "node:events";
import { availableParallelism } from "node:os";
import { delimiter, isAbsolute } from "node:path";
import type { Readable } from "node:stream";
import spawn from "cross-spawn";
import pLimit from "p-limit";
import { orUndefined } from "../errors.js";
import { formatBytes, LIMITS } from "../limits.js";
import { findOnPath, searchPath } from "./programs.js";

export interface RunOptions {
  readonly cwd?: string;
  /** Added to `childEnvironment()`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly input?: string | Uint8Array;
  readonly seconds?: number;
  readonly maxOutputBytes?: number;
  /** Runs it in a new session, where it has no terminal to prompt on, and where a kill also reaches its children. */
  readonly detached?: boolean;
  /** Called every 250 ms with the number of bytes printed so far. It returns a reason to stop the program, if any. */
  readonly watch?: (outputBytes: number) => string | undefined;
}

export interface RunResult {
  readonly ok: boolean;
  readonly stdout: Buffer;
  /** The program's stderr. For an interrupted run, why it was interrupted. */
  readonly stderr: string;
  /** The program did not start, was killed or hit a limit, so another run on the same input might succeed. */
  readonly interrupted: boolean;
  /** Undefined if the program did not exit by itself. */
  readonly exitCode?: number;
  /** It was stopped for printing more than `maxOutputBytes`. */
  readonly exceededOutput?: boolean;
}

/** stderr is cut to this size: it ends up in messages, and a template can make helm print anything. */
const MESSAGE_BYTES = 256 * 1024;

const TOKENS = new RegExp(
  [
    /^(INPUT_|ACTIONS_)/,
    /^(GITHUB|GH|GH_ENTERPRISE|GITHUB_ENTERPRISE|GITLAB|GITLAB_ACCESS|FORGEJO|GITEA)_TOKEN$/,
    // GitLab gives every job its token under several names, and inside the repository's URL.
    /^CI_((JOB|BUILD|DEPENDENCY_PROXY)_TOKEN|JOB_JWT.*|REPOSITORY_URL|.*_PASSWORD)$/,
  ]
    .map((part) => part.source)
    .join("|"),
  "i",
);
// A hook exports GIT_DIR and GIT_INDEX_FILE, which would aim any other git command at the user's repository.
const REPOSITORY_BOUND =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|SHALLOW_FILE|GRAFT_FILE|.*_PATHSPECS)$/;

export function childEnvironment(): Record<string, string | undefined> {
  const inherited = Object.entries(process.env).filter(
    ([name]) => !TOKENS.test(name) && !REPOSITORY_BOUND.test(name) && name.toUpperCase() !== "PATH",
  );
  // Git starts programs of its own in the checked repository, and must not find them there either.
  return {
    ...Object.fromEntries(inherited),
    PATH: searchPath().join(delimiter),
    NoDefaultCurrentDirectoryInExePath: "1",
  };
}

/** For a git that may fetch: the tokens that the credential helper of GitHub's CLI reads. */
export function credentialHelperTokens(): Record<string, string> {
  const names = ["GH_TOKEN", "GH_ENTERPRISE_TOKEN"];
  return Object.fromEntries(names.flatMap((name) => (process.env[name] ? [[name, process.env[name]]] : [])));
}

/** For each program that is running, the function that kills it. */
const running = new Set<() => unknown>();

function killAll(): void {
  for (const kill of running) kill();
}

function notStarted(why: string): RunResult {
  return { ok: false, stdout: Buffer.alloc(0), stderr: why, interrupted: true };
}

/** Runs a program without a shell, within limits, and captures its output. Never throws for a failed run. */
export async function run(command: string, args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  const { seconds = LIMITS.processSeconds, maxOutputBytes = LIMITS.processOutputBytes } = options;
  const [file] = isAbsolute(command) ? [command] : findOnPath(command);
  if (!file) return notStarted(`${command} is not on PATH`);
  const detached = options.detached === true && process.platform !== "win32";
  let child: ChildProcess;
  try {
    child = spawn(file, args, { cwd: options.cwd, env: { ...childEnvironment(), ...options.env }, detached });
    await once(child, "spawn");
  } catch (error) {
    return notStarted(`${command} could not run (${(error as NodeJS.ErrnoException).code})`);
  }
  // A program may exit without reading its input.
  child.stdin?.on("error", () => undefined).end(options.input);
  // Helm catches SIGTERM and goes on rendering, so it would outlive an interrupted preflux.
  const kill = (): unknown =>
    detached ? orUndefined(() => child.pid && process.kill(-child.pid, "SIGKILL")) : child.kill("SIGKILL");
  if (running.size === 0) process.once("exit", killAll);
  running.add(kill);
  let interruption: string | undefined;
  const stop = (why: string | undefined): void => {
    if (why === undefined) return;
    interruption ??= why;
    kill();
    // The program behind a wrapper script survives the kill, and would keep the pipes open.
    for (const stream of [child.stdout, child.stderr]) stream?.destroy();
  };
  const flood = `printed more than the limit of ${formatBytes(maxOutputBytes)}`;
  let outputBytes = 0;
  const capture = (stream: Readable | null): Buffer[] => {
    const chunks: Buffer[] = [];
    let size = 0;
    stream?.on("data", (chunk: Buffer) => {
      chunks.push(chunk);
      size += chunk.length;
      outputBytes += chunk.length;
      if (size > maxOutputBytes) stop(flood);
    });
    return chunks;
  };
  const [stdout, stderr] = [capture(child.stdout), capture(child.stderr)];
  const timer = setTimeout(stop, seconds * 1000, `ran longer than the limit of ${seconds} seconds`);
  const watcher = options.watch && setInterval(() => stop(options.watch?.(outputBytes)), 250);
  const [code, signal] = (await once(child, "close")) as [number | null, string | null];
  const exitCode = code ?? undefined;
  clearTimeout(timer);
  clearInterval(watcher);
  running.delete(kill);
  if (running.size === 0) process.off("exit", killAll);
  if (exitCode === undefined) interruption ??= `could not run (${signal})`;
  return {
    ok: exitCode === 0 && interruption === undefined,
    stdout: Buffer.concat(stdout),
    stderr: interruption
      ? `${command} ${interruption}`
      : Buffer.concat(stderr).toString("utf8", 0, MESSAGE_BYTES).trim(),
    interrupted: interruption !== undefined,
    exitCode,
    exceededOutput: interruption === flood,
  };
}

/** Queues work that keeps a core busy, such as a build with its temporary copy. Such work must not nest. */
export const withCore: <Result>(work: () => Promise<Result>) => Promise<Result> = pLimit(
  Math.min(8, availableParallelism() + 1),
);
