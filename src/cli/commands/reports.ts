import type { Command } from "commander";
import manifest from "../../../package.json" with { type: "json" };
import { audit } from "../../commands/audit.js";
import { check } from "../../commands/check.js";
import { fails, type Report } from "../../core/report.js";
import { formatAuditReport } from "../../report/audit-text.js";
import { formatDiffReport } from "../../report/diff-text.js";
import { type Format, type FormatOptions, formatReport } from "../../report/formats.js";
import { RULES } from "../../rules/catalog.js";
import { type Flags, toOptions } from "../flags.js";
import { terminal } from "../terminal.js";

export function printReport<Shown extends Report>(
  report: Shown,
  flags: Flags,
  format: (report: Shown, format: Format, options: FormatOptions) => string = formatReport,
): void {
  terminal.print(format(report, flags.format, { color: terminal.color, toolVersion: manifest.version, rules: RULES }));
}

export function addReportCommands(program: Command): void {
  program
    .command("check", { isDefault: true })
    .description("say what Flux will do with a change (the default)")
    .action(async () => {
      const flags = program.opts<Flags>();
      const report = await check(toOptions(flags));
      printReport(report, flags);
      process.exitCode = Number(fails(report, flags.failOn));
    });
  program
    .command("diff")
    .description("show the rendered lines that deploy, and that do not")
    .action(async () => {
      const flags = program.opts<Flags>();
      const report = await check({ ...toOptions(flags), all: false });
      printReport(report, flags, formatDiffReport);
      process.exitCode = Number(fails(report, flags.failOn));
    });
  program
    .command("audit")
    .description("find edits in history that Flux never deployed")
    .action(async () => {
      const flags = program.opts<Flags>();
      const report = await audit(toOptions(flags));
      printReport(report, flags, formatAuditReport);
      process.exitCode = Number(fails(report, flags.failOn));
    });
}
