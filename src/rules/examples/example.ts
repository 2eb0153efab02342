import type { CheckOptions } from "../../load/config/options.js";
import type { ExampleEdit } from "./edits.js";

export type ExampleFlags = Pick<CheckOptions, "fluxVersion" | "kubeVersion" | "fluxCliVersion" | "targetBranch">;

/** A change to the example repository. */
export interface Example {
  /** Edits that are on main before the change. */
  readonly merged?: readonly ExampleEdit[];
  readonly change?: readonly ExampleEdit[];
  readonly flags?: ExampleFlags;
}

/** A change on which the rule fires, and nothing else does. */
export interface InvalidExample extends Example {
  /** The finding's first location, as `file:line`. Left out if a flag is at fault. */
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
  /** Another change altogether. */
  readonly instead?: readonly ExampleEdit[];
  readonly flags?: ExampleFlags;
  /** Another rule that has something to say about it. */
  readonly leaves?: string;
}

/** The examples go into the docs, and the tests run them. */
export interface Examples {
  readonly invalid: InvalidExample;
  readonly valid: ValidExample;
}

/** The valid example as a whole change. */
export function validChange({ invalid, valid }: Examples): Example {
  return {
    merged: [...(invalid.merged ?? []), ...(valid.mergedFirst ?? [])],
    change: valid.instead ?? [...(invalid.change ?? []), ...(valid.also ?? [])],
    flags: valid.flags ?? invalid.flags,
  };
}
