import type { CheckOptions } from "../../load/config/options.js";
import type { ExampleEdit } from "./edits.js";

export type ExampleFlags = Pick<CheckOptions, "fluxVersion" | "kubeVersion" | "fluxCliVersion" | "targetBranch">;

/** A change to the example repository. */
export interface Example {
  /** Edits that are on main before the change. */
  readonly merged?: readonly ExampleEdit[];
  readonly change?: readonly ExampleEdit[];
  readonly flags?: ExampleFlags;
  /** The example needs a live cluster, and this completes "in which …". */
  readonly inCluster?: string;
}

/** A change on which the rule fires, and nothing else does. */
export interface InvalidExample extends Example {
  /** The finding's first location, as `file:line`. Left out if the cause is a flag. */
  readonly at?: string;
  /** What the message must name. */
  readonly names: string;
}

/** What to do differently from the invalid example so that the rule stays quiet. */
export interface ValidExample {
  /** Continues "Quiet …". */
  readonly when: string;
  /** Further edits that are on main before the change. */
  readonly mergedFirst?: readonly ExampleEdit[];
  /** Further edits in the same change. */
  readonly also?: readonly ExampleEdit[];
  /** Edits that replace the whole change. */
  readonly instead?: readonly ExampleEdit[];
  readonly flags?: ExampleFlags;
  /** Another rule that fires on it. */
  readonly leaves?: string;
}

/** The examples go into the docs, and the tests run them. */
export interface Examples {
  readonly invalid: InvalidExample;
  readonly valid: ValidExample;
}
