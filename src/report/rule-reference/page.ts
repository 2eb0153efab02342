import { groupBy } from "../../lib/collections.js";
import { EXAMPLE_REPOSITORY } from "../../rules/examples/repository.js";
import { RULES } from "../../rules/index.js";
import { entryOf, type RuleEntry } from "./entries.js";

const INTRODUCTION = `<!-- Written by scripts/write-rule-reference.mjs from the rules in src/rules/. Edit those, not this. -->

# Rules

An **error** means that Flux will fail, or will not do what the diff says. A **warning** is probably not what was meant.
A **notice** is worth knowing. \`preflux rules ID\` shows any entry of this page in the terminal.

| To let a finding through | Write |
|---|---|
| Once, still shown | \`--accept RULE[:NAME]\`, or the trailer \`Preflux-Accept: RULE[:NAME]\` in a commit of the change |
| At one place | \`# preflux-ignore: RULE why\` on, or directly above, a line that it points at |
| Everywhere | \`rules: { RULE: off }\`, or another severity, in \`.prefluxrc\` |

What Flux does is taken from its source code, and has not been observed on a live cluster. Each example is an edit to
[one small repository](#the-example-repository), and the tests run them all.`;

function fenced(language: string, text: string): string {
  return `\`\`\`${language}\n${text.trimEnd()}\n\`\`\``;
}

function folded(title: string, body: string): string {
  return `<details><summary>${title}</summary>\n\n${body}\n\n</details>`;
}

function contentsRow([family, entries]: [string, readonly RuleEntry[]]): string {
  return `| ${family} | ${entries.map(({ id }) => `[${id}](#${id})`).join(", ")} |`;
}

function section({ id, severity, fluxDoes, firesWhen, safeWay, example, nearMiss }: RuleEntry): string[] {
  return [
    `### ${id}`,
    `**${severity}** · ${firesWhen}`,
    `${fluxDoes} **The safe way:** ${safeWay}`,
    folded("Example", fenced("diff", `${example}\n${nearMiss}`)),
  ];
}

/** The text of docs/rules.md. */
export function referencePage(): string {
  const families = [...groupBy(RULES.map(entryOf), ({ family }) => family)];
  const files = Object.entries(EXAMPLE_REPOSITORY).map(([path, text]) => `# ${path}\n${text}`);
  const blocks = [
    INTRODUCTION,
    ["| Family | Rules |", "|---|---|", ...families.map(contentsRow)].join("\n"),
    ...families.flatMap(([family, entries]) => [`## ${family}`, ...entries.flatMap(section)]),
    "## The example repository",
    "The cluster `production` runs Flux 2.6. Its Kustomization `apps` applies a claim, and a release of a chart in Git.",
    folded("Its files", fenced("yaml", files.join("\n"))),
  ];
  return `${blocks.join("\n\n")}\n`;
}
