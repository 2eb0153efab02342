import type { Resource } from "../build/declared/model.js";
import type { Span } from "../lib/files/span.js";
import type { FieldPath, JsonObject } from "../lib/json.js";

/** Sets a field in the manifest of an object. */
export interface SetField {
  readonly kind: "set-field";
  readonly object: Resource;
  readonly path: FieldPath;
  readonly value: string | boolean;
}

/** An edit to the base that makes the change safe, once Flux has applied it on its own. */
export type FirstMerge = SetField;

/** What `preflux fix` would do about a finding. File paths are relative to the repository's root. */
export type Repair =
  | { readonly kind: "bump-chart"; readonly chartFile: string }
  | { readonly kind: "migrate-api"; readonly object: Resource }
  | SetField
  /** Sets the `version` of a patch's target, which is written at `span`. */
  | { readonly kind: "set-patch-version"; readonly span: Span; readonly target: JsonObject; readonly value: string }
  | { readonly kind: "list-resource"; readonly kustomizationFile: string; readonly entry: string };
