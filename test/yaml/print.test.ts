import fc from "fast-check";
import { expect, test } from "vitest";
import { printWithLibrary, printYaml } from "../../src/lib/yaml/print.js";

const PARTS = [
  "word",
  "longer",
  " ",
  "\n",
  "\n\n",
  ": ",
  ":",
  " #",
  "#",
  "- ",
  '"',
  "'",
  "\t",
  "é",
  "yes",
  "e10000",
  "1",
  "{",
];
const text = fc.array(fc.constantFrom(...PARTS), { maxLength: 5 }).map((parts) => parts.join(""));
const key = fc.oneof(
  text.filter((each) => !each.includes("\n")),
  fc.constantFrom("a", "on", "b.c/d", "k".repeat(200)),
);
const { map } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, text, text, fc.constantFrom(null, true, 0, 1.5, 1e21), tie("map"), tie("list")),
  list: fc.array(tie("value"), { maxLength: 2 }),
  map: fc.dictionary(key, tie("value"), { maxKeys: 3, noNullPrototype: true }),
}));

test("the printer writes what the library would", () => {
  for (const value of fc.sample(map, { seed: 3, numRuns: 1500 }))
    expect(printYaml(value as never), JSON.stringify(value)).toBe(printWithLibrary(value as never));
});
