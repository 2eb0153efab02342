import type { ProblemLocation } from "../../../build/declared/locations.js";
import type { Resource } from "../../../build/declared/model.js";
import type { Span } from "../../../lib/files/span.js";

/** What replaces an edited value. */
export interface Override {
  /** The field, as the message names it. */
  readonly field: string;
  /** Completes "… has no effect: ". */
  readonly how: string;
  readonly winner: ProblemLocation;
}

/** What becomes of one edited line in one object of one cluster. */
export interface Outcome {
  readonly cluster: string;
  readonly object: Resource;
  edited(): Span | undefined;
  /** Undefined if the edit takes effect, or may. */
  readonly override: Override | undefined;
}
