import type { Command } from "commander";
import { fails } from "../../../report/report.js";
import { inertJson, safeLine } from "../../../report/safe-text.js";
import { summaryLines } from "../../fix/summary.js";
import { toOptions } from "../flags.js";
import { failIf, plainFlags } from "../output.js";
import { terminal } from "../terminal.js";

export function addRepairCommands(program: Command): void {
  program
    .command("fix")
    .description("apply the safe fixes to the working tree")
    .option("--dry-run", "print the patch, and change no file")
    .option("--to <version>", "also rewrite the fields that this later Flux would lose; implies --all")
    .action(async ({ dryRun, to }: { dryRun?: boolean; to?: string }) => {
      const flags = plainFlags(program, "fix");
      const { fix } = await import("../../commands/fix/fix.js");
      const result = await fix({ ...toOptions(flags), dryRun, to });
      const summary = summaryLines(result).map(safeLine).join("\n");
      if (flags.format === "json") terminal.print(inertJson(result));
      else if (dryRun) {
        terminal.print(result.patch);
        terminal.log(summary);
      } else terminal.print(`${summary}\n`);
      failIf(fails(result.remaining, flags.failOn), flags);
    });
}
