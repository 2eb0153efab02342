import type { Command } from "commander";
import { formatUpgradeReport } from "../../../report/upgrade-formats.js";
import { upgrade } from "../../commands/upgrade/upgrade.js";
import { type Flags, toOptions } from "../flags.js";
import { finishWith } from "../output.js";

export function addUpgradeCommands(program: Command): void {
  program
    .command("upgrade")
    .description("say what breaks or changes if the clusters move to a Flux version, and the order of steps")
    .requiredOption("--to <version>", "the Flux version to move to, such as 2.8")
    .action(async ({ to }: { to: string }) => {
      const flags = program.opts<Flags>();
      const report = await upgrade({ ...toOptions(flags), to });
      finishWith(report, flags, formatUpgradeReport);
    });
}
