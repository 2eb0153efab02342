// Who wrote a field of a built object: the patches that set it, its manifest, and the variables in their text.
import type { AppliedObject, Cluster } from "../../cluster/model.js";
import { CONFIG_FILE } from "../../config/prefluxrc.js";
import { remember, unique } from "../../core/collections.js";
import { type FieldPath, type Json, sameJson, stringAt, valueAt } from "../../core/json.js";
import { type KubeObject, toKubeObject } from "../../core/kube-object.js";
import { placeOf } from "../../findings/locate.js";
import { manifestOf, type Origin, originOf, originOfPatchEntry, within } from "../../findings/origin.js";
import { targetSelects } from "../../kustomize/patch-target.js";
import { documentsOfPatch, manifestsInReach, patchesOf } from "../../kustomize/patches.js";
import type { VariableSource } from "../../report/values-text.js";
import { placeInFile, textOf } from "../../sources/place.js";
import type { YamlDocument } from "../../yaml/document.js";
import { resolvePlainScalar } from "../../yaml/scalars.js";
import { lineOf } from "../head-side.js";

export interface Writing {
  readonly origin: Origin | undefined;
  /** Before substitution. */
  readonly value: Json;
  readonly isPatch: boolean;
}

interface AimedPatch {
  readonly host: Origin | undefined;
  readonly document: YamlDocument;
}

const aimed = new WeakMap<AppliedObject, AimedPatch[]>();

/** The patch documents that reach an object, in the order in which they apply. */
function patchesOn(object: AppliedObject): AimedPatch[] {
  if (!("built" in object.provenance)) return [];
  const { inputs, built, kustomization } = object.provenance;
  const forms = [toKubeObject(built.body), manifestOf(object)?.written].filter((form) => form !== undefined);
  return patchesOf(inputs).flatMap((patch) => {
    if (built.origin && !manifestsInReach(inputs, patch.layer).has(built.origin)) return [];
    const selects = ({ value }: YamlDocument, form: KubeObject): boolean =>
      patch.target
        ? targetSelects(patch.target, form)
        : form.kind === stringAt(value, "kind") && form.name === stringAt(value, "metadata", "name");
    return documentsOfPatch(patch)
      .filter((document) => forms.some((form) => selects(document, form)))
      .map((document) => ({
        document,
        host: patch.file ? { file: patch.file, field: undefined } : originOfPatchEntry(patch, kustomization, "patch"),
      }));
  });
}

interface Setting {
  /** In the patch. */
  readonly at: FieldPath;
  readonly value: Json;
  /** It adds an item to a list, so it overwrites nothing and its position is not known. */
  readonly inserts: boolean;
}

function settingsIn({ value: patch }: YamlDocument, path: FieldPath): Setting[] {
  if (!Array.isArray(patch)) {
    const value = valueAt(patch, ...path);
    return value === undefined ? [] : [{ at: path, value, inserts: false }];
  }
  return patch.flatMap((operation, index): Setting[] => {
    const steps = (stringAt(operation, "path") ?? "")
      .split("/")
      .slice(1)
      .map((step) => step.replaceAll("~1", "/").replaceAll("~0", "~"));
    const leadsThere =
      steps.length <= path.length &&
      steps.every((step, at) => step === String(path[at]) || (step === "-" && typeof path[at] === "number"));
    const rest = path.slice(steps.length);
    const value = valueAt(operation, "value", ...rest);
    if (!leadsThere || value === undefined || stringAt(operation, "op") === "test") return [];
    return [{ at: [index, "value", ...rest], value, inserts: steps.includes("-") }];
  });
}

/** The writing that gives a field its value, and then those that it replaced, the latest first. */
export function writingsOf(object: AppliedObject, path: FieldPath): Writing[] {
  const { provenance } = object;
  const final = valueAt("built" in provenance ? provenance.built.body : object.body, ...path);
  // A JSON patch is read by Go's rules, in which `yes` is true.
  const givesFinal = ({ value }: { value: Json }): boolean =>
    sameJson(value, final) || (typeof value === "string" && resolvePlainScalar(value, "go") === final);
  const patched = remember(aimed, object, () => patchesOn(object)).flatMap(({ host, document }) =>
    settingsIn(document, path)
      .filter((setting) => !setting.inserts || givesFinal(setting))
      .map(({ at, value }) => ({ origin: host && within(host, document.field(at)), value, isPatch: true })),
  );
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

function variableIn(cluster: Cluster, user: AppliedObject, name: string): UsedVariable {
  const value = cluster.appliers.get(user.applierId)?.variables?.values.get(name);
  if (!value) return { name, state: name in user.unknowns ? "unknown" : "unset", location: null, isSecret: false };
  const { setBy, path, text, isSecret } = value;
  const config = cluster.side.tree.files.get(CONFIG_FILE);
  const place = setBy
    ? placeOf({ object: setBy, path, label: "" })
    : config && placeInFile(config, ["clusters", cluster.entry.name, "variables", name]);
  // An env file is one value to kustomize, but each variable has its line.
  const isEnvFile = setBy !== undefined && originOf(setBy, path)?.field === undefined;
  const envLine = isEnvFile
    ? textOf(place?.file)
        .split("\n")
        .findIndex((line) => line.startsWith(`${name}=`))
    : -1;
  const location = lineOf(place && envLine >= 0 ? { ...place, line: envLine + 1 } : place);
  const unread = isSecret ? "encrypted" : "unknown";
  return { name, state: text === undefined ? unread : "set", location, isSecret };
}

/** The variables in the text at `origin`. A patch in a Kustomization's spec is substituted by that one's parent first. */
export function variablesAt(cluster: Cluster, object: AppliedObject, origin: Origin | undefined): UsedVariable[] {
  const users = [object];
  for (const { provenance } of users) {
    const parent = "built" in provenance ? provenance.kustomization : provenance.template;
    if (parent && !users.includes(parent)) users.push(parent);
  }
  const names = [...(origin ? writtenText(origin) : "").matchAll(/\$\{#?(\w+)/g)].map(([, name = ""]) => name);
  return unique(names).flatMap((name) => {
    const user = users.find(({ uses, unknowns }) => name in unknowns || uses.some((use) => use.name === name));
    return user ? [variableIn(cluster, user, name)] : [];
  });
}
