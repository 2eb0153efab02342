// Starts the bundled CLI from V8 bytecode that an earlier run cached. Compiling takes a third of a warm check.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { fileURLToPath } from "node:url";
import { setFlagsFromString } from "node:v8";
import { Script } from "node:vm";
import { Cache, cacheDirectory } from "../../lib/host/cache.js";

/** A hash of the program, set by the bundler. V8 only checks that cached bytecode is for source of the same length. */
declare const PROGRAM_DIGEST: string;

/** A shorter run, such as `--help`, compiles too little of the program for its bytecode to be worth caching. */
const WORTH_KEEPING_MILLISECONDS = 300;

// Node 20 optimises functions so eagerly that in a run of a second the compiler costs more than it saves.
if (process.versions.node.startsWith("20.")) setFlagsFromString("--interrupt-budget=1500000");

const filename = fileURLToPath(new URL("program.cjs", import.meta.url));
const cache = new Cache(cacheDirectory());
const key = JSON.stringify(["bytecode", PROGRAM_DIGEST, process.version, process.arch]);
const cachedData = cache.get(key);
const script = new Script(`(function(require,__filename){${readFileSync(filename).toString("latin1")}\n})`, {
  filename,
  cachedData,
});
// An empty cache may belong to a CI job that throws it away, so bytecode is saved only from the second run on.
if ((!cachedData || script.cachedDataRejected) && !cache.isEmpty()) {
  process.once("beforeExit", () => {
    if (performance.now() > WORTH_KEEPING_MILLISECONDS) cache.put(key, script.createCachedData());
  });
}
script.runInThisContext()(createRequire(filename), filename);
