// A parent often gives all its children a patch for every HelmRelease, with variables that differ in each cluster.
// Builds that differ only in such patches, and have nothing for them to match, can share one run of kustomize.

import { boundedMemo, remember } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { type Json, type JsonObject, listAt, objectAt, stringAt } from "../../lib/json.js";
import { orYamlError, parseDocuments } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import type { BuildInputs } from "./inputs.js";
import { keepsKinds } from "./written-objects.js";

const kindsByFile = boundedMemo<string, string[] | undefined>(20_000);

/** Found without parsing, as Flux's own manifests are large. Undefined unless each document states its kind plainly. */
function kindsIn(file: TreeFile): string[] | undefined {
  return remember(kindsByFile, file.id, () => {
    const documents = textOf(file)
      .split(/^---/m)
      .filter((text) => /^[ \t]*[^#\s]/m.test(text));
    const kinds = documents.map((text) => [...text.matchAll(/^kind: +(\w+) *\r?$/gm)].map(([, kind = ""]) => kind));
    const isPlain = kinds.every(([kind, other]) => kind && !other && !kind.endsWith("List"));
    return isPlain ? kinds.flat() : undefined;
  });
}

const wellFormed = boundedMemo<string, boolean>(2000);

/** kustomize refuses a malformed patch even if it matches nothing. */
function isWellFormed(text: string): boolean {
  return remember(wellFormed, text, () => {
    const documents = orYamlError(() => parseDocuments(text, "kustomize"));
    const [only, other] = documents instanceof YamlError ? [] : documents;
    const kind = stringAt(only?.value, "kind") ?? "";
    const isNamed = Boolean(stringAt(only?.value, "apiVersion") && stringAt(only?.value, "metadata", "name"));
    return !other && isNamed && /^\w+$/.test(kind) && !kind.endsWith("List") && !/[&*]\w/.test(text);
  });
}

/** The one kind that an inline strategic merge patch can match, if nothing else about it can fail the build. */
function kindMatchedBy(entry: Json): string | undefined {
  const { labelSelector = "", annotationSelector = "", ...patterns } = objectAt(entry, "target") ?? {};
  const isPlain =
    Object.keys(objectAt(entry) ?? {}).length === 2 &&
    [labelSelector, annotationSelector].every((each) => typeof each === "string") &&
    Object.entries(patterns).every(
      ([field, each]) => /^(group|version|kind|name|namespace)$/.test(field) && /^[\w.-]+$/.test(stringAt(each) ?? ""),
    );
  const kind = /^\w+$/.exec(stringAt(patterns, "kind") ?? "")?.[0];
  return kind && isPlain && isWellFormed(stringAt(entry, "patch") ?? "") ? kind : undefined;
}

/**
 * The top layer's content without the patches for kinds that the build does not have. The build's output is the same.
 */
export function withoutIdlePatches(inputs: BuildInputs): JsonObject | undefined {
  const { layers, request, remotes } = inputs;
  const content = layers.at(-1)?.content;
  const entries = listAt(content, "patches");
  if (!content || remotes.length > 0 || !entries.some(kindMatchedBy) || !keepsKinds(inputs)) return content;
  const files = request.artifact.tree.entries(layers.flatMap(({ manifests }) => manifests));
  const kinds = new Set(["ConfigMap", "Secret", ...files.flatMap(([, file]) => kindsIn(file) ?? undefined)]);
  if (kinds.has(undefined)) return content;
  const mayMatch = (entry: Json): boolean => {
    const kind = kindMatchedBy(entry);
    return kind === undefined || kinds.has(kind);
  };
  return { ...content, patches: entries.filter(mayMatch) };
}
