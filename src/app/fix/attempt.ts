import type { Resource } from "../../build/declared/model.js";
import type { FieldPath } from "../../lib/json.js";
import type { Problem } from "../../plan/problem.js";
import type { Review } from "../../rules/rule.js";
import type { Edit } from "./edit.js";

/** A repair cannot be made. The message completes "not fixed, because …". */
export class CannotFix extends Error {}

/** Edits that are applied together or not at all, and the findings that they must remove. */
export interface Attempt {
  readonly summary: string;
  readonly problems: readonly Problem[];
  readonly edits: readonly Edit[];
  /** Whether the edits are meant to change this field of a built object. The empty path adds or removes the object. */
  mayChange?(object: Resource, path: FieldPath): boolean;
  /** Whether a finding that is reported only after the edits describes a problem that existed before them. */
  isOldProblem?(finding: Problem): boolean;
  /** Consequences that the user should know about. */
  notes?(after: Review): readonly string[];
}

export interface Refusal {
  readonly problems: readonly Problem[];
  readonly reason: string;
}

/** Why edited files fail the proof. */
export interface ProofFailure {
  readonly reason: string;
  /** The files or objects concerned, such as `HelmRelease apps/web`. They hint at which edit is the cause. */
  readonly subjects: readonly string[];
}

export function isRefusal<Made extends object>(planned: Made | Refusal): planned is Refusal {
  return "reason" in planned;
}

export function orRefusal<Made>(problems: readonly Problem[], make: () => Made): Made | Refusal {
  try {
    return make();
  } catch (error) {
    if (error instanceof CannotFix) return { problems, reason: error.message };
    throw error;
  }
}
