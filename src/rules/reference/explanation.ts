import type { CheckOptions } from "../../config/options.js";
import type { RuleId } from "../../core/rule-ids.js";
import type { Edit } from "./edits.js";

export type ExampleFlags = Pick<CheckOptions, "fluxVersion" | "kubeVersion" | "fluxCliVersion" | "targetBranch">;

/** A change to the example repository. */
export interface Example {
  /** Edits that are on main before the change. */
  readonly merged?: readonly Edit[];
  readonly change?: readonly Edit[];
  readonly flags?: ExampleFlags;
}

/** What to do differently from the firing example so that the rule stays quiet. */
export interface NearMiss {
  /** Continues "Quiet …". */
  readonly when: string;
  /** Further edits that are on main before the change. */
  readonly mergedFirst?: readonly Edit[];
  /** Further edits in the same change. */
  readonly also?: readonly Edit[];
  /** Another change altogether. */
  readonly instead?: readonly Edit[];
  readonly flags?: ExampleFlags;
  /** Another rule that has something to say about it. */
  readonly leaves?: RuleId;
}

/** One rule's entry in the reference. The texts are Markdown with no markup but code spans. */
export interface Explanation {
  readonly fluxDoes: string;
  readonly firesWhen: string;
  readonly safeWay: string;
  readonly example: Example;
  readonly nearMiss: NearMiss;
}

/** The near miss as an example of its own. */
export function nearMissExample({ example, nearMiss }: Explanation): Example {
  return {
    merged: [...(example.merged ?? []), ...(nearMiss.mergedFirst ?? [])],
    change: nearMiss.instead ?? [...(example.change ?? []), ...(nearMiss.also ?? [])],
    flags: nearMiss.flags ?? example.flags,
  };
}
