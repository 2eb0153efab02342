import { diffOf, type ExampleEdit } from "../../rules/examples/edits.js";
import type { Example, ExampleFlags, ValidExample } from "../../rules/examples/example.js";
import type { Rule } from "../../rules/rule.js";

/** A rule as `preflux rules` and the docs show it. Each example is a diff whose parts have `#` lines as headings. */
export interface RuleEntry extends Pick<Rule, "id" | "severity" | "summary" | "firesWhen" | "safeWay"> {
  readonly family: Rule["category"];
  readonly fluxDoes: string;
  readonly example: string;
  readonly nearMiss: string;
}

function part(heading: string, edits: readonly ExampleEdit[] = []): string[] {
  return edits.length > 0 ? [`# ${heading}`, ...diffOf(edits)] : [];
}

/** `, checked with --flux-version 2.8` */
function checkedWith(flags: ExampleFlags | undefined): string {
  const words = Object.entries(flags ?? {}).map(
    ([name, value]) => `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)} ${value}`,
  );
  return words.length > 0 ? `, checked with ${words.join(" ")}` : "";
}

function exampleText({ merged, change = [], flags, inCluster }: Example): string {
  const live = inCluster ? `, with --context for a cluster in which ${inCluster}` : "";
  const heading = `# Fires ${change.length > 0 ? "on this change" : "with no change"}${checkedWith(flags)}${live}`;
  return [...part("Already on main", merged), heading, ...diffOf(change)].join("\n");
}

function nearMissText({ when, mergedFirst, also, instead, flags, leaves }: ValidExample): string {
  const how = mergedFirst ? "; merge first" : also ? "; add to the change" : instead ? "; change instead" : "";
  const heading = `# Quiet ${when}${leaves ? ` (${leaves} fires)` : ""}${checkedWith(flags)}${how}`;
  return [heading, ...diffOf(mergedFirst ?? also ?? instead ?? [])].join("\n");
}

export function entryOf({ id, category, severity, summary, why, firesWhen, safeWay, examples }: Rule): RuleEntry {
  const texts = { example: exampleText(examples.invalid), nearMiss: nearMissText(examples.valid) };
  return { id, family: category, severity, summary, fluxDoes: why, firesWhen, safeWay, ...texts };
}
