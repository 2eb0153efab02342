// Writes docs/rules.md, and the rule ids in the config schema, from the rules in src/rules/.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";

const root = path.resolve(import.meta.dirname, "..");
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-rules-"));
const outfile = path.join(scratch, "page.mjs");

try {
  await build({
    stdin: {
      contents: 'export * from "./report/rule-reference/page.js"; export * from "./rules/index.js";',
      resolveDir: path.join(root, "src"),
    },
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    // Bundled CommonJS packages call require() for Node's own modules.
    banner: { js: 'import{createRequire}from"node:module";const require=createRequire(import.meta.url);' },
  });
  const { referencePage, RULES } = await import(pathToFileURL(outfile).href);
  fs.writeFileSync(path.join(root, "docs", "rules.md"), referencePage());

  const schemaFile = path.join(root, "schemas", "prefluxrc.schema.json");
  const schema = JSON.parse(fs.readFileSync(schemaFile, "utf8"));
  schema.properties.rules.propertyNames.enum = RULES.map(({ id }) => id);
  fs.writeFileSync(schemaFile, JSON.stringify(schema, null, 2));
  execFileSync(process.execPath, [
    path.join(root, "node_modules/@biomejs/biome/bin/biome"),
    "format",
    "--write",
    schemaFile,
  ]);
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
