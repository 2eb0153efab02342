// Finds the lines of a build that an error of kustomize's is about.

import { documentsOf, type Span, spanOfField, startOf } from "../../../lib/files/span.js";
import type { TreeFile } from "../../../lib/git/tree.js";
import { type FieldPath, type Json, leavesOf, listAt, stringAt } from "../../../lib/json.js";
import type { YamlDocument } from "../../../lib/yaml/document.js";
import { type BuildInputs, type KustomizeLayer, spanInLayer } from "../inputs.js";
import { documentsOfPatch, type Patch, patchesOf } from "../patches.js";
import type { BuildProblem } from "../problem.js";

export type Blame = Pick<BuildProblem, "spans" | "specPath">;

/** The files that play one of `roles`, or all. */
export function filesOf(inputs: BuildInputs, ...roles: string[]): [string, TreeFile][] {
  const paths = [...inputs.files].flatMap(([path, role]) => (roles.length === 0 || roles.includes(role) ? [path] : []));
  return inputs.request.artifact.tree.entries(paths);
}

export function isNamed({ value }: YamlDocument, kind: string, name: string): boolean {
  return stringAt(value, "kind") === kind && stringAt(value, "metadata", "name") === name;
}

/** Each manifest of the object, the last first. */
export function atManifests(inputs: BuildInputs, kind: string, name: string, field: FieldPath): Blame | undefined {
  const spans = filesOf(inputs, "resource", "plugin").flatMap(([, file]) =>
    documentsOf(file, "kustomize")
      .filter((document) => isNamed(document, kind, name))
      .map((document) => spanOfField(file, document.field(field))),
  );
  return spans.length > 0 ? { spans: spans.reverse() } : undefined;
}

/** The first value in a kustomization file that `isAtFault`, in the order in which kustomize gets to them. */
export function atValue(
  layers: readonly KustomizeLayer[],
  isAtFault: (path: FieldPath, value: Json) => boolean,
): Blame | undefined {
  for (const layer of layers)
    for (const [path, value] of leavesOf(layer.content)) if (isAtFault(path, value)) return spanInLayer(layer, path);
  return undefined;
}

/** The first entry of one of the lists that `isAtFault`. */
export function atEntry(
  layers: readonly KustomizeLayer[],
  lists: readonly string[],
  isAtFault: (entry: Json) => boolean,
): Blame | undefined {
  for (const layer of layers) {
    for (const list of lists) {
      const index = listAt(layer.content, list).findIndex(isAtFault);
      if (index >= 0) return spanInLayer(layer, [list, index]);
    }
  }
  return undefined;
}

export function atPatchEntry(inputs: BuildInputs, isAtFault: (patch: Patch) => boolean): Blame | undefined {
  const patch = patchesOf(inputs).find(isAtFault);
  if (!patch) return undefined;
  const entry = spanInLayer(patch.layer, patch.path);
  return { ...entry, spans: [...(patch.file ? [startOf(patch.file)] : []), ...entry.spans] };
}

/** The field of a patch that `fieldAtFault` finds. The last patch is the likeliest, as it builds on the others. */
export function atPatchField(
  inputs: BuildInputs,
  fieldAtFault: (document: YamlDocument, patch: Patch) => FieldPath | undefined,
): Blame | undefined {
  for (const patch of patchesOf(inputs).reverse()) {
    for (const document of documentsOfPatch(patch)) {
      const path = fieldAtFault(document, patch);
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
