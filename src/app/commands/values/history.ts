// Who wrote a field of a built object: the patches that set it, its manifest, and the variables in their text.
import type { Declared, Resource } from "../../../build/declared/model.js";
import { spanOf } from "../../../build/origins/locate.js";
import { manifestOf, type Origin, originInPatch, originOf } from "../../../build/origins/origin.js";
import { type AimedPatch, type PatchSetting, patchesOn, settingsIn } from "../../../build/origins/patch-settings.js";
import { remember, unique } from "../../../lib/collections.js";
import { spanInFile, textOf } from "../../../lib/files/span.js";
import { type FieldPath, type Json, sameJson, valueAt } from "../../../lib/json.js";
import { resolvePlainScalar } from "../../../lib/yaml/scalars.js";
import { CONFIG_FILE } from "../../../load/config/prefluxrc.js";
import type { VariableSource } from "../../../report/terminal/values.js";
import { lineOf } from "../line-of.js";

export interface Writing {
  readonly origin: Origin | undefined;
  /** Before substitution. */
  readonly value: Json;
  readonly isPatch: boolean;
}

const aimedAt = new WeakMap<Resource, AimedPatch[]>();

function patchSettingsOf(object: Resource, path: FieldPath): (Writing & PatchSetting)[] {
  if (!("built" in object.provenance)) return [];
  const { inputs, built, kustomization } = object.provenance;
  return remember(aimedAt, object, () => patchesOn(inputs, built, manifestOf(object)?.written)).flatMap((aimed) =>
    settingsIn(aimed.document, path).map((setting) => ({
      ...setting,
      origin: originInPatch(aimed, kustomization, setting.at),
      isPatch: true,
    })),
  );
}

/** The writing that gives a field its value, and then those that it replaced, the latest first. */
export function writingsOf(object: Resource, path: FieldPath): Writing[] {
  const { provenance } = object;
  const final = valueAt("built" in provenance ? provenance.built.body : object.body, ...path);
  // A JSON patch is read by Go's rules, in which `yes` is true.
  const givesFinal = ({ value }: { value: Json }): boolean =>
    sameJson(value, final) || (typeof value === "string" && resolvePlainScalar(value, "go") === final);
  const patched = patchSettingsOf(object, path).filter((setting) => !setting.inserts || givesFinal(setting));
  const manifest = manifestOf(object);
  const value = valueAt(manifest?.written.body, ...path);
  const own =
    manifest && value !== undefined
      ? [
          {
            origin: { file: manifest.file, field: manifest.document.field([...manifest.prefix, ...path]) },
            value,
            isPatch: false,
          },
        ]
      : [];
  const all: Writing[] = [...patched.reverse(), ...own];
  const winner = typeof final === "object" && all.length > 0 ? 0 : all.findIndex(givesFinal);
  if (winner >= 0) return all.slice(winner);
  return [
    { origin: originOf(object, path), value: final ?? null, isPatch: false },
    ...all.filter(({ isPatch }) => isPatch),
  ];
}

function writtenText({ file, field }: Origin): string {
  if (!field || field.style === "collection") return "";
  const lines = textOf(file)
    .split("\n")
    .slice(field.value.line - 1, field.lastLine);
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
  const config = declared.revision.tree.files.get(CONFIG_FILE);
  const span = setBy
    ? spanOf({ object: setBy, path, label: "" })
    : config && spanInFile(config, ["clusters", declared.clusterRoot.name, "variables", name]);
  // An env file is one value to kustomize, but each variable has its line.
  const isEnvFile = setBy !== undefined && originOf(setBy, path)?.field === undefined;
  const envLine = isEnvFile
    ? textOf(span?.file)
        .split("\n")
        .findIndex((line) => line.startsWith(`${name}=`))
    : -1;
  const location = lineOf(span && envLine >= 0 ? { ...span, line: envLine + 1 } : span);
  const unread = isSecret ? "encrypted" : "unknown";
  return { name, state: text === undefined ? unread : "set", location, isSecret };
}

/** The variables in the text at `origin`. A patch in a Kustomization's spec is substituted by that one's parent first. */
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
