import type { Command } from "commander";
import { build } from "../../commands/build.js";
import { PrefluxError } from "../../core/errors.js";
import { buildRemarks, formatBuiltObjects } from "../../report/build-text.js";
import { inertJson } from "../../report/safe-text.js";
import { type Flags, toOptions } from "../flags.js";
import { terminal } from "../terminal.js";

/** The shared flags, for a command whose only formats are text and JSON. */
export function plainFlags(program: Command, command: string): Flags {
  const flags = program.opts<Flags>();
  if (flags.format === "text" || flags.format === "json") return flags;
  throw new PrefluxError(`preflux ${command} has no ${flags.format} format`, "Use --format text or --format json.");
}

export function printResult<Result>(result: Result, flags: Flags, asText: (result: Result) => string): void {
  terminal.print(flags.format === "json" ? inertJson(result) : asText(result));
}

export function exitCodeFor(hasFailed: boolean, { failOn }: Flags): number {
  return Number(hasFailed && failOn !== "never");
}

export function addInspectionCommands(program: Command): void {
  program
    .command("build")
    .description("print the objects that Flux would apply")
    .argument("[name]", "only this Kustomization or HelmRelease: name or namespace/name")
    .option("--charts", "add what the charts render")
    .option("--show-secrets", "print the values of Secrets")
    .action(async (name: string | undefined, own: { charts?: boolean; showSecrets?: boolean }) => {
      const flags = plainFlags(program, "build");
      const report = await build({ ...toOptions(flags), ...own, name });
      printResult(report, flags, formatBuiltObjects);
      for (const remark of buildRemarks(report)) terminal.log(remark);
      process.exitCode = exitCodeFor(report.failures.length > 0, flags);
    });
}
