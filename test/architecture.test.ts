import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";

const ROOT = path.resolve(import.meta.dirname, "..");
const SOURCE = path.join(ROOT, "src");

/** The table in the architecture page is the one statement of the order. */
const ORDER = [
  ...fs.readFileSync(path.join(ROOT, "docs", "architecture.md"), "utf8").matchAll(/^\| `(\w+)\/` +\|/gm),
].map(([, name]) => name);
const rankOf = (file) => ORDER.indexOf(file.split(path.sep)[0]);

const FILES = fs.readdirSync(SOURCE, { recursive: true }).filter((file) => file.endsWith(".ts"));
const IMPORTS = FILES.flatMap((file) =>
  [
    ...fs
      .readFileSync(path.join(SOURCE, file), "utf8")
      .matchAll(/(?:import (type )?[^;"]*from |import\()"(\.[^"]+)\.js"/g),
  ].map(([, isType, target]) => ({ file, target: `${path.join(path.dirname(file), target)}.ts`, isType })),
);

test("the architecture page lists every folder", () => {
  const folders = fs.readdirSync(SOURCE, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(ORDER.toSorted()).toEqual(folders.map(({ name }) => name).sort());
});

test("each folder imports only from those above it", () => {
  expect(IMPORTS.length).toBeGreaterThan(FILES.length);
  expect(IMPORTS.filter(({ file, target }) => rankOf(target) > rankOf(file) || rankOf(target) < 0)).toEqual([]);
});

test("no files import each other's code in a circle", () => {
  const cleared = new Set();
  const visit = (trail) => {
    const file = trail.at(-1);
    expect(trail.slice(0, -1), trail.join(" imports ")).not.toContain(file);
    if (cleared.has(file)) return;
    for (const { target } of IMPORTS.filter((each) => each.file === file && !each.isType)) visit([...trail, target]);
    cleared.add(file);
  };
  for (const file of FILES) visit([file]);
});
