// A finding often shows in a file that the change does not touch. These functions find the edit that causes it.

import { linesOf, type Span } from "../../lib/files/span.js";
import { changedPaths } from "../../lib/git/tree.js";
import { sameJson, valueAt } from "../../lib/json.js";
import { baseName, isWithin } from "../../lib/paths.js";
import type { FieldRef } from "../declared/locations.js";
import { type Declared, type Owner, originFileOf, type Resource } from "../declared/model.js";
import { type ClusterPair, inputsHash } from "../fleet.js";
import { entriesLeadingTo } from "../kustomize/entries.js";
import type { BuildInputs } from "../kustomize/inputs.js";
import type { BuiltDocument } from "../kustomize/output.js";
import { patchesOn } from "../kustomize/patches.js";
import { originOf, originOfEntry } from "./assignments.js";
import { editLocation, firstEdit, newLines, spanOf } from "./locate.js";
import { manifestOf, type Origin, originInLayer } from "./origin.js";
import { transformersOf } from "./transformers.js";

/** What may have caused a field to change: lines of a file, or a field of another object, which has causes of its own. */
type Candidate = Origin | FieldRef | Span;

const DELETES_OR_RENAMES = /\$patch["']?: *["']?delete|\/metadata\/name/;

/** What affects a field in the build `own`, likeliest first. `other` is the same Kustomization at the other revision. */
function candidatesFor({ object, path }: FieldRef, own: Owner, other: Owner | undefined): Candidate[] {
  const { inputs, manifest } = own;
  if (!inputs || !("built" in object.provenance) || !originFileOf(object)) return [];
  if (!other && manifest) return [{ object: manifest, path: ["metadata", "name"] }];
  const { built } = object.provenance;
  const editedInSpec = (fields: readonly string[]): FieldRef[] =>
    fields.flatMap((field) => {
      const [value, otherValue] = [own, other].map((owner) => valueAt(owner?.spec, ...field.split(".")));
      const isEdited = value !== undefined && !sameJson(value, otherValue);
      return manifest && isEdited ? { object: manifest, path: ["spec", ...field.split(".")] } : [];
    });
  // If only this revision reads a file, the entries that list the file come before the line in it.
  const withEntries = (origin: Origin): Origin[] => {
    const file = [...inputs.files.keys()].find((each) => inputs.request.artifact.tree.files.get(each) === origin.file);
    const entries = file === undefined || other?.inputs?.files.has(file) ? [] : entriesLeadingTo(inputs, file);
    return [...entries.flatMap((entry) => originOfEntry(entry, manifest) ?? []), origin];
  };
  const isIdentity = /^metadata\.name(space)?$/.test(path.join("."));
  const text = JSON.stringify(valueAt(built.body, ...(isIdentity ? ["metadata"] : path))) ?? "";
  const editedVariables = [...text.matchAll(/\$\{(\w+)/g)].flatMap(([, name = ""]) => {
    const [variable, otherVariable] = [own, other].map((owner) => owner?.variables?.values.get(name));
    const isEdited = variable?.hash !== otherVariable?.hash;
    return variable?.setBy && variable.setBy !== object && isEdited
      ? { object: variable.setBy, path: variable.path }
      : [];
  });
  const copy = own.objects.includes(object) ? object : own.objects.find(({ key }) => key === object.key);
  const origin = copy && originOf(copy, path);
  const isInBoth = copy && other?.objects.some(({ key }) => key === object.key);
  return [
    ...editedVariables,
    ...editedInSpec(isInBoth ? [] : ["path", "sourceRef", "kubeConfig"]),
    ...(origin ? withEntries(origin) : []),
    ...transformersOf(inputs, built, path).flatMap(({ inSpec, inFiles }) => [
      ...editedInSpec(inSpec),
      ...inFiles.flatMap(withEntries),
    ]),
    ...(copy ? [] : removersOf(object, built, inputs, manifest, other?.inputs)),
    ...editedInSpec(built.text ? [other?.variables ? "postBuild.substituteFrom" : "postBuild"] : []),
    ...editedInSpec(object.isEncrypted ? ["decryption"] : []),
  ];
}

/** What can keep an object out of a build's output although its manifest exists. */
function removersOf(
  object: Resource,
  built: BuiltDocument,
  inputs: BuildInputs,
  kustomization: Resource | undefined,
  other: BuildInputs | undefined,
): Candidate[] {
  const { artifact } = inputs.request;
  const origin = built.origin ?? "";
  const ignoreRule = artifact.checkout.isFile(origin) && !artifact.has(origin) && artifact.explainAbsence(origin).span;
  if (ignoreRule) return [ignoreRule];
  // A directory that gets a kustomization file is no longer scanned.
  const newLayers = inputs.layers.filter(
    ({ path, directory }) => isWithin(origin, directory) && !other?.files.has(path),
  );
  const patches = patchesOn(inputs, built, manifestOf(object)?.written).flatMap(({ patch }) =>
    DELETES_OR_RENAMES.test(patch.text) ? patch : [],
  );
  return [
    ...newLayers.flatMap((layer) => (layer.written.resources && originInLayer(layer, ["resources"])) || []),
    ...patches.flatMap((patch) => originOfEntry(patch, kustomization) ?? []),
    ...patches.flatMap(({ file }) => (file ? { file, field: undefined } : [])),
  ];
}

/** The first line of a candidate that the other revision lacks, comments aside. */
function editIn(candidate: Candidate, other: Declared): Span | undefined {
  const written = "object" in candidate ? originOf(candidate.object, candidate.path) : candidate;
  if (written?.file.repoPath === undefined) return undefined;
  const { file } = written;
  const [first = 1, last = Infinity] =
    "line" in written ? [written.line, written.line] : [written.field?.key.line, written.field?.lastLine];
  const lines = linesOf(file);
  const line = newLines(other.revision.tree.files.get(written.file.repoPath), file).find(
    (each) => each >= first && each <= last && !/^\s*(#|$)/.test(lines[each - 1] ?? ""),
  );
  return line === undefined ? undefined : { file, line, column: 1, width: 0 };
}

/** The edited line that gives a field its value, or that adds or drops its object. It may be a line of the base. */
export function editBehind({ base, head }: ClusterPair, location: FieldRef): Span | undefined {
  if (!base || base === head) return undefined;
  const directions = [
    [head, base],
    [base, head],
  ] as const;
  const pending = new Map([[`${location.object.key} ${location.path}`, location]]);
  for (const field of pending.values()) {
    for (const [declared, opposite] of directions) {
      const [own, other] = [declared, opposite].map(({ owners }) => owners.get(field.object.ownerId));
      if (!own || inputsHash(own) === inputsHash(other)) continue;
      for (const candidate of candidatesFor(field, own, other)) {
        const edit = editIn(candidate, opposite);
        if (edit) return edit;
        if ("object" in candidate) pending.set(`${candidate.object.key} ${candidate.path}`, candidate);
      }
    }
  }
  return undefined;
}

/** A key that is equal for all objects that one edit drops or renames, such as the removal of an entry from `resources`. */
export function causeOfRemoval(pair: ClusterPair, object: Resource): string | undefined {
  const edit = editBehind(pair, { object, path: ["metadata", "name"] });
  return edit && `${edit.file.repoPath}:${edit.line}`;
}

/** The edit to a build's inputs, if there is exactly one. With several, any of them could be the cause. */
export function onlyEditTo({ base, head }: ClusterPair, ownerId: string): Span | undefined {
  const [old, now] = [base?.owners.get(ownerId), head.owners.get(ownerId)];
  if (!base || !old || !now) return undefined;
  const [before, after] = [base.revision.tree, head.revision.tree];
  const read = new Set(
    [old.inputs, now.inputs].flatMap((inputs) =>
      (inputs?.request.artifact.tree.entries(inputs.files.keys()) ?? []).map(([, { repoPath }]) => repoPath),
    ),
  );
  const edited = changedPaths(before, after).filter((path) => read.has(path) || baseName(path) === ".sourceignore");
  if (now.manifest && now.manifest.hash !== old.manifest?.hash)
    return edited.length === 0 ? spanOf(editLocation(old.manifest, now.manifest, "")) : undefined;
  const [path, ...more] = edited;
  // A patch may hold Secret values, and for a failed build preflux does not know which lines to hide.
  const isPatch = now.inputs?.files.get(path ?? "") === "patch";
  return path && more.length === 0 && !isPatch ? firstEdit(before.files.get(path), after.files.get(path)) : undefined;
}
