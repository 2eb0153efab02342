import type { AppliedObject } from "../cluster/model.js";
import type { FieldPath } from "../core/json.js";
import type { Place } from "../sources/place.js";

/** What `preflux fix` would do about a finding. Files are named from the repository's root. */
export type Repair =
  | { readonly kind: "bump-chart"; readonly chartFile: string }
  | { readonly kind: "migrate-api"; readonly object: AppliedObject }
  /** Sets a text field in the manifest of an object. */
  | { readonly kind: "set-field"; readonly object: AppliedObject; readonly path: FieldPath; readonly value: string }
  /** Replaces the one-line scalar at a place. */
  | { readonly kind: "replace-scalar"; readonly place: Place; readonly value: string }
  | { readonly kind: "list-resource"; readonly kustomizationFile: string; readonly entry: string };
