import type { Workspace } from "../cluster/workspace.js";
import { PrefluxError } from "../core/errors.js";
import type { Release } from "../helm/release.js";
import type { Render } from "../helm/rendering/render.js";
import { renderAfresh } from "../plan/releases/inspect.js";
import { ToolCrash } from "../tools/run-tool.js";

/** A render that is wanted only to learn which values end up in a Secret, so a missing helm is no reason to stop. */
export async function renderForMasking(workspace: Workspace, release: Release): Promise<Render | undefined> {
  try {
    return (await renderAfresh(workspace, release)).render;
  } catch (error) {
    if (error instanceof PrefluxError && !(error instanceof ToolCrash)) return undefined;
    throw error;
  }
}
