// Where objects and Helm values name container images, and how those change.

import { uniqueBy } from "../lib/collections.js";
import { childrenOf, type FieldPath, type Json, type JsonObject, stringAt, valueAt } from "../lib/json.js";

/** An image that is replaced, added or removed. */
export interface ImageEdit {
  readonly before: string | null;
  readonly after: string | null;
  /** The field that names the new image, or else the old one. */
  readonly path: FieldPath;
}

type Images = Map<string, { text: string; path: FieldPath }>;

const KINDS_WITHOUT_IMAGES = ["CustomResourceDefinition", "ConfigMap", "Secret", "HelmRelease"];
const IMAGE_KEY = /^image(Name)?$|[a-z]Image$/;
const HAS_VERSION = /^[^\s:]+(:\d+\/[^\s:]+)?[:@][^\s/]+$/;

/** `registry/web:1.2` as `registry/web` and `1.2`. The version may be a digest or end in one, and may be empty. */
export function splitImage(image: string): { name: string; version: string } {
  const [, name = image, version = ""] = /^((?:[^@]*\/)?[^:@/]+)[:@]([^/]+)$/.exec(image) ?? [];
  return { name, version };
}

/** Charts split an image into `registry`, `repository`, `tag` and `digest`. */
function joinedImage(value: Json): { text: string; field: string } | undefined {
  const part = (key: string): string => {
    const found = valueAt(value, key);
    return typeof found === "string" || typeof found === "number" ? String(found) : "";
  };
  const [repository, tag, digest] = [part("repository"), part("tag"), part("digest")];
  if (!repository || repository.includes("://") || !(tag || digest)) return undefined;
  const name = [part("registry"), repository].filter(Boolean).join("/");
  return { text: `${name}${tag && `:${tag}`}${digest && `@${digest}`}`, field: tag ? "tag" : "digest" };
}

/** `place` has the names of list items in place of their indexes, so that a container is the same when it moves. */
function collect(value: Json | undefined, path: FieldPath, place: string, found: Images): Images {
  const isContainer = /ontainers$/.test(String(path.at(-2)));
  for (const [step, child] of childrenOf(value)) {
    const here = `${place}/${typeof step === "number" ? (stringAt(child, "name") ?? step) : step}`;
    if (typeof child === "string") {
      const isImage = (isContainer && step === "image") || (IMAGE_KEY.test(String(step)) && HAS_VERSION.test(child));
      if (isImage) found.set(here, { text: child, path: [...path, step] });
      continue;
    }
    const joined = joinedImage(child);
    if (joined) found.set(here, { text: joined.text, path: [...path, step, joined.field] });
    collect(child, [...path, step], here, found);
  }
  return found;
}

/** The images that differ between two sets of Helm values. */
export function imageEditsInValues(before: JsonObject | undefined, after: JsonObject | undefined): ImageEdit[] {
  const [old, now] = [collect(before, [], "", new Map()), collect(after, [], "", new Map())];
  const edits = [...new Map([...old, ...now])].flatMap(([place, { path }]) => {
    const edit = { before: old.get(place)?.text ?? null, after: now.get(place)?.text ?? null, path };
    return edit.before === edit.after ? [] : edit;
  });
  return uniqueBy(edits, (edit) => JSON.stringify([edit.before, edit.after]));
}

/** The images that differ between two versions of an object: in containers, and in fields such as `spec.image`. */
export function imageEdits(before: JsonObject | undefined, after: JsonObject | undefined): ImageEdit[] {
  const kind = stringAt(after ?? before, "kind") ?? "";
  return KINDS_WITHOUT_IMAGES.includes(kind) ? [] : imageEditsInValues(before, after);
}
