// What the tables of known kustomize errors share: their types, and ways to find the lines that an error is about.

import { documentsOf, type Span, spanOfField, startOf } from "../../../lib/files/span.js";
import type { TreeFile } from "../../../lib/git/tree.js";
import { type FieldPath, type Json, leavesOf, listAt, stringAt } from "../../../lib/json.js";
import type { YamlDocument } from "../../../lib/yaml/document.js";
import { type BuildInputs, type KustomizeLayer, spanInLayer } from "../inputs.js";
import { documentsOfPatch, type Patch, patchesOf } from "../patches.js";
import type { ErrorLocation } from "../problem.js";

export interface ErrorExplanation {
  readonly cause: string;
  readonly help: string;
  readonly at: ErrorLocation | undefined;
  readonly isMalformed?: boolean;
}

/** `layers` start with the one that the error names, if it names any. `names` are the pattern's groups. */
export type Explain = (
  build: { inputs: BuildInputs; layers: readonly KustomizeLayer[] },
  ...names: string[]
) => ErrorExplanation;

/** `Deployment.v1.apps/web.shop`, as its kind and name. */
export const ID = String.raw`"?([A-Z]\w*)\.[^\s/]+/([^\s"]+)\.[^\s.:;"']+`;
export const NAME = ["metadata", "name"];

export type KnownError = readonly [RegExp, Explain];

/** The files that play one of `roles`, or all. */
export function filesOf(inputs: BuildInputs, ...roles: string[]): [string, TreeFile][] {
  const paths = [...inputs.files].flatMap(([path, role]) => (roles.length === 0 || roles.includes(role) ? [path] : []));
  return inputs.request.artifact.tree.entries(paths);
}

export function isNamed({ value }: YamlDocument, kind: string, name: string): boolean {
  return stringAt(value, "kind") === kind && stringAt(value, "metadata", "name") === name;
}

/** Each manifest of the object, the last first. */
export function atManifests(
  inputs: BuildInputs,
  kind: string,
  name: string,
  field: FieldPath,
): ErrorLocation | undefined {
  const spans = filesOf(inputs, "resource", "plugin").flatMap(([, file]) =>
    documentsOf(file, "kustomize")
      .filter((document) => isNamed(document, kind, name))
      .map((document) => spanOfField(file, document.field(field))),
  );
  return spans.length > 0 ? { spans: spans.reverse() } : undefined;
}

/** The first matching value in the kustomization files, in the order in which kustomize reads them. */
export function atValue(
  layers: readonly KustomizeLayer[],
  matches: (path: FieldPath, value: Json) => boolean,
): ErrorLocation | undefined {
  for (const layer of layers)
    for (const [path, value] of leavesOf(layer.content)) if (matches(path, value)) return spanInLayer(layer, path);
  return undefined;
}

/** The first matching entry in one of `lists`. */
export function atEntry(
  layers: readonly KustomizeLayer[],
  lists: readonly string[],
  matches: (entry: Json) => boolean,
): ErrorLocation | undefined {
  for (const layer of layers) {
    for (const list of lists) {
      const index = listAt(layer.content, list).findIndex(matches);
      if (index >= 0) return spanInLayer(layer, [list, index]);
    }
  }
  return undefined;
}

export function atPatchEntry(inputs: BuildInputs, matches: (patch: Patch) => boolean): ErrorLocation | undefined {
  const patch = patchesOf(inputs).find(matches);
  if (!patch) return undefined;
  const entry = spanInLayer(patch.layer, patch.path);
  return { ...entry, spans: [...(patch.file ? [startOf(patch.file)] : []), ...entry.spans] };
}

/** The field of a patch that `findField` finds. The last patch is the likeliest, as it builds on the others. */
export function atPatchField(
  inputs: BuildInputs,
  findField: (document: YamlDocument, patch: Patch) => FieldPath | undefined,
): ErrorLocation | undefined {
  for (const patch of patchesOf(inputs).reverse()) {
    for (const document of documentsOfPatch(patch)) {
      const path = findField(document, patch);
      if (!path) continue;
      const entry = spanInLayer(patch.layer, patch.path);
      const inner = entry.specPath ? undefined : spanInPatch(patch, document, path);
      return { ...entry, spans: [...(inner ? [inner] : []), ...entry.spans] };
    }
  }
  return undefined;
}

function spanInPatch(patch: Patch, document: YamlDocument, path: FieldPath): Span | undefined {
  if (patch.file) return spanOfField(patch.file, document.field(path));
  const { file } = patch.layer;
  const holder = file && documentsOf(file, "go")[0]?.field([...patch.path, "patch"]);
  if (!file || holder?.style !== "block") return undefined;
  return { ...startOf(file), line: Math.min(holder.value.line + document.field(path).key.line, holder.lastLine) };
}
