import { type Command, InvalidArgumentError, Option } from "commander";
import { formatReport } from "../../../report/formats.js";
import { terminalSafe } from "../../../report/safe-text.js";
import { formatText } from "../../../report/terminal/check.js";
import { comment } from "../../commands/comment/comment.js";
import type { CommentOptions } from "../../commands/comment/target.js";
import { formatInit, type InitOptions, init } from "../../commands/init/init.js";
import { FORGE_NAMES } from "../../forges/forge.js";
import { type Flags, nonEmpty, toOptions } from "../flags.js";
import { finishWith, plainFlags, printResult } from "../output.js";

function forgeOption(): Option {
  return new Option("--forge <name>", "what origin is: github, gitlab, forgejo or gitea").choices(FORGE_NAMES);
}

function pullRequestNumber(value: string): number {
  if (!/^[1-9]\d{0,9}$/.test(value)) throw new InvalidArgumentError("It must be a number, such as 12.");
  return Number(value);
}

/** The commands that work with GitHub, GitLab or Forgejo. */
export function addForgeCommands(program: Command): void {
  program
    .command("comment")
    .description("check, and keep one comment on the pull request")
    .option("--pull-request <number>", "the pull request, when no CI job names it", pullRequestNumber)
    .addOption(forgeOption())
    .option("--comment-key <key>", "give this job a comment of its own", nonEmpty)
    .action(async (own: CommentOptions) => {
      const flags = program.opts<Flags>();
      await comment({ ...toOptions(flags), ...own }, (report) => {
        // These formats go to a file. The job's log must still show the report, in case there is no comment.
        const aside = flags.format === "gitlab" || flags.format === "junit" ? formatText(report, false) : undefined;
        finishWith(report, flags, formatReport, aside);
      });
    });
  program
    .command("init")
    .description("write the config, the hook and the CI job; overwrite nothing")
    .addOption(forgeOption())
    .option("--from <url[#ref]>", "the Git repository that the job gets preflux from", nonEmpty)
    .option("--dry-run", "say what would be written, and write nothing")
    .action(async (own: InitOptions) => {
      const flags = plainFlags(program, "init");
      const report = await init({ ...toOptions(flags), ...own });
      printResult(report, flags, () => terminalSafe(formatInit(report, own.dryRun ?? false)));
    });
}
