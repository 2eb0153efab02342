import { ANY_SCALAR, isSerialized, stringsOf, UNKNOWN, union, unionOf, type Value } from "./abstract-value.js";
import type { Heap } from "./heap.js";
import type { Variables } from "./variables.js";

/** The text so far is kept in a variable, so that it follows the branches as any other does. */
const TEXT = "output";
const MAX_TEXT_LENGTH = 200;
const MAX_TEXTS = 32;
const YAML_CONTENT = /^[ \t]*(?!---\s*$)[^\s#]/m;

/** What one running template prints. Short text is worked out, since a named template may return a key or a name. */
export class Output {
  private readonly heap: Heap;
  private readonly variables: Variables;
  /** Serialized values and template strings. */
  private readonly carried: Value[] = [];
  /** It holds more than serialized values, so `fromYaml` would find those under other keys. */
  private hasOwnYaml = false;
  private isTextKnown = true;

  constructor(heap: Heap, variables: Variables) {
    this.heap = heap;
    this.variables = variables;
    variables.bind(TEXT, [""], true);
  }

  write(text: string): void {
    this.hasOwnYaml ||= YAML_CONTENT.test(text);
    if (this.isTextKnown) this.append([text]);
  }

  print(value: Value): void {
    const scalars = value.filter((each) => !isSerialized(each));
    this.hasOwnYaml ||= scalars.some((each) => typeof each === "string" && /[^\s\0]/.test(each));
    const carried = union(
      value.filter(isSerialized),
      this.heap.readScalar(scalars).filter((each) => each !== UNKNOWN),
    );
    if (carried.length > 0) this.carried.push(carried);
    if (this.isTextKnown) this.append(stringsOf(value));
  }

  /** Runs a loop, which may print its text any number of times. */
  repeating(loop: () => void): void {
    const before = this.variables.read(TEXT);
    loop();
    this.isTextKnown &&= this.variables.read(TEXT).every((text) => before.includes(text));
  }

  result(): Value {
    const carried = unionOf(this.carried);
    const text = this.isTextKnown ? this.variables.read(TEXT) : ANY_SCALAR;
    return union(text, this.hasOwnYaml && carried.length > 0 ? this.heap.readScalar(carried) : carried);
  }

  private append(ends: readonly string[]): void {
    const starts = stringsOf(this.variables.read(TEXT));
    const texts =
      starts.length * ends.length > MAX_TEXTS ? [UNKNOWN] : starts.flatMap((start) => ends.map((end) => start + end));
    this.isTextKnown = texts.every((text) => text.length <= MAX_TEXT_LENGTH && !text.includes(UNKNOWN));
    this.variables.bind(TEXT, [...new Set(texts)], false);
  }
}
