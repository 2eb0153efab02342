import type { Release } from "../../build/helm/release.js";
import { renderAfresh } from "../../build/helm/rendered-release.js";
import type { Render } from "../../build/helm/rendering/render.js";
import type { Workspace } from "../../build/workspace.js";
import { PrefluxError } from "../../lib/errors.js";
import { ToolCrash } from "../../lib/tools/run-tool.js";

/** Renders a release only to learn which values end up in a Secret. A missing helm is therefore not an error. */
export async function renderForMasking(workspace: Workspace, release: Release): Promise<Render | undefined> {
  try {
    return (await renderAfresh(workspace, release)).render;
  } catch (error) {
    if (error instanceof PrefluxError && !(error instanceof ToolCrash)) return undefined;
    throw error;
  }
}
