import type { FieldPath, Json } from "../../lib/json.js";
import { LIMITS } from "../../lib/limits.js";
import { parseGoInteger } from "./go-integer.js";

/** One `path=value` of Helm's `--set` syntax. */
export interface Setting {
  readonly path: FieldPath;
  /** Undefined when the text ends before the `=`. */
  readonly value: Json | undefined;
  /** The text ends while Helm is reading this setting. Helm then adds no new list item for it. */
  readonly cutShort: boolean;
}

/** The message never quotes the text, which may be a Secret's. */
export class SettingError extends Error {}

const HELM_MAX_INDEX = 65_536;
const HELM_MAX_DOTS = 30;
const UNFINISHED = { value: undefined, cutShort: true } as const;

/** Reads the argument of `helm --set`, or of `--set-string`. Throws `SettingError`. */
export function parseSettings(text: string, types: "guessed" | "strings"): Setting[] {
  return new SettingParser(text, types === "guessed" ? guessType : (value) => value).settings();
}

function guessType(text: string): Json {
  if (/^(true|false)$/iu.test(text)) return text.length === "true".length;
  if (/^null$/i.test(text)) return null;
  return /^0./s.test(text) ? text : (parseGoInteger(text) ?? text);
}

class SettingParser {
  private at = 0;
  private listSlots = 0;

  constructor(
    private readonly text: string,
    private readonly convert: (text: string) => Json,
  ) {}

  settings(): Setting[] {
    const settings: Setting[] = [];
    while (this.at < this.text.length) settings.push(this.afterDot([]));
    return settings;
  }

  private afterDot(parent: FieldPath): Setting {
    if (parent.filter((step) => typeof step === "string").length > HELM_MAX_DOTS) {
      throw new SettingError(`a key is nested deeper than Helm's limit of ${HELM_MAX_DOTS} levels`);
    }
    const [key, stop] = this.until("=[,.");
    const path = [...parent, key];
    if (stop === ".") return this.afterDot(path);
    if (stop === "[") return this.afterBracket(path);
    if (stop === "=") return { path, cutShort: this.at === this.text.length, value: this.value() };
    if (stop === "," || key) throw new SettingError("a key has no value: a comma starts a new key unless written \\,");
    return { path, ...UNFINISHED };
  }

  private afterBracket(parent: FieldPath): Setting {
    const [digits, closed] = this.until("]");
    // Helm 4 takes an index that is never closed for the end of the text, where Helm 3 fails.
    if (!closed) return { path: typeof parent.at(-1) === "string" ? parent.with(-1, "") : parent, ...UNFINISHED };
    const path = [...parent, this.index(digits, parent.length)];
    const [stray, stop] = this.until("[.=");
    if (stray) throw new SettingError("there is unexpected text after a list index");
    if (stop === ".") return this.afterDot(path);
    if (stop === "[") return this.afterBracket(path);
    return stop ? { path, value: this.value(), cutShort: false } : { path, ...UNFINISHED };
  }

  private index(digits: string, depth: number): number {
    const index = parseGoInteger(digits);
    if (index === undefined || index < 0) throw new SettingError("a list index is negative or not a whole number");
    if (index > HELM_MAX_INDEX) throw new SettingError(`a list index is above Helm's limit of ${HELM_MAX_INDEX}`);
    if (depth > LIMITS.nesting) {
      throw new SettingError(`lists are nested deeper than the limit of ${LIMITS.nesting} levels`);
    }
    this.listSlots += index;
    if (this.listSlots > LIMITS.documentItems) {
      throw new SettingError(`list indexes add up to more than the limit of ${LIMITS.documentItems}`);
    }
    return index;
  }

  private value(): Json {
    if (!this.skip("{")) return this.convert(this.until(",")[0]);
    const items: Json[] = [];
    for (;;) {
      const [item, stop] = this.until(",}");
      if (!stop) throw new SettingError("a value that starts with { is a list, and must end with }");
      items.push(this.convert(item));
      if (stop === "}") break;
    }
    this.skip(",");
    return items;
  }

  private skip(expected: string): boolean {
    const seen = this.text[this.at] === expected;
    if (seen) this.at++;
    return seen;
  }

  /** The unescaped text before the next of `stops`, and which of them it was, if any. */
  private until(stops: string): [text: string, stop: string | undefined] {
    let read = "";
    while (this.at < this.text.length) {
      const character = this.text.charAt(this.at++);
      if (stops.includes(character)) return [read, character];
      read += character === "\\" ? this.text.charAt(this.at++) : character;
    }
    return [read, undefined];
  }
}
