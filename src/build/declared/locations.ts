import type { Span } from "../../lib/files/span.js";
import type { FieldPath } from "../../lib/json.js";
import type { Owner, Resource } from "./model.js";

/** A field of a built object. Which file and line set it is worked out only if a finding is reported. */
export interface FieldRef {
  readonly object: Resource;
  readonly path: FieldPath;
  readonly part?: "key" | "value";
  /** Within a string value: the line that holds this text, the nth line, or a field of the YAML in the string. */
  readonly inside?: { readonly text: string } | { readonly line: number } | { readonly path: FieldPath };
}

export type ProblemLocation = (FieldRef | { readonly span: Span }) & { readonly label: string };

/** A field of an owner's spec, if its manifest is in Git. */
export function specLocation({ manifest }: Owner, path: FieldPath, label: string): ProblemLocation[] {
  return manifest ? [{ object: manifest, path: ["spec", ...path], label }] : [];
}

export function nameLocation(object: Resource, label: string): ProblemLocation {
  return { object, path: ["metadata", "name"], label };
}
