import { nearest } from "../core/nearest.js";

const STEM = 6;

/** The key or rule that was meant: a slip away, or else one that starts alike, as `no-retries` for `no-retry`. */
export function suggestion(word: string, known: readonly string[]): string | undefined {
  const stems = Array.from({ length: word.length }, (_, cut) => word.toLowerCase().slice(0, word.length - cut));
  const [startsAlike] = stems
    .filter((stem, cut) => stem.length >= (cut === 0 ? 3 : STEM))
    .flatMap((stem) => known.filter((each) => each.toLowerCase().startsWith(stem)));
  return nearest(word, known) ?? startsAlike;
}
