import type { Sighting } from "../findings/merge.js";
import type { Tree } from "../git/tree.js";
import type { Change } from "../rules/rule.js";
import { textOf } from "../sources/place.js";

/** A repair cannot be made. The message completes "not fixed, because …". */
export class CannotFix extends Error {}

/**
 * The order in which edits are made. Those that find their place by position come first, then those that find it by
 * path, then those that move fields, so that no edit shifts the place of a later one.
 */
export const STAGE = { byPosition: 0, byPath: 1, movesFields: 2, sumsUp: 3 } as const;

export interface Edit {
  readonly file: string;
  readonly stage: (typeof STAGE)[keyof typeof STAGE];
  /** Within a stage, the highest goes first. */
  readonly rank?: number;
  /** Takes and gives text with plain line feeds. Throws `CannotFix`. */
  readonly apply: (text: string, textOfFile: (file: string) => string) => string;
}

/** What the rules make of one state of the working tree. */
export interface Outcome extends Change {
  readonly sightings: readonly Sighting[];
}

/** Edits that stand or fall together, and the findings that they must remove. */
export interface Attempt {
  readonly summary: string;
  readonly sightings: readonly Sighting[];
  readonly edits: readonly Edit[];
  /** Consequences that the user should know of, once the result has been built. */
  notes?(after: Outcome): readonly string[];
  /** Whether an error that was not there before is no fault of these edits. */
  excuses?(error: Sighting): boolean;
}

export interface Refusal {
  readonly sightings: readonly Sighting[];
  readonly reason: string;
}

/** Why edited files fail their proof. */
export interface Objection {
  readonly reason: string;
  /** What it is about, such as `HelmRelease apps/web`: a hint at which edits to suspect. */
  readonly subjects: readonly string[];
}

export function isRefusal<Made extends object>(planned: Made | Refusal): planned is Refusal {
  return "reason" in planned;
}

export function orRefusal<Made>(sightings: readonly Sighting[], make: () => Made): Made | Refusal {
  try {
    return make();
  } catch (error) {
    if (error instanceof CannotFix) return { sightings, reason: error.message };
    throw error;
  }
}

/** SOPS signs the plain values of a file too, so after any edit by hand it refuses to open it. */
function requireUnsigned(file: string, text: string): void {
  if (/\bmac["']?: *["']?ENC\[/.test(text) && !/\bmac_only_encrypted["']?: *true/.test(text))
    throw new CannotFix(`${file} is encrypted with SOPS, whose checksum any other editor breaks; edit it with sops`);
}

/** The new text of each file that the edits change. Throws `CannotFix`. */
export function editedTexts(tree: Tree, edits: readonly Edit[]): Map<string, string> {
  const texts = new Map<string, string>();
  const textOfFile = (file: string): string => texts.get(file) ?? textOf(tree.files.get(file));
  for (const { file, apply } of edits.toSorted((a, b) => a.stage - b.stage || (b.rank ?? 0) - (a.rank ?? 0))) {
    if (!texts.has(file)) requireUnsigned(file, textOfFile(file));
    try {
      texts.set(file, apply(textOfFile(file), textOfFile));
    } catch (error) {
      throw error instanceof CannotFix ? new CannotFix(`in ${file}, ${error.message}`) : error;
    }
  }
  return new Map([...texts].filter(([file, text]) => text !== textOf(tree.files.get(file))));
}
