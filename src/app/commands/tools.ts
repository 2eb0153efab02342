import { hostFor } from "../../build/workspace.js";
import { PrefluxError } from "../../lib/errors.js";
import { type Tool, Toolbox } from "../../lib/tools/toolbox.js";
import type { CheckOptions } from "../../load/config/options.js";

/** Puts the pinned helm and kustomize in the cache. It needs no repository. */
export async function installTools(
  options: Pick<CheckOptions, "offline" | "onLog" | "onProgress"> = {},
): Promise<Tool[]> {
  if (options.offline) {
    throw new PrefluxError(
      "nothing is installed when offline",
      "Run it without --offline, or put helm and kustomize on PATH; `preflux doctor` shows which ones it finds.",
    );
  }
  return new Toolbox(hostFor(options)).installAll();
}
