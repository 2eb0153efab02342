import { groupBy } from "../../lib/collections.js";
import { EXAMPLE_REPOSITORY } from "../../rules/examples/repository.js";
import { RULES } from "../../rules/index.js";
import { fenced, folded } from "../markdown/syntax.js";
import { entryOf, type RuleEntry } from "./entries.js";

const INTRODUCTION = `<!-- Written by scripts/write-rule-reference.mjs from the rules in src/rules/. Edit those, not this. -->

# Rules

An **error** means that Flux will fail, or will not do what the diff says. A **warning** is probably a mistake.
A **notice** is worth knowing. \`preflux rules ID\` shows any rule of this page in the terminal.

| To let a finding through | Write |
|---|---|
| For one change; it is still shown | \`--accept RULE[:NAME]\`, or the trailer \`Preflux-Accept: RULE[:NAME]\` in a commit of the change |
| On one line | \`# preflux-ignore: RULE why\` on, or directly above, a line that it points at |
| Everywhere | \`rules: { RULE: off }\`, or another severity, in \`.prefluxrc\` |

What Flux does is taken from its source code, and has not been observed on a live cluster. Each example is an edit to
[one small repository](#the-example-repository), and the tests run them all.`;

function contentsRow([family, entries]: [string, readonly RuleEntry[]]): string {
  return `| ${family} | ${entries.map(({ id }) => `[${id}](#${id})`).join(", ")} |`;
}

function section({ id, severity, fluxDoes, firesWhen, safeWay, example, nearMiss }: RuleEntry): string[] {
  return [
    `### ${id}`,
    `**${severity}** · ${firesWhen}`,
    `${fluxDoes} **The safe way:** ${safeWay}`,
    folded("Example", fenced(`${example}\n${nearMiss}`, "diff")),
  ];
}

/** The text of docs/rules.md. */
export function referencePage(): string {
  const families = [...groupBy(RULES.map(entryOf), ({ family }) => family)];
  const files = Object.entries(EXAMPLE_REPOSITORY).map(([path, text]) => `# ${path}\n${text}`);
  const blocks = [
    INTRODUCTION,
    ["| Category | Rules |", "|---|---|", ...families.map(contentsRow)].join("\n"),
    ...families.flatMap(([family, entries]) => [`## ${family}`, ...entries.flatMap(section)]),
    "## The example repository",
    "The cluster `production` runs Flux 2.6. Its Kustomization `apps` applies a PersistentVolumeClaim, and a HelmRelease whose chart is in Git.",
    folded("Its files", fenced(files.join("\n").trimEnd(), "yaml")),
  ];
  return `${blocks.join("\n\n")}\n`;
}
