// What has a say in a field of a built object, besides the line that sets it.

import { documentsOf, type Span } from "../../lib/files/span.js";
import { type FieldPath, sameJson, valueAt } from "../../lib/json.js";
import { isWithin } from "../../lib/paths.js";
import type { FieldRef } from "../declared/locations.js";
import { type Owner, originFileOf, type Resource } from "../declared/model.js";
import { entriesLeadingTo } from "../kustomize/entries.js";
import type { BuildInputs, KustomizeLayer } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import { manifestsInReach } from "../kustomize/patches.js";
import { manifestOf, type Origin, originOf, originOfEntry } from "./origin.js";
import { patchesOn } from "./patch-settings.js";

/** Lines of a file, or a field of another object, which has influences of its own. */
export type Influence = Origin | FieldRef | Span;

/** A field, as one side's build of its Kustomization has it or would have it. */
interface Question {
  readonly object: Resource;
  readonly built: BuiltDocument;
  readonly path: FieldPath;
  readonly own: Owner;
  readonly inputs: BuildInputs;
  /** The same Kustomization on the other side. */
  readonly other: Owner | undefined;
}

/** The fields that kustomize's transformers write, and their settings in a kustomization file and in a Flux spec. */
const TRANSFORMERS: readonly (readonly [writes: RegExp, inFile: readonly string[], inSpec: readonly string[]])[] = [
  [
    /^metadata\.name(space)?$/,
    ["namespace", "namePrefix", "nameSuffix"],
    ["targetNamespace", "namePrefix", "nameSuffix"],
  ],
  [/\b(labels|selector)\b/, ["commonLabels", "labels"], ["commonMetadata"]],
  [/\bannotations\b/, ["commonAnnotations"], ["commonMetadata"]],
  [/\.image$/, ["images"], ["images"]],
  [/^spec\.replicas$/, ["replicas"], []],
  // A generated name ends in a hash of the content.
  [/\.(name|secretName)$/, ["configMapGenerator", "secretGenerator"], []],
];

const DELETES_OR_RENAMES = /\$patch["']?: *["']?delete|\/metadata\/name/;

function isIdentity(path: FieldPath): boolean {
  return /^metadata\.name(space)?$/.test(path.join("."));
}

/** Those of the Flux Kustomization's fields that this side sets, and the other side does not or not alike. */
function inSpec({ own: { manifest, spec }, other }: Question, fields: readonly string[]): FieldRef[] {
  return fields.flatMap((field) => {
    const path = field.split(".");
    const value = valueAt(spec, ...path);
    const isEdited = value !== undefined && !sameJson(value, valueAt(other?.spec, ...path));
    return manifest && isEdited ? { object: manifest, path: ["spec", ...path] } : [];
  });
}

function inLayer({ file, written }: KustomizeLayer, key: string): Origin[] {
  return file && written[key] ? [{ file, field: documentsOf(file, "go")[0]?.field([key]) }] : [];
}

function variablesIn({ object, built, path, own, other }: Question): FieldRef[] {
  const written = JSON.stringify(valueAt(built.body, ...(isIdentity(path) ? ["metadata"] : path))) ?? "";
  const used = new Set([...written.matchAll(/\$\{(\w+)/g)].map(([, name = ""]) => name));
  return [...used].flatMap((name) => {
    const variable = own.variables?.values.get(name);
    const isEdited = variable?.mark !== other?.variables?.values.get(name)?.mark;
    return variable?.setBy && variable.setBy !== object && isEdited
      ? { object: variable.setBy, path: variable.path }
      : [];
  });
}

/** An origin and, if only this side reads its file, the entries that lead there. */
function withEntries({ own, inputs, other }: Question, origin: Origin): Origin[] {
  const { files } = inputs.request.artifact.tree;
  const file = [...inputs.files.keys()].find((each) => files.get(each) === origin.file);
  const entries = file === undefined || other?.inputs?.files.has(file) ? [] : entriesLeadingTo(inputs, file);
  return [...entries.flatMap((entry) => originOfEntry(entry, own.manifest) ?? []), origin];
}

function settingOf(question: Question): Origin[] {
  const { object, path, own } = question;
  const copy = own.objects.includes(object) ? object : own.objects.find(({ key }) => key === object.key);
  const origin = copy && originOf(copy, path);
  return origin ? withEntries(question, origin) : [];
}

function transformersOf(question: Question): Influence[] {
  const { built, path, inputs } = question;
  const layers = inputs.layers.filter((layer) => manifestsInReach(inputs, layer).has(built.origin ?? "")).reverse();
  const transformers = layers.length > 0 ? TRANSFORMERS.filter(([writes]) => writes.test(path.join("."))) : [];
  return transformers.flatMap(([, fileKeys, specKeys]) => [
    ...inSpec(question, specKeys),
    ...layers
      .flatMap((layer) => fileKeys.flatMap((key) => inLayer(layer, key)))
      .flatMap((origin) => withEntries(question, origin)),
  ]);
}

/** What can keep an object out of this side's output although its manifest is there. */
function removersOf({ object, built, own, inputs, other }: Question): Influence[] {
  if (own.objects.some(({ key }) => key === object.key)) return [];
  const { artifact } = inputs.request;
  const origin = built.origin ?? "";
  const ignoreRule = artifact.checkout.isFile(origin) && !artifact.has(origin) && artifact.explainAbsence(origin).span;
  if (ignoreRule) return [ignoreRule];
  // A directory that gets a kustomization file is no longer scanned.
  const newLists = inputs.layers.filter(
    ({ path, directory }) => isWithin(origin, directory) && !other?.inputs?.files.has(path),
  );
  const patches = patchesOn(inputs, built, manifestOf(object)?.written).flatMap(({ patch }) =>
    DELETES_OR_RENAMES.test(patch.text) ? patch : [],
  );
  return [
    ...newLists.flatMap((layer) => inLayer(layer, "resources")),
    ...patches.flatMap((patch) => originOfEntry(patch, own.manifest) ?? []),
    ...patches.flatMap(({ file }) => (file ? { file, field: undefined } : [])),
  ];
}

/** On the side of `own`, likeliest first. Whether the change edits any of them is for the caller to see. */
export function influencesOn({ object, path }: FieldRef, own: Owner, other: Owner | undefined): Influence[] {
  const { inputs, manifest } = own;
  if (!inputs || !("built" in object.provenance) || !originFileOf(object)) return [];
  if (!other && manifest) return [{ object: manifest, path: ["metadata", "name"] }];
  const { built } = object.provenance;
  const question = { object, built, path, own, inputs, other };
  const isOnBothSides = [own, other].every((side) => side?.objects.some(({ key }) => key === object.key));
  return [
    ...variablesIn(question),
    ...inSpec(question, isOnBothSides ? [] : ["path", "sourceRef", "kubeConfig"]),
    ...settingOf(question),
    ...transformersOf(question),
    ...removersOf(question),
    ...inSpec(question, built.text ? [other?.variables ? "postBuild.substituteFrom" : "postBuild"] : []),
    ...inSpec(question, object.isEncrypted ? ["decryption"] : []),
  ];
}
