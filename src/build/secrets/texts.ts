import { hasCiphertext } from "../../flux/kube-object.js";
import { type FieldPath, isObject, leavesOf } from "../../lib/json.js";
import { readableDocuments } from "../../lib/yaml/parse.js";
import { RANDOM } from "../declared/model.js";
import type { Range } from "./paths.js";

export const HIDDEN = "<hidden>";
export const SENSITIVE_KEY =
  /(pass(word|wd|phrase)?|token|secret|(api|access|secret|private|encryption)[_-]?key|credentials?)$/i;

/** Whether a value's key is one such as `password`, and not one such as `existingSecret`, which only names an object. */
export function isNamedLikeSecret(path: FieldPath): boolean {
  const key = String(path.findLast((step) => typeof step === "string"));
  return SENSITIVE_KEY.test(key) && !/existing/i.test(key);
}

/** Whether a text is unlikely to turn up by chance, as `debug` or `8080` would. */
export function isDistinctive(text: string): boolean {
  return text.length >= 12 || /^(?=.*\d).{6}/.test(text);
}

const SHORTEST = 4;
const NO_SECRET = /^(true|false|null|none|\$\{\w+\})$/i;
const asWords = (name: string): string => `-${name.replace(/[.:]/g, "-").replaceAll("/", "-/-")}-`;

/** The forms in which YAML, JSON, Go's `%q` and base64 write a text. */
function spellingsOf(text: string): string[] {
  const encoded = Buffer.from(text).toString("base64").replace(/=+$/, "");
  return [text, encoded, JSON.stringify(text).slice(1, -1), text.replaceAll("'", "''")];
}

/** Known secret values, for finding them where no path is marked: in a tool's message, or copied into a field. */
export class SecretTexts {
  private readonly texts = new Set<string>();
  private readonly names = new Set<string>();
  private nameWords: string | undefined;
  /** By their first characters, so that a search does not slow down with the number of secrets. */
  private byStart: Map<string, Set<string>> | undefined;

  addName(name: string): void {
    this.names.add(name);
    this.nameWords = this.byStart = undefined;
  }

  /** Whether a text is an object's name, or whole words of one. Reports have to show those. */
  isInName(text: string): boolean {
    this.nameWords ??= [...this.names].map(asWords).join("\n");
    return this.nameWords.includes(asWords(text));
  }

  add(value: string): void {
    const text = value.trim();
    if (text.length < SHORTEST || NO_SECRET.test(text) || text === RANDOM || hasCiphertext(text)) return;
    this.texts.add(value).add(text);
    this.byStart = undefined;
  }

  /** Adds an entry of a Secret, and the values inside it if it is a file or a quoted text. */
  addEntry(text: string): void {
    this.add(text);
    if (!/[\n:="'[]/.test(text) || hasCiphertext(text)) return;
    const documents = readableDocuments(text, "text").map(({ value }) => value);
    const lines = documents.some(isObject) ? [] : text.split("\n");
    const parts = [
      ...documents.flatMap((document) => [...leavesOf(document)]),
      ...lines.map((line): [FieldPath, string] => {
        const [, key = "", value = line] = /^\s*([\w.-]+)\s*[:=]\s*["']?(.*?)["']?$/.exec(line) ?? [];
        return [[key], value];
      }),
    ];
    for (const [path, part] of parts) {
      const isSecret = path.length === 0 || isNamedLikeSecret(path) || isDistinctive(String(part));
      if (typeof part === "string" && isSecret) this.add(part);
    }
  }

  rangesIn(text: string): Range[] {
    const byStart = this.index();
    const ranges: Range[] = [];
    const isInWord = (offset: number): boolean => /[A-Za-z0-9]/.test(text.charAt(offset));
    for (let start = 0; byStart.size > 0 && start + SHORTEST <= text.length; start++) {
      for (const secret of byStart.get(text.slice(start, start + SHORTEST)) ?? []) {
        const end = start + secret.length;
        // A short secret inside a longer word is a coincidence, and hiding it there would give it away.
        const isCoincidence = secret.length < 8 && (isInWord(start - 1) || isInWord(end));
        if (!isCoincidence && text.startsWith(secret, start)) ranges.push([start, end]);
      }
    }
    return ranges;
  }

  private index(): Map<string, Set<string>> {
    if (this.byStart) return this.byStart;
    const byStart = new Map<string, Set<string>>();
    for (const form of [...this.texts].filter((text) => !this.isInName(text)).flatMap(spellingsOf)) {
      const start = form.slice(0, SHORTEST);
      byStart.set(start, (byStart.get(start) ?? new Set<string>()).add(form));
    }
    this.byStart = byStart;
    return byStart;
  }
}

/** Ranges that overlap are replaced as one. */
export function replaceRanges(text: string, ranges: readonly Range[], replace: (secret: string) => string): string {
  const merged: [number, number][] = [];
  for (const [start, end] of ranges.toSorted((a, b) => a[0] - b[0])) {
    const last = merged.at(-1);
    if (last && start <= last[1]) last[1] = Math.max(last[1], end);
    else merged.push([start, end]);
  }
  const parts = merged.map(
    ([start, end], index) => text.slice(merged[index - 1]?.[1] ?? 0, start) + replace(text.slice(start, end)),
  );
  return parts.join("") + text.slice(merged.at(-1)?.[1] ?? 0);
}
