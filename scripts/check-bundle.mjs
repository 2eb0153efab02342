// Fails unless dist/ (or the directory given) is, byte for byte, what the source bundles to.
// The source is copied elsewhere first, so a bundle that depends on the checkout's path fails too.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";

const root = path.resolve(import.meta.dirname, "..");
const committed = path.resolve(process.argv[2] ?? path.join(root, "dist"));
const INPUTS = ["package.json", "tsconfig.json", "src", "schemas", "scripts", "node_modules"];

function filesIn(directory) {
  const names = fs.readdirSync(directory, { recursive: true });
  const files = names.filter((name) => fs.statSync(path.join(directory, name)).isFile());
  return new Map(files.map((name) => [name, fs.readFileSync(path.join(directory, name))]));
}

function freshBundle() {
  const copy = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-bundle-"));
  try {
    for (const name of INPUTS)
      fs.cpSync(path.join(root, name), path.join(copy, name), { recursive: true, verbatimSymlinks: true });
    execFileSync(process.execPath, [path.join(copy, "scripts", "bundle.mjs")], { stdio: "inherit" });
    return filesIn(path.join(copy, "dist"));
  } finally {
    fs.rmSync(copy, { recursive: true, force: true });
  }
}

const [actual, expected] = [filesIn(committed), freshBundle()];
const names = [...new Set([...actual.keys(), ...expected.keys()])].sort();
const stale = names.filter((name) => !(expected.has(name) && actual.get(name)?.equals(expected.get(name))));
if (stale.length > 0) {
  console.error(`The bundle differs from a fresh one in ${stale.length} files, such as ${stale.at(-1)}.`);
  console.error("Run `npm ci && npm run bundle`, and commit dist/.");
  process.exitCode = 1;
} else console.log(`The bundle is up to date (${names.length} files).`);
