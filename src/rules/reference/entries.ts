import type { RuleId } from "../../core/rule-ids.js";
import { ruleOf } from "../catalog.js";
import type { Rule } from "../rule.js";
import { DESTRUCTION_RULES } from "./destruction.js";
import { diffOf, type Edit } from "./edits.js";
import { EFFECT_RULES } from "./effect.js";
import type { ExampleFlags, Explanation } from "./explanation.js";
import { FAILURE_RULES } from "./failures.js";
import { VERSION_RULES } from "./versions.js";

export const EXPLANATIONS: Readonly<Record<RuleId, Explanation>> = {
  ...EFFECT_RULES,
  ...VERSION_RULES,
  ...FAILURE_RULES,
  ...DESTRUCTION_RULES,
};

/** A rule as the reference shows it. Each example is a diff whose parts have `#` lines as headings. */
export interface RuleEntry
  extends Pick<Rule, "id" | "family" | "severity" | "summary">,
    Pick<Explanation, "fluxDoes" | "firesWhen" | "safeWay"> {
  readonly example: string;
  readonly nearMiss: string;
}

function part(heading: string, edits: readonly Edit[] = []): string[] {
  return edits.length > 0 ? [`# ${heading}`, ...diffOf(edits)] : [];
}

/** `, checked with --flux-version 2.8` */
function checkedWith(flags: ExampleFlags | undefined): string {
  const words = Object.entries(flags ?? {}).map(
    ([name, value]) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} ${value}`,
  );
  return words.length > 0 ? `, checked with ${words.join(" ")}` : "";
}

function exampleText({ example: { merged, change = [], flags } }: Explanation): string {
  const heading = `# Fires ${change.length > 0 ? "on this change" : "with no change"}${checkedWith(flags)}`;
  return [...part("Already on main", merged), heading, ...diffOf(change)].join("\n");
}

function nearMissText({ nearMiss: { when, mergedFirst, also, instead, flags, leaves } }: Explanation): string {
  const how = mergedFirst ? "; merge first" : also ? "; add to the change" : instead ? "; change instead" : "";
  const heading = `# Quiet ${when}${leaves ? ` (${leaves} fires)` : ""}${checkedWith(flags)}${how}`;
  return [heading, ...diffOf(mergedFirst ?? also ?? instead ?? [])].join("\n");
}

export function entryOf(id: RuleId): RuleEntry {
  const { family, severity, summary } = ruleOf(id);
  const explanation = EXPLANATIONS[id];
  const { fluxDoes, firesWhen, safeWay } = explanation;
  const examples = { example: exampleText(explanation), nearMiss: nearMissText(explanation) };
  return { id, family, severity, summary, fluxDoes, firesWhen, safeWay, ...examples };
}
