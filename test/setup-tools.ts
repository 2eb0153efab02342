// Runs once before the tests: installs helm and kustomize if the machine lacks them, and bundles the source.
import { execFileSync } from "node:child_process";
import { copyFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cache, cacheDirectory } from "../src/lib/host/cache.js";
import { KUSTOMIZE_PIN } from "../src/lib/tools/pins.js";
import { Toolbox } from "../src/lib/tools/toolbox.js";

export default async function setup() {
  // The tests start the CLI, which must not take them for the CI job that runs them, or use that job's token.
  for (const name of Object.keys(process.env))
    if (/^(GITHUB|GITLAB|FORGEJO|GITEA|CI)_/.test(name)) delete process.env[name];

  // Tools go into the user's real cache, so that they are installed once.
  const cache = new Cache(cacheDirectory());
  const toolbox = new Toolbox({ cache, offline: false, log: console.error, progress: console.error });
  const found = await toolbox.kustomize();
  // Tests run `kustomize build` themselves to compare with, so kubectl will not do.
  process.env.PREFLUX_KUSTOMIZE = (found.args[0] === "build" ? found : await toolbox.pinned(KUSTOMIZE_PIN)).command;
  process.env.PREFLUX_HELM = (await toolbox.helm(4)).command;

  const throwAway = mkdtempSync(join(tmpdir(), "preflux-test-"));
  process.env.PREFLUX_CACHE_DIR = join(throwAway, "cache");

  // The committed dist/ may be older than the source, so tests that start the CLI or the Action get a fresh bundle.
  const root = join(import.meta.dirname, "..");
  process.env.TEST_DIST = join(throwAway, "dist");
  execFileSync(process.execPath, [join(root, "scripts/bundle.mjs"), process.env.TEST_DIST]);
  copyFileSync(join(root, "package.json"), join(throwAway, "package.json"));
  return () => rmSync(throwAway, { recursive: true, force: true });
}
