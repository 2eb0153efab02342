// Builds dist/, which is committed because the Action and the hooks run straight from a clone.
// With a directory as its argument it builds there instead.
import { execFileSync } from "node:child_process";
import { hash } from "node:crypto";
import fs from "node:fs";
import { createRequire } from "node:module";
import os from "node:os";
import path from "node:path";
import { build } from "esbuild";

const root = path.resolve(import.meta.dirname, "..");
const outdir = path.resolve(process.argv[2] ?? path.join(root, "dist"));

const shared = {
  absWorkingDir: root,
  bundle: true,
  splitting: true,
  format: "esm",
  platform: "node",
  target: "node20.19",
  minify: true,
  lineLimit: 500,
  legalComments: "none",
  metafile: true,
  chunkNames: "chunks/[name]-[hash]",
  // Bundled CommonJS packages call require() for Node's own modules.
  banner: { js: 'import{createRequire as __require}from"node:module";const require=__require(import.meta.url);' },
};

const script = { ...shared, splitting: false, banner: {}, format: "cjs", supported: { "dynamic-import": false } };

/** Large libraries that most runs do not need. Each is one file, which the CLI, the Action and `check()` share. */
const LIBRARIES = ["undici", "re2js", "tar", "glob", "fflate", "@octokit/rest", "@marcbachmann/cel-js"];
const IS_LIBRARY = new RegExp(`^(${LIBRARIES.join("|")})$`);
const libraryFile = (name) => `libraries/${name.replace("@", "").replace("/", "-")}`;

function buildLibraries() {
  const entryPoints = Object.fromEntries(LIBRARIES.map((name) => [libraryFile(name), name]));
  return build({ ...script, entryPoints, outdir, outExtension: { ".js": ".cjs" } });
}

/** Node cannot see the names that a minified CommonJS file exports, so a small module in chunks/ lists them. */
const importingLibraries = {
  name: "importing-libraries",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: IS_LIBRARY }, ({ path: name }) => ({ path: name, namespace: "library" }));
    onResolve({ filter: /./, namespace: "library" }, () => ({ external: true }));
    onLoad({ filter: /./, namespace: "library" }, ({ path: name }) => {
      const file = `${libraryFile(name)}.cjs`;
      const names = Object.keys(createRequire(import.meta.url)(path.join(outdir, file)));
      const named = names.filter((each) => each !== "default").sort();
      return { contents: `import all from "../${file}"; export default all; export const { ${named} } = all;` };
    });
  },
};

const forQuickStart = {
  name: "quick-start",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: IS_LIBRARY }, ({ path: name }) => ({ path: `./${libraryFile(name)}.cjs`, external: true }));
    // V8 parses JSON several times faster than it builds the same data from a literal.
    onLoad({ filter: /schemas.*\.json$/ }, ({ path: file }) => {
      const compact = JSON.stringify(JSON.parse(fs.readFileSync(file, "utf8")));
      return { contents: `export default JSON.parse(${JSON.stringify(compact)})`, loader: "js" };
    });
  },
};

/** One plain script, because V8 can keep the bytecode of that, and the launcher that does so. */
async function buildCli() {
  const outfile = path.join(outdir, "program.cjs");
  const program = await build({ ...script, entryPoints: ["src/app/cli/main.ts"], outfile, plugins: [forQuickStart] });
  // esbuild leaves regular expressions unescaped, and one such character doubles the program's size in memory.
  const escaped = (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  fs.writeFileSync(outfile, fs.readFileSync(outfile, "utf8").replace(/[\u0080-\uffff]/g, escaped));
  const define = { PROGRAM_DIGEST: JSON.stringify(hash("sha256", fs.readFileSync(outfile))) };
  const entryPoints = { cli: "src/app/cli/start.ts", launch: "src/app/cli/launch.ts" };
  await build({ ...shared, splitting: false, banner: {}, entryPoints, external: ["./launch.js"], outdir, define });
  return program;
}

/** Copies the declarations that index.d.ts reaches, and no others. */
function writeTypes() {
  const emitted = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-types-"));
  const tsc = path.join(root, "node_modules", "typescript", "bin", "tsc");
  const flags = ["--noEmit", "false", "--noCheck", "--declaration", "--emitDeclarationOnly", "--rootDir", root];
  execFileSync(process.execPath, [tsc, ...flags, "--outDir", emitted], { cwd: root, stdio: "inherit" });
  const needed = new Set(["index.d.ts"]);
  for (const file of needed) {
    const text = fs.readFileSync(path.join(emitted, "src", file), "utf8");
    fs.mkdirSync(path.dirname(path.join(outdir, "types", file)), { recursive: true });
    fs.writeFileSync(path.join(outdir, "types", file), text);
    for (const [, target] of text.matchAll(/"(\.[^"]+)\.js"/g))
      needed.add(path.join(path.dirname(file), `${target}.d.ts`));
  }
  fs.rmSync(emitted, { recursive: true });
}

function writeLicences(results) {
  const inputs = results.flatMap((result) => Object.keys(result.metafile.inputs));
  const packages = new Set(inputs.flatMap((input) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(input)?.[0] ?? []));
  const sections = [...packages].sort().map((directory) => {
    const read = (file) => fs.readFileSync(path.join(root, directory, file), "utf8");
    const { name, version, license } = JSON.parse(read("package.json"));
    const file = fs.readdirSync(path.join(root, directory)).find((each) => /^licen[cs]e/i.test(each));
    return `${name} ${version} (${license})\n\n${file ? read(file).replaceAll("\r", "").trim() : ""}\n`;
  });
  fs.writeFileSync(path.join(outdir, "licenses.txt"), sections.join(`\n${"-".repeat(72)}\n\n`));
}

fs.rmSync(outdir, { recursive: true, force: true });
const libraries = await buildLibraries();
const modules = { index: "src/index.ts", "action/main": "src/app/action/main.ts" };
const results = await Promise.all([
  buildCli(),
  build({ ...shared, entryPoints: modules, outdir, plugins: [importingLibraries] }),
]);
fs.chmodSync(path.join(outdir, "cli.js"), 0o755);
writeTypes();
writeLicences([libraries, ...results]);
