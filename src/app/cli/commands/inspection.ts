import { basename } from "node:path";
import type { Command } from "commander";
import { safeLine } from "../../../report/safe-text.js";
import { buildRemarks, formatBuiltObjects } from "../../../report/terminal/build.js";
import { formatDoctor, toolText } from "../../../report/terminal/doctor.js";
import { formatValues } from "../../../report/terminal/values.js";
import { build } from "../../commands/build/build.js";
import { doctor } from "../../commands/doctor/doctor.js";
import { installTools } from "../../commands/tools.js";
import { values } from "../../commands/values/values.js";
import { toOptions } from "../flags.js";
import { failIf, plainFlags, printResult } from "../output.js";
import { terminal } from "../terminal.js";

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
      failIf(report.failures.length > 0, flags);
    });
  program
    .command("values")
    .description("trace each value of a release to its line")
    .argument("<namespace/name>", "the HelmRelease")
    .option("--show-secrets", "print the values of Secrets")
    .action(async (release: string, own: { showSecrets?: boolean }) => {
      const flags = plainFlags(program, "values");
      const report = await values({ ...toOptions(flags), ...own, release });
      printResult(report, flags, formatValues);
      failIf(
        report.releases.some(({ failures }) => failures.length > 0),
        flags,
      );
    });
  program
    .command("doctor")
    .description("show the clusters, versions, sources and tools found")
    .action(async () => {
      const flags = plainFlags(program, "doctor");
      const report = await doctor(toOptions(flags));
      printResult(report, flags, () => formatDoctor(report, terminal.color));
      const hasFailed = report.problems.some(({ severity }) => severity === "error" || flags.failOn === "warning");
      failIf(hasFailed, flags);
    });
  program
    .command("tools")
    .description("install the helm and kustomize that preflux runs")
    .command("install")
    .description("put helm and kustomize in the cache")
    .action(async () => {
      const flags = plainFlags(program, "tools install");
      const tools = await installTools(toOptions(flags));
      const lines = tools.map((tool) => `${safeLine(`${basename(tool.command)} ${toolText(tool)}`)}\n`);
      printResult({ schemaVersion: 1, tools }, flags, () => lines.join(""));
    });
}
