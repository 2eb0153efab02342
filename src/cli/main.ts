import { constants } from "node:os";
import { Command, CommanderError } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { messageOf, PrefluxError } from "../core/errors.js";
import { nearest } from "../core/nearest.js";
import { addHookCommands } from "./commands/hooks.js";
import { addInspectionCommands } from "./commands/inspection.js";
import { addRepairCommands } from "./commands/repair.js";
import { addReportCommands } from "./commands/reports.js";
import { addRulesCommands } from "./commands/rules.js";
import { addUpgradeCommands } from "./commands/upgrade.js";
import { addSharedFlags } from "./flags.js";
import { terminal } from "./terminal.js";

const CANNOT_RUN = 2;

function createProgram(): Command {
  const program = new Command("preflux")
    .description(manifest.description)
    .version(manifest.version)
    .exitOverride()
    .configureHelp({ showGlobalOptions: true })
    .showHelpAfterError("  `preflux --help` lists the commands and flags.");
  addSharedFlags(program);
  for (const add of [
    addReportCommands,
    addInspectionCommands,
    addRepairCommands,
    addUpgradeCommands,
    addRulesCommands,
    addHookCommands,
  ])
    add(program);
  // With a default command, commander would take a misspelt command for an argument of `check`.
  return program.hook("preSubcommand", (_, command) => {
    const [word] = program.args;
    if (!word || word.startsWith("-") || word === command.name()) return;
    const meant = nearest(
      word,
      program.commands.map((each) => each.name()),
    );
    throw new PrefluxError(
      `"${word}" is not a command`,
      meant ? `Did you mean ${meant}?` : "`preflux --help` lists the commands; --repo names a directory.",
    );
  });
}

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode === 0 ? 0 : CANNOT_RUN;
    return;
  }
  if (error instanceof PrefluxError) terminal.error(error.message, error.nextStep);
  else
    terminal.error(
      `unexpected failure: ${messageOf(error)}`,
      "This is a bug in preflux. Run again with PREFLUX_DEBUG=1 for details, and please report it.",
    );
  if (process.env.PREFLUX_DEBUG) console.error(error);
  // Work that is still queued would only delay the exit.
  process.exit(CANNOT_RUN);
}

// Exiting, rather than dying of the signal, runs the handlers that stop children and remove temporary files.
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"] as const) {
  process.on(signal, () => {
    terminal.clearProgress();
    process.exit(128 + constants.signals[signal]);
  });
}
// A reader such as `head` may close the pipe early; the exit code still tells the result.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE") process.exitCode = CANNOT_RUN;
  });
}
process.on("uncaughtException", fail);

createProgram().parseAsync().catch(fail);
