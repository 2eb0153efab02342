import type { Resource } from "../build/declared/model.js";
import type { Span } from "../lib/files/span.js";
import type { FieldPath, JsonObject } from "../lib/json.js";

/** What `preflux fix` would do about a finding. File paths are relative to the repository's root. */
export type Repair =
  | { readonly kind: "bump-chart"; readonly chartFile: string }
  | { readonly kind: "migrate-api"; readonly object: Resource }
  /** Sets a string field in the manifest of an object. */
  | { readonly kind: "set-field"; readonly object: Resource; readonly path: FieldPath; readonly value: string }
  /** Sets the `version` of a patch's target, which is written at `span`. */
  | { readonly kind: "set-patch-version"; readonly span: Span; readonly target: JsonObject; readonly value: string }
  | { readonly kind: "list-resource"; readonly kustomizationFile: string; readonly entry: string };
