import { nearest } from "../../lib/nearest.js";

/** How many letters must match when the whole word begins a known one, and when only its start does. */
const SHORTEST_WHOLE_WORD = 3;
const SHORTEST_STEM = 6;

/** The key or rule that was meant: one within a typo, or else one that starts alike, as `no-retries` for `no-retry`. */
export function suggestion(word: string, known: readonly string[]): string | undefined {
  const stems = Array.from({ length: word.length }, (_, cut) => word.toLowerCase().slice(0, word.length - cut));
  const [startsAlike] = stems
    .filter((stem, cut) => stem.length >= (cut === 0 ? SHORTEST_WHOLE_WORD : SHORTEST_STEM))
    .flatMap((stem) => known.filter((each) => each.toLowerCase().startsWith(stem)));
  return nearest(word, known) ?? startsAlike;
}
