import type { Command } from "commander";
import { formatAuditReport } from "../../../report/audit-formats.js";
import { formatDiffReport } from "../../../report/diff-formats.js";
import { audit } from "../../commands/audit.js";
import { check } from "../../commands/check/check.js";
import { type Flags, toOptions } from "../flags.js";
import { finishWith } from "../output.js";

export function addReportCommands(program: Command): void {
  program
    .command("check", { isDefault: true })
    .description("say what Flux will do with a change (the default)")
    .action(async () => {
      const flags = program.opts<Flags>();
      finishWith(await check(toOptions(flags)), flags);
    });
  program
    .command("diff")
    .description("show the rendered lines that deploy, and that do not")
    .action(async () => {
      const flags = program.opts<Flags>();
      finishWith(await check({ ...toOptions(flags), all: false }), flags, formatDiffReport);
    });
  program
    .command("audit")
    .description("find edits in history that Flux never deployed")
    .action(async () => {
      const flags = program.opts<Flags>();
      finishWith(await audit(toOptions(flags)), flags, formatAuditReport);
    });
}
