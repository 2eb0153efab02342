import { remember } from "../../../lib/collections.js";
import type { Tree } from "../../../lib/git/tree.js";
import type { UnknownCode } from "../../../lib/unknown.js";
import {
  type Alternative,
  ANY_SCALAR,
  type Collection,
  isCollection,
  isSerialized,
  mayEqual,
  type TemplateText,
  UNKNOWN,
  union,
  unionOf,
  type Value,
  type ValuesPath,
} from "./abstract-value.js";

/** The message says why it is not known what a chart reads. */
export class CannotFollow extends Error {
  readonly code: UnknownCode;

  constructor(message: string, code: UnknownCode = "over-budget") {
    super(message);
    this.code = code;
  }
}

interface Loop {
  readonly startedAt: number;
  isStale: boolean;
}

/**
 * The maps and lists of one analysis, and the record of what was read from `.Values`. A write adds to what a key may
 * hold and never replaces it, so it does not matter which branch made it.
 */
export class Heap {
  /** The steps taken so far, which also serve as a clock. */
  steps = 0;
  private readonly budget: number;
  private readonly loops: Loop[] = [];
  private readonly texts = new Map<string, TemplateText>();

  constructor(budget: number) {
    this.budget = budget;
  }

  spend(steps: number): void {
    this.steps += steps;
    if (this.steps > this.budget) throw new CannotFollow(`its templates take more than ${this.budget} steps to follow`);
  }

  create({ entries, merged = [], length, path }: Partial<Collection> = {}): Collection {
    this.spend(1);
    return { kind: "collection", entries, merged, length, path, createdAt: path ? 0 : this.steps, readAt: 0 };
  }

  valuesPath(keys: readonly string[], templates: ValuesPath["templates"]): Collection {
    return this.create({ path: { keys, children: new Map(), templates, isReadWhole: false } });
  }

  map(entries: Readonly<Record<string, Value>>): Collection {
    return this.create({ entries: new Map(Object.entries(entries)) });
  }

  tuple(items: readonly Value[], keyPrefix = ""): Collection {
    const entries = new Map(items.map((item, index) => [keyPrefix + index, item]));
    return this.create({ entries, length: items.length });
  }

  /** A list of any length and order. */
  list(items: Value): Value {
    return [this.map({ [UNKNOWN]: items })];
  }

  copy(value: Value): Value {
    const merged = value.filter(isCollection);
    return merged.length === 0 ? value : [...value.filter((each) => !isCollection(each)), this.create({ merged })];
  }

  templateText(text: string): TemplateText {
    return remember(this.texts, text, () => ({ kind: "template", text }));
  }

  /** The contents of the files whose names may be among `names`. */
  fileContents(tree: Tree, names: readonly string[]): Value {
    this.spend(tree.paths.length);
    const paths = tree.paths.filter((path) => names.some((name) => mayEqual(name, path)));
    const contents = paths.flatMap((path) => tree.read(path) ?? []).filter((content) => content.includes("{{"));
    return union(ANY_SCALAR, unionOf(contents.map((content) => [this.templateText(content.toString())])));
  }

  get(value: Value, key: string): Value {
    const found: Value[] = [];
    const isExact = !key.includes(UNKNOWN);
    for (const each of this.withMerged(value)) {
      // What is parsed from text has unknown keys, and any of them may hold the template actions in that text.
      if (typeof each === "string") found.push(each.includes(UNKNOWN) ? ANY_SCALAR : []);
      else if (each.kind === "template") found.push([each]);
      else if (each.kind === "files") found.push(this.fileContents(each.tree, [key]));
      else if (each.kind === "collection") {
        each.readAt = this.steps;
        if (each.path) found.push([this.child(each.path, key)]);
        if (!each.entries) continue;
        if (isExact) found.push(each.entries.get(key) ?? [], each.entries.get(UNKNOWN) ?? []);
        else for (const [name, entry] of each.entries) if (mayEqual(key, name)) found.push(entry);
      }
    }
    const result = unionOf(found);
    this.spend(result.length);
    return result;
  }

  items(value: Value): Value {
    return this.get(value, UNKNOWN);
  }

  keys(value: Value): Value {
    return unionOf(
      this.withMerged(value).map((each) => {
        if (typeof each !== "string" && each.kind === "files") return each.tree.paths;
        if (!isCollection(each)) return ANY_SCALAR;
        each.readAt = this.steps;
        const stored = [...(each.entries?.keys() ?? [])];
        if (!each.path) return stored;
        this.child(each.path, UNKNOWN);
        const templated = each.path.templates.filter(({ keys, text }) => keys.length === 1 && keys[0] === text.text);
        return unionOf([stored, ANY_SCALAR, templated.map(({ text }) => text)]);
      }),
    );
  }

  set(target: Value, keys: readonly string[], value: Value): void {
    for (const collection of target.filter(isCollection)) {
      collection.entries ??= new Map();
      for (const each of keys) {
        const key = each.includes(UNKNOWN) ? UNKNOWN : each;
        const before = collection.entries.get(key) ?? [];
        collection.entries.set(key, this.grown(collection, before, value));
      }
    }
  }

  merge(target: Value, source: Value): void {
    // Many targets share one link to many sources, which keeps a long chain of merges from taking quadratic time.
    const added = target.length > 4 && source.length > 4 ? [this.create({ merged: source })] : source;
    for (const collection of target.filter(isCollection)) {
      collection.merged = this.grown(collection, collection.merged, added);
    }
  }

  /** Marks everything in a value as read, and returns the text that is computed from it. */
  readWhole(value: Value, except: Value = []): Value {
    const reached = this.reachable(value, except);
    for (const each of reached) if (isCollection(each) && each.path) each.path.isReadWhole = true;
    return this.textOf(reached);
  }

  /**
   * The text that is computed from a value that is used as a scalar. Charts often take either a string or a map at one
   * key, and print only the string, so this does not mark the keys of a map as read.
   */
  readScalar(value: Value): Value {
    if (value.every((each) => typeof each === "string" && !each.includes("{{"))) return ANY_SCALAR;
    const reached = this.reachable(value);
    this.readWhole(reached.filter(isSerialized));
    return this.textOf(reached);
  }

  /** The strings with template actions that a value may hold. */
  templatesIn(value: Value): TemplateText[] {
    return this.textOf(this.reachable(value)).filter((each) => typeof each !== "string" && each.kind === "template");
  }

  /** Runs a loop's body, and tells whether it added to a collection from outside the loop after reading it. */
  changesWhatItRead(body: () => void): boolean {
    const loop = { startedAt: ++this.steps, isStale: false };
    this.loops.push(loop);
    body();
    this.loops.pop();
    return loop.isStale;
  }

  private grown({ createdAt, readAt }: Collection, before: Value, added: Value): Value {
    this.spend(before.length + added.length);
    const after = union(before, added);
    if (after !== before) {
      for (const loop of this.loops) loop.isStale ||= createdAt < loop.startedAt && readAt >= loop.startedAt;
    }
    return after;
  }

  private child({ keys: parents, children, templates }: ValuesPath, name: string): Collection {
    // A template that reads one item of a list is taken to read them all.
    const key = /^\d+$/.test(name) ? UNKNOWN : name;
    return remember(children, key, () => {
      this.spend(templates.length + (parents.length >> 2));
      const below = templates.filter(({ keys }) => keys[0] !== undefined && mayEqual(key, keys[0]));
      return this.valuesPath(
        [...parents, key],
        below.map(({ keys, text }) => ({ keys: keys.slice(1), text })),
      );
    });
  }

  private withMerged(value: Value): Value {
    this.spend(value.length);
    if (!value.some((each) => isCollection(each) && each.merged.length > 0)) return value;
    const all = new Set(value);
    for (const each of all) if (isCollection(each)) for (const source of each.merged) all.add(source);
    this.spend(all.size);
    return [...all];
  }

  private reachable(value: Value, except: Value = []): Value {
    const all = new Set<Alternative>();
    const add = (inner: Value): void => {
      this.spend(inner.length);
      for (const each of inner) if (!except.includes(each)) all.add(each);
    };
    add(value);
    for (const each of all) {
      if (isSerialized(each)) add(each.value);
      if (!isCollection(each)) continue;
      each.readAt = this.steps;
      add(each.merged);
      for (const entry of each.entries?.values() ?? []) add(entry);
      if (each.path) add([...each.path.children.values()]);
    }
    return [...all];
  }

  private textOf(reached: Value): Value {
    const text = new Set<Alternative>(ANY_SCALAR);
    for (const each of reached) {
      if (typeof each === "string") {
        if (each.includes("{{")) text.add(this.templateText(each));
      } else if (each.kind === "template") text.add(each);
      else if (each.kind === "collection") for (const template of each.path?.templates ?? []) text.add(template.text);
    }
    return text.size === 1 ? ANY_SCALAR : [...text];
  }
}
