import type { Resource } from "../../../build/declared/model.js";
import { withoutHashSuffix } from "../../../flux/kube-object.js";
import { groupBy } from "../../../lib/collections.js";
import type { Sides } from "../../../report/terminal/inventory/compare.js";

export interface Paired<Item> {
  readonly both: Sides<Item>[];
  readonly only: Sides<Item[]>;
}

export function mapSides<From, To>({ a, b }: Sides<From>, map: (side: From, name: "a" | "b") => To): Sides<To> {
  return { a: map(a, "a"), b: map(b, "b") };
}

/** Pairs the items that share a key, trying each key in turn on those that are left. An ambiguous key pairs nothing. */
export function pairUp<Item>(items: Sides<readonly Item[]>, keys: readonly ((item: Item) => string)[]): Paired<Item> {
  const left = mapSides(items, (side) => new Set(side));
  const both: Sides<Item>[] = [];
  for (const keyOf of keys) {
    const groups = mapSides(left, (side) => groupBy(side, keyOf));
    for (const [key, [a, ...alike]] of groups.a) {
      const [b, ...others] = groups.b.get(key) ?? [];
      if (b === undefined || alike.length + others.length > 0) continue;
      both.push({ a, b });
      left.a.delete(a);
      left.b.delete(b);
    }
  }
  return { both, only: mapSides(left, (side) => [...side]) };
}

/** Environments often put one object in namespaces of their own, so an object that is left over may be in another. */
export function pairObjects(objects: Sides<readonly Resource[]>): Paired<Resource> {
  return pairUp(objects, [
    ({ key }) => key,
    ({ key }) => withoutHashSuffix(key),
    ({ group, kind, name }) => `${group}/${kind}/${withoutHashSuffix(name)}`,
  ]);
}
