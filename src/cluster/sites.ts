import type { FieldPath } from "../core/json.js";
import type { Place } from "../sources/place.js";
import type { AppliedObject, Applier } from "./model.js";

/** A field of a built object. Which file and line set it is worked out only if a finding is reported. */
export interface FieldSite {
  readonly object: AppliedObject;
  readonly path: FieldPath;
  readonly part?: "key" | "value";
  /** Within a text value: the line that holds this text, the nth line, or the field of the YAML that it is. */
  readonly inside?: { readonly text: string } | { readonly line: number } | { readonly path: FieldPath };
}

export type Site = (FieldSite | { readonly place: Place }) & { readonly label: string };

/** A field of an applier's spec, if its manifest is in Git. */
export function specSite({ manifest }: Applier, path: FieldPath, label: string): Site[] {
  return manifest ? [{ object: manifest, path: ["spec", ...path], label }] : [];
}

export function nameSite(object: AppliedObject, label: string): Site {
  return { object, path: ["metadata", "name"], label };
}
