import { unknownRule } from "../../load/config/settings.js";
import type { RuleEntry } from "../../report/rule-reference/entries.js";
import { entryOf } from "../../report/rule-reference/entries.js";
import { RULES, ruleOf } from "../../rules/index.js";

export function listRules(): RuleEntry[] {
  return RULES.map(entryOf);
}

/** Throws `PrefluxError`, with the nearest id, when there is no such rule. */
export function explainRule(id: string): RuleEntry {
  const rule = ruleOf(id);
  if (!rule) throw unknownRule(id, "the argument");
  return entryOf(rule);
}
