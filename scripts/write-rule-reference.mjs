// Writes docs/rules.md from src/rules/reference/.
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
    entryPoints: [path.join(root, "src", "rules", "reference", "page.ts")],
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    // Bundled CommonJS packages call require() for Node's own modules.
    banner: { js: 'import{createRequire}from"node:module";const require=createRequire(import.meta.url);' },
  });
  const { referencePage } = await import(pathToFileURL(outfile).href);
  fs.writeFileSync(path.join(root, "docs", "rules.md"), referencePage());
} finally {
  fs.rmSync(scratch, { recursive: true, force: true });
}
