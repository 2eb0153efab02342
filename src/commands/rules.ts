import { unknownRule } from "../config/settings.js";
import { isRuleId, RULE_IDS } from "../core/rule-ids.js";
import { entryOf, type RuleEntry } from "../rules/reference/entries.js";

export function listRules(): RuleEntry[] {
  return RULE_IDS.map(entryOf);
}

/** Throws `PrefluxError`, with the nearest id, when there is no such rule. */
export function explainRule(id: string): RuleEntry {
  if (!isRuleId(id)) throw unknownRule(id, "the argument");
  return entryOf(id);
}
