import { nearest } from "../../lib/nearest.js";

/** The fewest letters that must match: if the whole word is a prefix of a known one, and if only its start is. */
const SHORTEST_WHOLE_WORD = 3;
const SHORTEST_STEM = 6;

/**
 * The key or rule that was probably meant: a near typo, or else one with the same start (`no-retries` for `no-retry`).
 */
export function suggestion(word: string, known: readonly string[]): string | undefined {
  const stems = Array.from({ length: word.length }, (_, cut) => word.toLowerCase().slice(0, word.length - cut));
  const [startsAlike] = stems
    .filter((stem, cut) => stem.length >= (cut === 0 ? SHORTEST_WHOLE_WORD : SHORTEST_STEM))
    .flatMap((stem) => known.filter((each) => each.toLowerCase().startsWith(stem)));
  return nearest(word, known) ?? startsAlike;
}
