import { Command, CommanderError } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { errorMessage, PrefluxError } from "../../lib/errors.js";
import { exitOnSignals } from "../../lib/host/signals.js";
import { nearest } from "../../lib/nearest.js";
import { addFindingCommands } from "./commands/findings.js";
import { addForgeCommands } from "./commands/forges.js";
import { addHookCommands } from "./commands/hooks.js";
import { addInspectionCommands } from "./commands/inspection.js";
import { addQuestionCommands } from "./commands/questions.js";
import { addSnapshotCommand } from "./commands/snapshot.js";
import { addSharedFlags } from "./flags.js";
import { HELP, HELP_FOOTER } from "./help.js";
import { terminal } from "./terminal.js";

const CANNOT_RUN = 2;

function createProgram(): Command {
  const program = new Command("preflux")
    .description(manifest.description)
    .usage("[command] [options]")
    .helpOption("-h, --help", "show the help of preflux, or of a command")
    .exitOverride()
    .configureHelp(HELP)
    .addHelpText("after", HELP_FOOTER)
    .showHelpAfterError("  `preflux --help` lists the commands and flags.");
  addSharedFlags(program);
  program.version(manifest.version, "-V, --version", "print the version");
  addFindingCommands(program);
  addInspectionCommands(program);
  addQuestionCommands(program);
  addSnapshotCommand(program);
  addForgeCommands(program);
  addHookCommands(program);
  for (const command of program.commands.filter((each) => each.name() !== "check"))
    command.showHelpAfterError(`  \`preflux ${command.name()} --help\` lists its arguments and flags.`);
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
      meant
        ? `Did you mean ${meant}?`
        : "`preflux --help` lists the commands. Files go after `check`, a repository after --repo, and a cluster's directory after --path.",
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
      `unexpected failure: ${errorMessage(error)}`,
      "This is a bug in preflux. Run again with PREFLUX_DEBUG=1 for details, and please report it.",
    );
  if (process.env.PREFLUX_DEBUG) console.error(error);
  // Work that is still queued would only delay the exit.
  process.exit(CANNOT_RUN);
}

// A reader such as `head` may close the pipe early; the exit code still gives the result.
process.stdout.on("error", (error: NodeJS.ErrnoException) => {
  if (error.code === "EPIPE") return;
  fail(new PrefluxError(`cannot write the output: ${error.message}`, "Check that the destination has free space."));
});
process.stderr.on("error", () => undefined);
process.on("exit", terminal.endProgress);
process.on("uncaughtException", fail);
exitOnSignals();

createProgram().parseAsync().catch(fail);
