import { basename } from "node:path";
import type { Command } from "commander";
import { hostFor } from "../../../build/workspace.js";
import { PrefluxError } from "../../../lib/errors.js";
import { Toolbox } from "../../../lib/tools/toolbox.js";
import { unknownRule } from "../../../load/config/settings.js";
import { entryOf } from "../../../report/rule-reference/entries.js";
import { safeLine } from "../../../report/safe-text.js";
import { buildRemarks, formatBuiltObjects } from "../../../report/terminal/build.js";
import { formatDoctor, toolText } from "../../../report/terminal/doctor.js";
import { colorsFor } from "../../../report/terminal/parts.js";
import { formatRule, formatRuleList } from "../../../report/terminal/rules.js";
import { formatValues } from "../../../report/terminal/values.js";
import { RULES, ruleOf } from "../../../rules/index.js";
import { build } from "../../commands/build/build.js";
import { doctor } from "../../commands/doctor/doctor.js";
import { values } from "../../commands/values/values.js";
import { nonEmpty, toOptions } from "../flags.js";
import { failIf, plainFlags, printResult } from "../output.js";
import { terminal } from "../terminal.js";

/** The commands that show what preflux sees and knows. */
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
    .description("show a release's final values, and the line that sets each")
    .argument("<namespace/name>", "the HelmRelease")
    .argument("[key]", "only the values under this key, such as image.tag", nonEmpty)
    .option("--show-secrets", "print the values of Secrets")
    .action(async (release: string, key: string | undefined, own: { showSecrets?: boolean }) => {
      const flags = plainFlags(program, "values");
      const report = await values({ ...toOptions(flags), ...own, release, key });
      printResult(report, flags, formatValues);
      failIf(
        report.releases.some(({ failures }) => failures.length > 0),
        flags,
      );
    });
  program
    .command("doctor")
    .description("show which clusters, versions, sources and tools were found")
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
      if (flags.offline) {
        throw new PrefluxError(
          "nothing is installed when offline",
          "Run it without --offline, or put helm and kustomize on PATH; `preflux doctor` shows which ones it finds.",
        );
      }
      const tools = await new Toolbox(hostFor(toOptions(flags))).installAll();
      const lines = tools.map((tool) => `${safeLine(`${basename(tool.command)} ${toolText(tool)}`)}\n`);
      printResult({ schemaVersion: 1, tools }, flags, () => lines.join(""));
    });
  program
    .command("rules")
    .argument("[id]", "the rule to explain")
    .description("list the rules, or explain one with an example")
    .action((id: string | undefined) => {
      const flags = plainFlags(program, "rules");
      const colors = colorsFor(terminal.color);
      if (id === undefined) return printResult(RULES.map(entryOf), flags, (entries) => formatRuleList(entries, colors));
      const rule = ruleOf(id);
      if (!rule) throw unknownRule(id, "the argument");
      printResult(entryOf(rule), flags, (entry) => formatRule(entry, colors));
    });
}
