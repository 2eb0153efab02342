import type { Command } from "commander";
import { formatAuditReport } from "../../../report/audit-formats.js";
import { formatDiffReport } from "../../../report/diff-formats.js";
import { fails } from "../../../report/report.js";
import { inertJson, safeLine } from "../../../report/safe-text.js";
import { formatUpgradeReport } from "../../../report/upgrade-formats.js";
import { audit } from "../../commands/audit/audit.js";
import { check } from "../../commands/check/check.js";
import { upgrade } from "../../commands/upgrade/upgrade.js";
import { summaryLines } from "../../fix/summary.js";
import { changeOptions, type Flags, toOptions } from "../flags.js";
import { failIf, finishWith, plainFlags } from "../output.js";
import { terminal } from "../terminal.js";

/** Someone who names two clusters may expect a diff between them, and take an empty one for "identical". */
function compareNote({ cluster = [] }: Flags): string[] {
  const [a, b] = new Set(cluster);
  if (b === undefined) return [];
  return [
    `diff compares each cluster with its own base, not one cluster with another. For that, run \`preflux compare ${a} ${b}\`.`,
  ];
}

/** The commands that report findings, or repair them. */
export function addFindingCommands(program: Command): void {
  program
    .command("check", { isDefault: true })
    .description("say what Flux will do with a change (the default)")
    .argument("[files...]", "report only the findings in these files or directories")
    .action(async (files: string[]) => {
      const flags = program.opts<Flags>();
      finishWith(await check({ ...(await changeOptions(flags)), files }), flags);
    });
  program
    .command("diff")
    .description("show the rendered diff, and the edits that Flux will ignore")
    .action(async () => {
      const flags = program.opts<Flags>();
      const report = await check({ ...(await changeOptions(flags)), all: false });
      finishWith({ ...report, notes: [...report.notes, ...compareNote(flags)] }, flags, formatDiffReport);
    });
  program
    .command("audit")
    .description("find merged edits that Flux never deployed, and with --context say why")
    .action(async () => {
      const flags = program.opts<Flags>();
      finishWith(await audit(toOptions(flags)), flags, formatAuditReport);
    });
  program
    .command("fix")
    .description("apply the safe fixes to the working tree")
    .option("--dry-run", "print the patch, and change no file")
    .option("--to <version>", "also rewrite the fields that this later Flux would drop; implies --all")
    .action(async ({ dryRun, to }: { dryRun?: boolean; to?: string }) => {
      const flags = plainFlags(program, "fix");
      const { fix } = await import("../../commands/fix/fix.js");
      const result = await fix({ ...(to ? toOptions(flags) : await changeOptions(flags)), dryRun, to });
      const summary = summaryLines(result).map(safeLine).join("\n");
      if (flags.format === "json") terminal.print(inertJson(result));
      else if (dryRun) {
        terminal.print(result.patch);
        terminal.log(summary);
      } else terminal.print(`${summary}\n`);
      failIf(fails(result.remaining, flags.failOn), flags);
    });
  program
    .command("upgrade")
    .description("say what another Flux version would break or change, and how to get there")
    .requiredOption("--to <version>", "the Flux version to move to, such as 2.8")
    .action(async ({ to }: { to: string }) => {
      const flags = program.opts<Flags>();
      finishWith(await upgrade({ ...toOptions(flags), to }), flags, formatUpgradeReport);
    });
}
