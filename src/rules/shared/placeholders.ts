// Where an object uses a variable, and advice on placeholders.

import type { ProblemLocation } from "../../build/declared/locations.js";
import { bodyBeforeSubstitution, type Resource } from "../../build/declared/model.js";
import { type FieldPath, leavesOf } from "../../lib/json.js";

export const ESCAPE_HELP =
  "write $${…} to keep the text, or annotate the object kustomize.toolkit.fluxcd.io/substitute: disabled";

/** The fields of an object, before substitution, whose text holds `expression`. */
function fieldsHolding(object: Resource, expression: string): [FieldPath, string][] {
  const body = bodyBeforeSubstitution(object);
  const holds = (text: unknown): text is string =>
    typeof text === "string" && text.replaceAll("$$", "").includes(expression);
  return [...leavesOf(body)].flatMap(([path, value]): [FieldPath, string][] =>
    holds(value) || path.some(holds) ? [[path, String(value)]] : [],
  );
}

export function placeholderLocation(object: Resource, expression: string, label: string): ProblemLocation {
  const start = /^\$\{[^\s}]*\}?/.exec(expression)?.[0] ?? "${";
  const [path = []] = fieldsHolding(object, start)[0] ?? [];
  return { object, path, inside: { text: start }, label };
}

/** The fields of an object that use a variable, in any form. */
export function fieldsUsing(object: Resource, name: string): FieldPath[] {
  return object.uses
    .filter((use) => use.name === name)
    .flatMap(({ bare }) => fieldsHolding(object, `\${${name}${bare ? "}" : ""}`).map(([path]) => path));
}

/** kustomize drops the quotes around a placeholder before Flux substitutes it, but a variable can add new ones. */
export function howToKeepText(expression: string): string {
  return `define a variable quote: '"' and write \${quote}${expression}\${quote}`;
}
