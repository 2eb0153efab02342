// How a command's result becomes its output and its exit code.
import type { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { PrefluxError } from "../../lib/errors.js";
import { type Format, type FormatOptions, formatReport } from "../../report/formats.js";
import { fails, type Report } from "../../report/report.js";
import { inertJson } from "../../report/safe-text.js";
import { closingLines } from "../../report/wording.js";
import { RULES } from "../../rules/index.js";
import type { Flags } from "./flags.js";
import { terminal } from "./terminal.js";

/** Never resets the exit code, because a hook may print several reports. */
export function failIf(hasFailed: boolean, { failOn }: Flags): void {
  if (hasFailed && failOn !== "never") process.exitCode = 1;
}

/**
 * Prints a report in the chosen format, and sets the exit code from its findings. `aside` goes to stderr: two formats
 * hold only findings, and an empty list must not hide that something was not checked.
 */
export function finishWith<Shown extends Report>(
  report: Shown,
  flags: Flags,
  format: (report: Shown, format: Format, options: FormatOptions) => string = formatReport,
  aside = flags.format === "short" || flags.format === "gitlab" ? closingLines(report) : "",
): void {
  const options = { color: terminal.color, toolVersion: manifest.version, rules: RULES, failOn: flags.failOn };
  terminal.print(format(report, flags.format, options));
  if (aside) terminal.printAside(aside);
  failIf(fails(report, flags.failOn), flags);
}

/** The shared flags, for a command whose only formats are text and JSON. */
export function plainFlags(program: Command, command: string): Flags {
  const flags = program.opts<Flags>();
  if (flags.format === "text" || flags.format === "json") return flags;
  throw new PrefluxError(`preflux ${command} has no ${flags.format} format`, "Use --format text or --format json.");
}

export function printResult<Result>(result: Result, flags: Flags, asText: (result: Result) => string): void {
  terminal.print(flags.format === "json" ? inertJson(result) : asText(result));
}
