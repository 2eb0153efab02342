import type { Command } from "commander";
import { upgrade } from "../../commands/upgrade.js";
import { fails } from "../../core/report.js";
import { formatUpgrade } from "../../report/upgrade-text.js";
import { toOptions } from "../flags.js";
import { terminal } from "../terminal.js";
import { plainFlags, printResult } from "./inspection.js";

export function addUpgradeCommands(program: Command): void {
  program
    .command("upgrade")
    .description("say what breaks or changes if the clusters move to a Flux version, and the order of steps")
    .requiredOption("--to <version>", "the Flux version to move to, such as 2.8")
    .action(async ({ to }: { to: string }) => {
      const flags = plainFlags(program, "upgrade");
      const report = await upgrade({ ...toOptions(flags), to });
      printResult(report, flags, () => formatUpgrade(report, terminal.color));
      process.exitCode = Number(fails(report, flags.failOn));
    });
}
