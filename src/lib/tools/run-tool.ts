import { PrefluxError } from "../errors.js";
import { type RunOptions, type RunResult, run } from "../host/process.js";
import { type Pin, variableFor } from "./pins.js";
import type { Tool } from "./toolbox.js";

/** helm or kustomize failed for a reason other than its input, so the check cannot pass or fail. */
export class ToolCrash extends PrefluxError {}

/** For `catch` on work whose result is optional. A crash or a bug still ends the run. */
export function ignoreExpectedError(error: unknown): undefined {
  if (error instanceof PrefluxError && !(error instanceof ToolCrash)) return undefined;
  throw error;
}

export interface ToolRun extends RunOptions {
  readonly program: Pin["program"];
  readonly args: readonly string[];
  /** For the error: `building apps`. */
  readonly activity: string;
}

/** What the program printed, or why it refuses its input. Either would be the same on another run. */
export type ToolAnswer = { readonly output: string } | { readonly error: string };

/** Go collects garbage so often by default that it takes a quarter of a short run. The limit is a soft one. */
const GO_RUNTIME = { GOGC: process.env.GOGC ?? "400", GOMEMLIMIT: process.env.GOMEMLIMIT ?? "192MiB" };

/** Errors of the operating system, which a Go program appends to an otherwise ordinary error message. */
const SYSTEM_ERROR =
  /: (out of memory|cannot allocate memory|no space left on device|disk quota exceeded|too many open files|resource temporarily unavailable|input\/output error)'?$/m;
/** An error that the program reports itself, or logs with a date before it exits. */
const REPORTED_ERROR = /^(error: |\d{4}\/\d\d\/\d\d )/im;
/** Flux runs the same code, so it would panic on this input too. */
const PANIC = /^(panic: |fatal error: stack overflow)/m;
const RUNTIME_FAILURE = /^fatal error: ([\w ]+)/m;

/**
 * How the program crashed, or undefined if its input caused the failure. Never quotes stderr, which may hold a Secret.
 */
function crashOf({ exitCode, stderr }: RunResult): string | undefined {
  const systemError = SYSTEM_ERROR.exec(stderr)?.[1];
  if (systemError) return `failed (${systemError})`;
  if ((exitCode === 1 && REPORTED_ERROR.test(stderr)) || (exitCode === 2 && PANIC.test(stderr))) return undefined;
  return `crashed (${RUNTIME_FAILURE.exec(stderr)?.[1] ?? `exit code ${exitCode}`})`;
}

/** Runs helm or kustomize. Throws `ToolCrash` for every failure that is not known to come from the input. */
export async function runTool(tool: Tool, { program, args, activity, ...options }: ToolRun): Promise<ToolAnswer> {
  const result = await run(tool.command, [...tool.args, ...args], {
    ...options,
    env: { ...GO_RUNTIME, ...options.env },
  });
  if (result.ok) return { output: result.stdout.toString() };
  if (result.exceededOutput) return { error: result.stderr.replace(tool.command, program) };
  const crash = result.interrupted ? result.stderr.replace(`${tool.command} `, "") : crashOf(result);
  if (crash === undefined) return { error: result.stderr };
  throw new ToolCrash(
    `${program} ${crash} while ${activity}`,
    `Run preflux again. If it recurs, give the job more memory, disk space or CPU, or set ${variableFor(program)} to another ${program}.`,
  );
}
