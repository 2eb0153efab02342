import fs from "node:fs";
import { join } from "node:path";
import { setEnvironment } from "./remote-machine.js";
import { scratchDirectory } from "./repository.js";

/** For this test, which gets an empty cache, puts a shell script in the place of helm or kustomize. `$REAL` is the program. */
export function wrapTool(program: string, script: string) {
  const variable = `PREFLUX_${program.toUpperCase()}`;
  const directory = scratchDirectory();
  const head = `#!/bin/sh\nREAL='${process.env[variable]}'\n[ "$1" = version ] && exec "$REAL" "$@"\n`;
  fs.writeFileSync(join(directory, program), `${head}${script}\n`, { mode: 0o755 });
  setEnvironment({ [variable]: join(directory, program), PREFLUX_CACHE_DIR: join(directory, "cache") });
}
