import type { Command } from "commander";
import { PrefluxError } from "../../core/errors.js";
import { colorsFor } from "../../report/text-parts.js";
import type { Flags } from "../flags.js";
import { terminal } from "../terminal.js";

async function describeRules(id: string | undefined, { format }: Flags): Promise<string> {
  if (format !== "text" && format !== "json")
    throw new PrefluxError(`preflux rules has no ${format} format`, "Use --format text or --format json.");
  // The reference is much text that no other command needs.
  const { explainRule, formatRule, formatRuleList, listRules } = await import("../../commands/rules.js");
  const entry = id === undefined ? undefined : explainRule(id);
  if (format === "json") return `${JSON.stringify(entry ?? listRules(), null, 2)}\n`;
  const colors = colorsFor(terminal.color);
  return entry ? formatRule(entry, colors) : formatRuleList(listRules(), colors);
}

export function addRulesCommands(program: Command): void {
  program
    .command("rules")
    .argument("[id]", "the rule to explain")
    .description("list the rules, or explain one with an example")
    .action(async (id: string | undefined) => terminal.print(await describeRules(id, program.opts<Flags>())));
}
