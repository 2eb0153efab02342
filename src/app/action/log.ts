// Everything that the Action prints goes through here, on one stream, because the runner reads commands in its log.
import { randomUUID } from "node:crypto";
import type { Severity } from "../../load/config/severity.js";
import { annotation } from "../../report/annotations.js";
import { safeLine } from "../../report/safe-text.js";

export function logLine(message: string): void {
  process.stdout.write(`preflux: ${safeLine(message)}\n`);
}

/** Prints a formatted report with workflow commands switched off. */
export function logReport(text: string): void {
  const token = randomUUID();
  process.stdout.write(`::stop-commands::${token}\n${text}::${token}::\n`);
}

export function logCommands(lines: readonly string[]): void {
  for (const line of lines) process.stdout.write(`${line}\n`);
}

/** An annotation about the run itself, not about a file. */
export function annotate(severity: Severity, message: string): void {
  logCommands([annotation(severity, message, { title: "preflux" })]);
}
