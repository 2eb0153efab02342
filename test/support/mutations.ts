import { leavesOf, valueAt } from "../../src/lib/json.js";

/** mulberry32 */
export function seededRandom(seed) {
  let state = seed;
  const next = () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  return (items) => items[Math.floor(next() * items.length)];
}

function misspelt(word, pick) {
  const at = pick([...Array(word.length).keys()]) ?? 0;
  const [head, letter, next, tail] = [word.slice(0, at), word.charAt(at), word.charAt(at + 1), word.slice(at + 2)];
  return pick([head + next + tail, head + next + letter + tail, head + letter + letter + next + tail, `${word}s`]);
}

function reworded(value, pick) {
  if (typeof value === "boolean") return !value;
  if (typeof value === "number") return pick([0, -1, value + 1, value * 10, 70000, 2 ** 31, value + 0.5]);
  if (typeof value !== "string") return Array.isArray(value) ? [] : {};
  const decorated = ["_x", " x", "-", ".", "/x", ":x", "B", "+1", "0", "x".repeat(64)].map((end) => value + end);
  const changed = [value.toUpperCase(), value.toLowerCase(), `/${value}`, `1${value}`, value.slice(1)];
  return pick([...decorated, ...changed, misspelt(value, pick), "", "*", "other", "None", "Never", "200%"]);
}

function retyped(value, pick) {
  if (Array.isArray(value)) return pick([value[0] ?? {}, "text", null]);
  if (typeof value === "object") return pick([[value], "text", true, null]);
  return pick([...(typeof value === "string" ? [8080, 1.5, true] : [String(value), "text"]), [value], {}, null]);
}

const MUTATIONS = {
  drop(parent, key) {
    if (Array.isArray(parent)) parent.splice(key, 1);
    else delete parent[key];
  },
  misspell(parent, key, pick) {
    if (Array.isArray(parent)) return MUTATIONS.reword(parent, key, pick);
    const value = parent[key];
    delete parent[key];
    parent[misspelt(key, pick)] = value;
  },
  retype(parent, key, pick) {
    parent[key] = retyped(parent[key], pick);
  },
  reword(parent, key, pick) {
    parent[key] = reworded(parent[key], pick);
  },
  repeat(parent, key) {
    parent.push(structuredClone(parent[key]));
  },
};

/** A copy of an object with one slip in it. Each field is as likely as any other, however long its list is. */
export function mutate(object, pick) {
  const paths = new Map();
  for (const [leaf] of leavesOf(object))
    for (let length = 1; length <= leaf.length; length++) {
      const path = leaf.slice(0, length);
      const shape = path.map((step) => (typeof step === "number" ? "[]" : step)).join(".");
      if (!/^(apiVersion|kind|metadata|metadata\.namespace)$/.test(shape))
        paths.set(shape, [...(paths.get(shape) ?? []), path]);
    }
  const items = [...paths.values()].filter(([path]) => typeof path.at(-1) === "number");
  const name = pick(["drop", "misspell", "retype", "reword", "reword", ...(items.length > 0 ? ["repeat"] : [])]);
  const path = pick(pick(name === "repeat" ? items : [...paths.values()]));
  const mutant = structuredClone(object);
  MUTATIONS[name](valueAt(mutant, ...path.slice(0, -1)), path.at(-1), pick);
  return {
    mutant,
    description: `${name} ${path.join(".")}: ${JSON.stringify(valueAt(mutant, ...path))?.slice(0, 80)}`,
  };
}
