// Repository text inside Markdown. Backslashes do not stop GitHub from making mentions, issue references, links, emoji
// or formulas of a word, but code does. So every word that is not plain language is set as code.
import { clip, LONGEST_LINE, safeLine, terminalSafe, withShortLines } from "../safe-text.js";

const MOST_PROSE = 1500;
const MOST_CODE = 300;

const WORD = /\(?`[^`]+`[.,;:)]*(?!\S)|\S+/g;
/** A word keeps a bracket that it has opened itself, as in the commit subject `fix(apps):`. */
const PUNCTUATED = /^([("']*)(\w+\([\w/-]+\)|.*?)([.,;:!?)"']*)$/s;
const PLAIN = /^(?!.*\bgh-\d)(?:[a-z0-9\P{ASCII}]+(?:['-][a-z0-9\P{ASCII}]+)*|v?\d+(?:[.,]\d+)+|)$/iu;

function codeSpan(text: string): string {
  if (text.trim() === "") return text;
  const ticks = "`".repeat(longestRun(text) + 1);
  const padding = text.includes("`") ? " " : "";
  return `${ticks}${padding}${text}${padding}${ticks}`;
}

function longestRun(text: string): number {
  return (text.match(/`+/g) ?? []).reduce((longest, run) => Math.max(longest, run.length), 0);
}

/** Inline code, safe in a table too: parsers disagree on escaped bars, so a bar goes between two spans. */
export function code(text: string): string {
  return safeLine(clip(text, MOST_CODE)).split("|").map(codeSpan).join("&#124;");
}

/** A sentence on one line. What it already has between backticks stays together as code. */
export function prose(text: string): string {
  const line = terminalSafe(clip(text, MOST_PROSE).replace(/\s+/g, " ").trim());
  const words = line.replace(WORD, (word) => {
    const [, before = "", core = "", after = ""] = PUNCTUATED.exec(word) ?? [];
    return before + (PLAIN.test(core) ? core : code(core.replace(/^`([^`]+)`$/, "$1"))) + after;
  });
  return words.replace(/^(\d+)([.)])(?= |$)/, "$1\\$2");
}

/** A block that nothing in `text` can end. */
export function fenced(text: string, language: string): string {
  const fence = "`".repeat(Math.max(3, longestRun(text) + 1));
  return `${fence}${language}\n${withShortLines(terminalSafe(text))}\n${fence}`;
}

/** Code for the summary of a fold, where Markdown is not read. */
export function htmlCode(text: string): string {
  const escaped = safeLine(clip(text, MOST_CODE)).replace(/[&<>"@`]/g, (character) => `&#${character.charCodeAt(0)};`);
  return `<code>${escaped}</code>`;
}

export function folded(summaryHtml: string, body: string): string {
  return `<details><summary>${summaryHtml}</summary>\n\n${body}\n\n</details>`;
}

export function tableRow(cells: readonly string[]): string {
  return `| ${cells.join(" | ")} |`;
}

export function table(headings: readonly string[], rows: readonly string[]): string {
  return [tableRow(headings), tableRow(headings.map(() => ":--")), ...rows].join("\n");
}

export function bullets(items: readonly string[]): string {
  return items.map((item) => `- ${item}`).join("\n");
}

export function alert(kind: "CAUTION" | "WARNING" | "IMPORTANT", body: string): string {
  return `> [!${kind}]\n${body.replace(/^/gm, "> ")}`;
}

/** Puts a blank line between the blocks that have any text. */
export function blocks(...all: readonly (string | false | undefined)[]): string {
  return all.filter(Boolean).join("\n\n");
}

/** A section, or nothing when it has no content. */
export function section(title: string, body: string): string {
  return body && `#### ${title}\n\n${body}`;
}

/** Code spans and HTML stay whole, because text that loses its closing mark would no longer be inert. */
const WHOLE_PART = /(`+)(?!`).*?(?<!`)\1(?!`)|<code>.*?<\/code>|<[^>]*>|&#?\w+;|./gsu;

function shortened(line: string): string {
  if (line.length <= LONGEST_LINE) return line;
  const end = `…${/(<\/summary>|<\/sub>| \|)$/.exec(line)?.[0] ?? ""}`;
  let kept = "";
  for (const [part] of line.matchAll(WHOLE_PART)) {
    if (kept.length + part.length + end.length > LONGEST_LINE) break;
    kept += part;
  }
  return kept + end;
}

/** The blocks as a whole page, with no line over the limit. */
export function markdownDocument(...all: readonly (string | false | undefined)[]): string {
  return `${blocks(...all)
    .split("\n")
    .map(shortened)
    .join("\n")}\n`;
}
