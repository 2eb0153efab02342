import { hostFor } from "../cluster/workspace.js";
import type { CheckOptions } from "../config/options.js";
import { PrefluxError } from "../core/errors.js";
import { type Tool, Toolbox } from "../tools/toolbox.js";

/** Puts the pinned helm and kustomize in the cache. It needs no repository. */
export async function installTools(
  options: Pick<CheckOptions, "offline" | "onLog" | "onProgress"> = {},
): Promise<Tool[]> {
  if (options.offline) {
    throw new PrefluxError(
      "nothing is installed when offline",
      "Run it without --offline, or put helm and kustomize on PATH; `preflux doctor` shows what is at hand.",
    );
  }
  return new Toolbox(hostFor(options)).installAll();
}
