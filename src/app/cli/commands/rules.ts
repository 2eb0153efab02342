import type { Command } from "commander";
import { colorsFor } from "../../../report/terminal/parts.js";
import { formatRule, formatRuleList } from "../../../report/terminal/rules.js";
import { plainFlags, printResult } from "../output.js";
import { terminal } from "../terminal.js";

export function addRulesCommands(program: Command): void {
  program
    .command("rules")
    .argument("[id]", "the rule to explain")
    .description("list the rules, or explain one with an example")
    .action(async (id: string | undefined) => {
      const flags = plainFlags(program, "rules");
      // The reference is much text that no other command needs.
      const { explainRule, listRules } = await import("../../commands/rules.js");
      const colors = colorsFor(terminal.color);
      if (id === undefined) printResult(listRules(), flags, (entries) => formatRuleList(entries, colors));
      else printResult(explainRule(id), flags, (entry) => formatRule(entry, colors));
    });
}
