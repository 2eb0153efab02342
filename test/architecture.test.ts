import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";

const ROOT = path.resolve(import.meta.dirname, "..");
const SOURCE = path.join(ROOT, "src");

/** The table in the architecture page is the one statement of the order. */
const ORDER = [
  ...fs.readFileSync(path.join(ROOT, "docs", "architecture.md"), "utf8").matchAll(/^\| `(\w+)\/` +\|/gm),
].map(([, name]) => name);
const folderOf = (file) => path.relative(SOURCE, file).split(path.sep)[0];

test("the architecture page lists every folder", () => {
  const folders = fs.readdirSync(SOURCE, { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(ORDER.toSorted()).toEqual(folders.map(({ name }) => name).sort());
});

test("each folder imports only from those above it", () => {
  const files = fs.readdirSync(SOURCE, { recursive: true }).map((name) => path.join(SOURCE, name));
  const imports = files
    .filter((file) => file.endsWith(".ts") && ORDER.includes(folderOf(file)))
    .flatMap((file) =>
      [...fs.readFileSync(file, "utf8").matchAll(/(?:from |import\()"(\.[^"]+\.js)"/g)].map(([, target]) => [
        file,
        path.resolve(path.dirname(file), target),
      ]),
    );
  const backwards = imports.filter(
    ([file, target]) =>
      ORDER.indexOf(folderOf(target)) > ORDER.indexOf(folderOf(file)) || !ORDER.includes(folderOf(target)),
  );
  expect(imports.length).toBeGreaterThan(files.length);
  expect(backwards.map((pair) => pair.map((file) => path.relative(SOURCE, file)).join(" imports "))).toEqual([]);
});
