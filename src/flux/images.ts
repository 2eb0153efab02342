// Where objects and Helm values name container images, and how those change.

import { uniqueBy } from "../lib/collections.js";
import { childrenOf, type FieldPath, isObject, type Json, type JsonObject, stringAt, valueAt } from "../lib/json.js";

/** An image that is replaced, added or removed. */
export interface ImageEdit {
  readonly before: string | null;
  readonly after: string | null;
  /** The field that names the new image, or else the old one. */
  readonly path: FieldPath;
}

/** Stands for the name of an image when values give only its tag. */
const NAMED_BY_CHART = "<chart default>";

const IMAGE_KEY = /^image(Name)?$|[a-z]Image$/;

/** Their `image` fields hold patterns, schemas, data or a repository to scan, and nothing that runs. */
const GROUPS_WITHOUT_IMAGES =
  /^(apiextensions\.k8s\.io|[\w.]*kyverno\.io|[\w.]*gatekeeper\.sh|[\w.]+\.toolkit\.fluxcd\.io|fluxcd\.controlplane\.io)\//;

/** `registry/web:1.2` as `registry/web` and `1.2`. The version may be a digest or end in one, and may be empty. */
export function splitImage(image: string): { name: string; version: string } {
  const [, name = image, version = ""] = /^((?:[^@]*\/)?[^:@/]+)[:@]([^/]+)$/.exec(image) ?? [];
  return { name, version };
}

/** An image as one reference, from a string or from a map such as `{ registry, repository, tag, digest }`. */
export function imageText(value: Json | undefined): string | undefined {
  if (typeof value === "string") return /^[\w$<][^\s*]*$/.test(value) && !value.includes("://") ? value : undefined;
  if (!isObject(value)) return undefined;
  const part = (...keys: string[]): string | undefined =>
    keys
      .map((key) => valueAt(value, key))
      .flatMap((each) => (typeof each === "string" || typeof each === "number" ? String(each) : []))
      .find(Boolean);
  const [name, tag, digest] = [part("repository", "repo", "name", "image"), part("tag", "version"), part("digest")];
  if (name?.includes("://") || (!name && !tag && !digest)) return undefined;
  const registry = name && part("registry");
  return `${registry ? `${registry}/` : ""}${name ?? NAMED_BY_CHART}${tag ? `:${tag}` : ""}${digest ? `@${digest}` : ""}`;
}

const hasRepositoryAndVersion = (value: Json | undefined): boolean =>
  Boolean(stringAt(value, "repository") && (valueAt(value, "tag") || valueAt(value, "digest")));

/** The fields below `root` that hold an image, judged by their keys. */
export function imageFieldsIn(root: Json | undefined, start: FieldPath = []): FieldPath[] {
  return childrenOf(root).flatMap(([step, child]): FieldPath[] => {
    const path = [...start, step];
    if (!(IMAGE_KEY.test(String(step)) || hasRepositoryAndVersion(child)) || !imageText(child))
      return typeof child === "object" ? imageFieldsIn(child, path) : [];
    // Some charts put the tag beside the name: `{ image: web, tag: 1.2 }`.
    return step === "image" && typeof child === "string" && valueAt(root, "tag") && !child.includes(":")
      ? [start]
      : [path];
  });
}

/** The fields that hold an image in a workload or a custom resource. */
export function imageFieldsOf(body: JsonObject | undefined): FieldPath[] {
  return GROUPS_WITHOUT_IMAGES.test(stringAt(body, "apiVersion") ?? "") ? [] : imageFieldsIn(body?.spec, ["spec"]);
}

/** A path with the names of list items in place of their indexes, so that a container is the same when it moves. */
const placeOf = (root: Json | undefined, path: FieldPath): string =>
  path
    .map((step, at) => (typeof step === "number" ? (stringAt(root, ...path.slice(0, at + 1), "name") ?? step) : step))
    .join("/");

function editsBetween(
  before: JsonObject | undefined,
  after: JsonObject | undefined,
  fieldsOf: (root: JsonObject | undefined) => FieldPath[],
): ImageEdit[] {
  const imagesOf = (root: JsonObject | undefined): Map<string, { text: string; path: FieldPath }> =>
    new Map(
      fieldsOf(root).flatMap((field) => {
        const value = valueAt(root, ...field);
        const text = imageText(value);
        if (!text || text.startsWith(NAMED_BY_CHART)) return [];
        // Outside a container, a word with no version may name anything, such as a machine image.
        if (!splitImage(text).version && !/ontainers$/.test(String(field.at(-3)))) return [];
        const versionKey = ["tag", "version", "digest"].filter((key) => valueAt(value, key)).slice(0, 1);
        return [[placeOf(root, field), { text, path: [...field, ...versionKey] }] as const];
      }),
    );
  const [old, now] = [imagesOf(before), imagesOf(after)];
  const edits = [...new Map([...old, ...now])].flatMap(([place, { path }]) => {
    const edit = { before: old.get(place)?.text ?? null, after: now.get(place)?.text ?? null, path };
    return edit.before === edit.after ? [] : edit;
  });
  return uniqueBy(edits, (edit) => JSON.stringify([edit.before, edit.after]));
}

/** The images that differ between two sets of Helm values. */
export const imageEditsInValues = (before: JsonObject | undefined, after: JsonObject | undefined): ImageEdit[] =>
  editsBetween(before, after, imageFieldsIn);

/** The images that differ between two versions of an object: in containers, and in fields such as `spec.image`. */
export const imageEdits = (before: JsonObject | undefined, after: JsonObject | undefined): ImageEdit[] =>
  editsBetween(before, after, imageFieldsOf);
