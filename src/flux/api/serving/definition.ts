import type { FieldPath, Json } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";
import type { ApiProblem } from "../api-problem.js";
import type { Schema } from "../schema.js";

/** The definition of one custom kind, from the bundled Flux data or from a CRD in the repository. */
export interface KindDefinition {
  /** Who defines it, as the subject of a sentence: `Flux 2.6.4`, `the CRD in the repository`. */
  readonly definedBy: string;
  /** Oldest first. */
  readonly served: readonly string[];
  readonly storage: string | undefined;
  /** The real schema may have fields and values that this one lacks. */
  readonly mayBeOutdated: boolean;
  /** Whether an add-on is known to patch the CRD so that the enum at `path` takes `value`. */
  mayBeExtendedWith(path: FieldPath, value: Json): boolean;
  servingProblem(object: KubeObject): ApiProblem | undefined;
  schemaOf(version: string): Schema | undefined;
  droppedFields(object: KubeObject): FieldPath[];
}
