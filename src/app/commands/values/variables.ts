// The postBuild variables that a value uses, and where each is set.
import type { Declared, Resource } from "../../../build/declared/model.js";
import { originOf } from "../../../build/origins/assignments.js";
import { spanOf } from "../../../build/origins/locate.js";
import type { Origin } from "../../../build/origins/origin.js";
import { unique } from "../../../lib/collections.js";
import { linesOf, spanInFile } from "../../../lib/files/span.js";
import type { VariableSource } from "../../../report/terminal/values.js";
import { lineOf } from "../line-of.js";

function writtenText({ file, field }: Origin): string {
  if (!field || field.style === "collection") return "";
  const lines = linesOf(file).slice(field.value.line - 1, field.lastLine);
  const text = lines.join("\n").slice(field.value.column - 1);
  return field.style === "plain" ? text.replace(/\s#.*/g, "") : text;
}

export interface UsedVariable extends VariableSource {
  readonly isSecret: boolean;
}

function variableIn(declared: Declared, user: Resource, name: string): UsedVariable {
  const value = declared.owners.get(user.ownerId)?.variables?.values.get(name);
  if (!value) return { name, state: name in user.unknowns ? "unknown" : "unset", location: null, isSecret: false };
  const { setBy, path, text, isSecret } = value;
  const config = Object.hasOwn(declared.facts.variables, name)
    ? declared.request.workspace.settings.source.file
    : undefined;
  const span = setBy
    ? spanOf({ object: setBy, path, label: "" })
    : config && spanInFile(config, ["clusters", declared.clusterRoot.name, "variables", name]);
  // An env file is one value to kustomize, but each variable has its line.
  const isEnvFile = setBy !== undefined && originOf(setBy, path)?.field === undefined;
  const envLine = isEnvFile && span ? linesOf(span.file).findIndex((line) => line.startsWith(`${name}=`)) : -1;
  const location = lineOf(span && envLine >= 0 ? { ...span, line: envLine + 1 } : span);
  const unread = isSecret && setBy ? "encrypted" : "unknown";
  return { name, state: text === undefined ? unread : "set", location, isSecret };
}

/** The variables in the text at `origin`. The parent of a Kustomization substitutes in that Kustomization's patches first. */
export function variablesAt(declared: Declared, object: Resource, origin: Origin | undefined): UsedVariable[] {
  const users = [object];
  for (const { provenance } of users) {
    const parent = "built" in provenance ? provenance.kustomization : "template" in provenance && provenance.template;
    if (parent && !users.includes(parent)) users.push(parent);
  }
  const names = [...(origin ? writtenText(origin) : "").matchAll(/\$\{#?(\w+)/g)].map(([, name = ""]) => name);
  return unique(names).flatMap((name) => {
    const user = users.find(({ uses, unknowns }) => name in unknowns || uses.some((use) => use.name === name));
    return user ? [variableIn(declared, user, name)] : [];
  });
}
