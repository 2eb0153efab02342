import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { build } from "esbuild";
import { execa } from "execa";
import { expect, test } from "vitest";
import { startChartRepository } from "../support/chart-repository.js";
import { freshMachine } from "../support/remote-machine.js";

// Bundling changes what a dynamic import of a CommonJS package yields, which no test of the source can see.
test("the HTTP and tar libraries load on demand from a split bundle", async () => {
  const { home } = freshMachine();
  const repository = await startChartRepository();
  repository.publish("web", "1.0.0");
  await build({
    entryPoints: ["load/remote/remote", "lib/host/cache"].map((name) =>
      join(import.meta.dirname, `../../src/${name}.ts`),
    ),
    entryNames: "[name]",
    outdir: home,
    outExtension: { ".js": ".mjs" },
    bundle: true,
    splitting: true,
    minify: true,
    format: "esm",
    platform: "node",
    banner: { js: 'import{createRequire as __require}from"node:module";const require=__require(import.meta.url);' },
  });
  const program = `
    import { Cache } from "${pathToFileURL(join(home, "cache.mjs"))}";
    import { Remote } from "${pathToFileURL(join(home, "remote.mjs"))}";
    const remote = new Remote({ cache: new Cache("cache"), offline: false, log() {}, progress() {} });
    const result = await remote.chart({ url: "${repository.url}", name: "web", version: "*" });
    console.log(result.reason ?? result.value.files.paths.join());`;
  const { stdout, stderr } = await execa(process.execPath, ["--input-type=module"], { input: program, cwd: home });
  expect([stdout, stderr]).toEqual(["Chart.yaml", ""]);
});
