import { availableParallelism } from "node:os";
import { execa } from "execa";
import pLimit from "p-limit";
import { formatBytes, LIMITS } from "../core/limits.js";

export interface RunOptions {
  readonly cwd?: string;
  /** Added to `childEnvironment()`. */
  readonly env?: Readonly<Record<string, string | undefined>>;
  readonly input?: string | Uint8Array;
  readonly seconds?: number;
  readonly maxOutputBytes?: number;
}

export interface RunResult {
  readonly ok: boolean;
  readonly stdout: Buffer;
  /** What the program said; for an interrupted run, why it was interrupted. */
  readonly stderr: string;
  /** The program did not start, was killed or hit a limit. That says nothing lasting about its input. */
  readonly interrupted: boolean;
}

const TOKENS = /^(INPUT_|ACTIONS_)|^(GITHUB|GH|GH_ENTERPRISE|GITHUB_ENTERPRISE)_TOKEN$/i;
// A hook exports GIT_DIR and GIT_INDEX_FILE, which would aim any other git command at the user's repository.
const REPOSITORY_BOUND =
  /^GIT_(DIR|WORK_TREE|INDEX_FILE|PREFIX|COMMON_DIR|OBJECT_DIRECTORY|ALTERNATE_OBJECT_DIRECTORIES|NAMESPACE|SHALLOW_FILE|GRAFT_FILE|.*_PATHSPECS)$/;

export function childEnvironment(): Record<string, string | undefined> {
  return Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !TOKENS.test(name) && !REPOSITORY_BOUND.test(name)),
  );
}

/** Runs a program without a shell, within limits, and captures its output. Never throws for a failed run. */
export async function run(command: string, args: readonly string[], options: RunOptions = {}): Promise<RunResult> {
  const { seconds = LIMITS.processSeconds, maxOutputBytes = LIMITS.processOutputBytes } = options;
  const child = execa(command, args, {
    cwd: options.cwd,
    env: { ...childEnvironment(), ...options.env },
    extendEnv: false,
    ...(options.input === undefined ? { stdin: "ignore" } : { input: options.input }),
    encoding: "buffer",
    stripFinalNewline: false,
    timeout: seconds * 1000,
    // Helm catches SIGTERM and goes on rendering, so it would outlive an interrupted preflux.
    killSignal: "SIGKILL",
    maxBuffer: maxOutputBytes,
    reject: false,
  });
  // Past the output limit execa only closes the pipe, which a program is free to ignore.
  for (const stream of [child.stdout, child.stderr]) stream?.once("close", () => stream.readableEnded || child.kill());
  const result = await child;
  let interruption: string | undefined;
  if (result.timedOut) interruption = `ran longer than the limit of ${seconds} seconds`;
  else if (result.isMaxBuffer) interruption = `printed more than the limit of ${formatBytes(maxOutputBytes)}`;
  else if (result.exitCode === undefined) interruption = `could not run (${result.signal ?? result.code})`;
  return {
    ok: !result.failed,
    stdout: toBuffer(result.stdout),
    stderr: interruption ? `${command} ${interruption}` : toBuffer(result.stderr).toString().trim(),
    interrupted: interruption !== undefined,
  };
}

function toBuffer(bytes: Uint8Array | undefined): Buffer {
  return bytes ? Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength) : Buffer.alloc(0);
}

/** Queues work that keeps a core busy, such as a build with its temporary copy. Such work must not nest. */
export const withCore: <Result>(work: () => Promise<Result>) => Promise<Result> = pLimit(
  Math.min(8, availableParallelism() + 1),
);
