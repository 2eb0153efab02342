import { withBigIntegersUnquoted } from "../lib/yaml/big-integers.js";

// Controls, bidi overrides and other characters that act unseen. Joiners stay, since scripts and emoji need them.
const UNSEEN = /(?![\n\t\u200c\u200d])[\p{Cc}\p{Cf}\p{Cs}\p{Zl}\p{Zp}]/gu;
// GitHub's runner trims a line before it looks for `::`, and its comparisons may pass over ignorable characters.
const LINE_COMMAND = /^((?:[^\S\n]|\p{DI})*:\p{DI}*):/gmu;
// `##[` for GitHub, `##vso[` for Azure Pipelines, `##teamcity[`.
const INLINE_COMMAND = /(#\p{DI}*#(?:[a-z]|\p{DI})*)\[/giu;

function unicodeEscapes(character: string): string {
  const units = character.split("");
  return units.map((unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`).join("");
}

/** Text that neither a terminal nor a CI runner will act on. Line feeds and tabs stay. */
export function terminalSafe(text: string): string {
  return text.replace(UNSEEN, unicodeEscapes).replace(LINE_COMMAND, "$1\\:").replace(INLINE_COMMAND, "$1\\[");
}

/** The same for a name or label, which must stay on its line. */
export function safeLine(text: string): string {
  return terminalSafe(text.replaceAll("\n", "\\n"));
}

/** JSON that parses to `value` and is as inert in a log as `terminalSafe` text. */
export function inertJson(value: unknown): string {
  const json = withBigIntegersUnquoted(JSON.stringify(value, null, 2));
  return `${json.replace(UNSEEN, unicodeEscapes).replace(INLINE_COMMAND, "$1\\u005b")}\n`;
}

/** At most `most` code units, ending in `…` when cut, and never cut inside a character. */
export function clip(text: string, most: number): string {
  return text.length <= most ? text : `${text.slice(0, most - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

/** No format prints a longer line. */
export const LONGEST_LINE = 2000;
const RESET_COLORS = "\u001b[0m";

/** Cuts the lines that are too long. */
export function withShortLines(text: string): string {
  const cut = (line: string): string => {
    if (!line.includes("\u001b")) return clip(line, LONGEST_LINE);
    // biome-ignore lint/suspicious/noControlCharactersInRegex: the cut may fall inside a colour's escape sequence
    return clip(line, LONGEST_LINE - RESET_COLORS.length).replace(/\u001b[[\d]*…$/, "…") + RESET_COLORS;
  };
  return text
    .split("\n")
    .map((line) => (line.length > LONGEST_LINE ? cut(line) : line))
    .join("\n");
}
