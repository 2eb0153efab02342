import { editDistance } from "../../lib/nearest.js";

/** Names such as db-1 and db-2, or vars-eu and vars-us, differ on purpose. */
function areSiblings(one: string, other: string): boolean {
  if (one.replace(/\d+/g, "") === other.replace(/\d+/g, "")) return true;
  const [words, otherWords] = [one.split(/[-.]/), other.split(/[-.]/)];
  const letters = (word: string): string => [...word].sort().join("");
  const isVariant = (word: string, counterpart = ""): boolean =>
    word.length <= 3 && word.length === counterpart.length && letters(word) !== letters(counterpart);
  if (words.length === otherWords.length) return words.some((word, index) => isVariant(word, otherWords[index]));
  return one.startsWith(`${other}-`) || other.startsWith(`${one}-`);
}

/** Whether `written` is more likely a typo of `meant` than a name of its own. */
export function isTypoOf(written: string, meant: string): boolean {
  const allowed = written.length >= 14 ? 2 : Number(written.length >= 3);
  if (written === meant || Math.abs(written.length - meant.length) > allowed) return false;
  return editDistance(meant, written) <= allowed && !areSiblings(meant, written);
}
