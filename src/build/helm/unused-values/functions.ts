import {
  ANY_SCALAR,
  type Files,
  isCollection,
  isSerialized,
  mayEqual,
  stringsOf,
  UNKNOWN,
  union,
  unionOf,
  type Value,
} from "./abstract-value.js";
import type { Heap } from "./heap.js";

type Model = (heap: Heap, args: readonly Value[]) => Value;

/** A computed string that has more alternatives than this is unknown. */
const MAX_STRINGS = 64;

function lookUp(heap: Heap, value: Value, key: Value = []): Value {
  // A key with no alternative is nil, as an optional argument of a named template is when the caller leaves it out.
  return key.length === 0 ? [] : unionOf(stringsOf(key).map((name) => heap.get(value, name)));
}

function follow(heap: Heap, value: Value, keys: readonly Value[]): Value {
  return keys.reduce((inner, key) => lookUp(heap, inner, key), value);
}

function itemsOf(heap: Heap, lists: readonly Value[]): Value {
  return unionOf(lists.map((list) => heap.items(list)));
}

function readScalars(heap: Heap, args: readonly Value[]): Value {
  return unionOf([ANY_SCALAR, ...args.map((arg) => heap.readScalar(arg))]);
}

/** Every way to pick one string for each argument. */
function combinations(args: readonly Value[]): string[][] | undefined {
  const choices = args.map(stringsOf);
  if (choices.reduce((count, strings) => count * strings.length, 1) > MAX_STRINGS) return undefined;
  return choices.reduce<string[][]>((rows, strings) => rows.flatMap((row) => strings.map((s) => [...row, s])), [[]]);
}

/** A string function that is really evaluated, since charts use it to compute keys and the names of templates. */
function computed(compute: (...strings: string[]) => string): Model {
  return (heap, args) => {
    const templates = readScalars(heap, args).filter((each) => each !== UNKNOWN);
    const results = combinations(args)?.map((strings) => compute(...strings)) ?? [UNKNOWN];
    heap.spend(results.reduce((sum, result) => sum + 1 + (result.length >> 4), 0));
    return union([...new Set(results)], templates);
  };
}

/** For a function whose result is unknown if any part of an argument is. */
function computedIfKnown(compute: (...strings: string[]) => string): Model {
  return computed((...strings) => (strings.some((each) => each.includes(UNKNOWN)) ? UNKNOWN : compute(...strings)));
}

function printf(format = "", ...args: string[]): string {
  if (format.includes(UNKNOWN) || /%[^a-zA-Z%]*[[*]/.test(format)) return UNKNOWN;
  return format.replace(/%[^a-zA-Z%]*[a-zA-Z%]/g, (verb) => {
    if (verb === "%%") return "%";
    const arg = args.shift() ?? UNKNOWN;
    return /^%[svd]$/.test(verb) ? arg : UNKNOWN;
  });
}

/** Helm's versions differ on capitals and on stray separators, so only plain words are worked out. */
function camelcase(text = ""): string {
  if (!/^[a-z]+([-_][a-z]+)*$/.test(text)) return UNKNOWN;
  return text.replace(/(?:^|[-_])([a-z])/g, (_, letter: string) => letter.toUpperCase());
}

function keepsSerialized(model: Model): Model {
  return (heap, args) => {
    const text = args.at(-1) ?? [];
    const serialized = text.filter(isSerialized);
    if (serialized.length === 0) return model(heap, args);
    const rest = text.filter((each) => !isSerialized(each));
    return rest.length === 0 ? serialized : union(serialized, model(heap, args.with(-1, rest)));
  };
}

function itemAt(position: (length: number) => number): Model {
  return (heap, [list = []]) =>
    unionOf(
      list.map((each) => heap.get([each], isCollection(each) && each.length ? `${position(each.length)}` : UNKNOWN)),
    );
}

const append: Model = (heap, [list = [], item = []]) => {
  // Growing a list in place saves a second pass over each loop that collects items.
  const isGrowing = list.length > 0 && list.every((each) => isCollection(each) && !each.path && !each.length);
  if (!isGrowing) return heap.list(union(heap.items(list), item));
  heap.set(list, [UNKNOWN], item);
  return list;
};

const dict: Model = (heap, args) => {
  const made = [heap.create()];
  for (let index = 0; index < args.length; index += 2) {
    heap.set(made, stringsOf(args[index] ?? []), args[index + 1] ?? [""]);
  }
  return made;
};

function split(keyPrefix: string): Model {
  return (heap, args) => {
    const rows = combinations(args);
    if (!rows || rows.flat().some((each) => each.includes(UNKNOWN))) return heap.list(readScalars(heap, args));
    return rows.map(([separator = "", text = ""]) => {
      const parts = text.split(separator).map((part) => [part]);
      return heap.tuple(parts, keyPrefix);
    });
  };
}

/** Each row has the names of Helm's functions that treat their arguments alike. */
const MODELS: readonly (readonly [names: string, model: Model])[] = [
  ["and or default coalesce", (_, args) => unionOf(args)],
  ["ternary", (_, args) => unionOf(args.slice(0, 2))],
  ["required", (_, [, value = []]) => value],
  ["not empty all any len kindIs kindOf typeIs typeIsLike typeOf", () => ANY_SCALAR],

  ["dict", dict],
  ["index", (heap, [value = [], ...keys]) => follow(heap, value, keys)],
  ["get", (heap, [value = [], key]) => lookUp(heap, value, key)],
  ["dig", (heap, args) => union(follow(heap, args.at(-1) ?? [], args.slice(0, -2)), args.at(-2) ?? [])],
  ["pluck", (heap, [key, ...maps]) => heap.list(lookUp(heap, unionOf(maps), key))],
  ["keys", (heap, maps) => heap.list(heap.keys(unionOf(maps)))],
  ["deepCopy omit", (heap, [value = []]) => heap.copy(value)],
  ["unset", (_, [map = []]) => map],
  [
    "pick",
    (heap, [map = [], ...keys]) => {
      const picked = keys.flatMap((key) => [key, lookUp(heap, map, key)]);
      return dict(heap, picked);
    },
  ],
  [
    "hasKey",
    (heap, [map = [], key = []]) => {
      // Charts test for computed keys to fill in defaults, which says nothing of the keys that they go on to read.
      for (const name of stringsOf(key)) if (name !== UNKNOWN) heap.get(map, name);
      return ANY_SCALAR;
    },
  ],
  [
    "set",
    (heap, [map = [], key = [], value = []]) => {
      const target = writable(heap, map, value);
      heap.set(target, stringsOf(key), value);
      return target;
    },
  ],
  [
    "merge mergeOverwrite",
    (heap, [map = [], ...sources]) => {
      const target = writable(heap, map, unionOf(sources));
      heap.merge(target, unionOf(sources));
      return target;
    },
  ],

  ["list tuple", (heap, items) => [items.length > 0 ? heap.tuple(items) : heap.create()]],
  ["append push prepend", append],
  ["first", itemAt(() => 0)],
  ["last", itemAt((length) => length - 1)],
  ["concat values", (heap, lists) => heap.list(itemsOf(heap, lists))],
  ["rest initial reverse compact uniq without slice sortAlpha", (heap, [list = []]) => heap.list(heap.items(list))],
  ["splitList", split("")],
  ["split", split("_")],

  ["toYaml toYamlPretty toJson toPrettyJson toRawJson", (_, [value = []]) => [{ kind: "serialized", value }]],
  ["fromYaml fromYamlArray fromJson fromJsonArray", (heap, [text = []]) => parsed(heap, text)],
  [
    "indent nindent",
    (heap, args) => (stringsOf(args[0] ?? []).join() === "0" ? keepsSerialized(readScalars) : readScalars)(heap, args),
  ],

  ["printf", computed(printf)],
  ["print", computed((...strings) => strings.join(""))],
  ["toString", keepsSerialized(computed((text = "") => text))],
  ["trim", keepsSerialized(computed((text = "") => text.trim()))],
  ["lower", computed((text = "") => text.toLowerCase())],
  ["upper", computed((text = "") => text.toUpperCase())],
  ["replace", computedIfKnown((old = "", by = "", text = "") => text.split(old).join(by))],
  ["trimPrefix", computedIfKnown((prefix = "", text = "") => text.slice(text.startsWith(prefix) ? prefix.length : 0))],
  [
    "trimSuffix",
    computedIfKnown((suffix = "", text = "") =>
      text.slice(0, text.length - (text.endsWith(suffix) ? suffix.length : 0)),
    ),
  ],
  ["camelcase", computedIfKnown(camelcase)],
  ["untitle", computedIfKnown((text = "") => text.replace(/(?<=^|\s)\S/g, (letter) => letter.toLowerCase()))],
  ["eq ne lt le gt ge has contains hasPrefix hasSuffix regexMatch semverCompare fail", comparison],
  ["quote squote cat join trunc trimAll title b64enc b64dec sha256sum int int64 float64 atoi", readScalars],
];

function comparison(heap: Heap, args: readonly Value[]): Value {
  readScalars(heap, args);
  return ANY_SCALAR;
}

/** A map that was parsed from unknown text has no collection to write to, so it gets one. */
function writable(heap: Heap, map: Value, written: Value): Value {
  if (map.length > 0 && map.every(isCollection)) return map;
  // Other references to an unknown map do not see this write.
  if (!map.some(isCollection)) heap.readWhole(written);
  return [...map, heap.create()];
}

function parsed(heap: Heap, text: Value): Value {
  const sources = text.map((each) => (isSerialized(each) ? each.value : heap.readScalar([each])));
  return [heap.create({ merged: unionOf(sources) })];
}

const FUNCTIONS = new Map(MODELS.flatMap(([names, model]) => names.split(" ").map((name) => [name, model] as const)));

/** Applies one of Helm's template functions. One that has no model here reads its arguments whole. */
export function applyFunction(heap: Heap, name: string, args: readonly Value[]): Value {
  const plainName = name.startsWith("must") ? name.charAt(4).toLowerCase() + name.slice(5) : name;
  return FUNCTIONS.get(plainName)?.(heap, args) ?? heap.readWhole(unionOf(args));
}

/** Calls a method, such as `.Files.Get` or `.Capabilities.APIVersions.Has`. */
export function applyMethod(heap: Heap, receiver: Value, name: string, args: readonly Value[]): Value {
  const names = stringsOf(args[0] ?? []);
  const onFiles = ({ tree }: Files): Value => {
    if (name !== "Glob") return heap.fileContents(tree, names);
    heap.spend(tree.paths.length);
    const patterns = names.map((glob) => glob.replace(/\*\*\/|[*?]|\{.*\}|\[.*\]/g, UNKNOWN));
    return [{ kind: "files", tree: tree.filter((path) => patterns.some((pattern) => mayEqual(pattern, path))) }];
  };
  return unionOf(
    receiver.map((each) => {
      if (typeof each !== "string" && each.kind === "files") return onFiles(each);
      // Helm's `.Values` has these methods beside its keys.
      if (name === "AsMap") return [each];
      return isCollection(each) ? heap.readWhole([each]) : ANY_SCALAR;
    }),
  );
}

/** The methods without arguments, which are written like keys. */
export const PLAIN_METHODS: ReadonlySet<string> = new Set(["AsConfig", "AsSecrets", "AsMap", "YAML"]);
