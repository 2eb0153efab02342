// Runs once before the tests, so that they work on a machine that has neither helm nor kustomize.
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Cache, cacheDirectory } from "../src/host/cache.js";
import { KUSTOMIZE_PIN } from "../src/tools/pins.js";
import { Toolbox } from "../src/tools/toolbox.js";

export default async function setup() {
  // Tools go into the user's real cache, so that they are installed once.
  const cache = new Cache(cacheDirectory());
  const toolbox = new Toolbox({ cache, offline: false, log: console.error, progress: console.error });
  const found = await toolbox.kustomize();
  // Tests run `kustomize build` themselves to compare with, so kubectl will not do.
  process.env.PREFLUX_KUSTOMIZE = (found.args[0] === "build" ? found : await toolbox.pinned(KUSTOMIZE_PIN)).command;
  process.env.PREFLUX_HELM = (await toolbox.helm(4)).command;

  const throwAway = mkdtempSync(join(tmpdir(), "preflux-test-cache-"));
  process.env.PREFLUX_CACHE_DIR = throwAway;
  return () => rmSync(throwAway, { recursive: true, force: true });
}
