import type { Release } from "../../build/helm/release.js";
import { renderAfresh } from "../../build/helm/rendered-release.js";
import type { Render } from "../../build/helm/rendering/render.js";
import type { Workspace } from "../../build/workspace.js";
import { ignoreExpectedError } from "../../lib/tools/run-tool.js";

/** Renders a release only to learn which values end up in a Secret. A missing helm is therefore not an error. */
export async function renderForMasking(workspace: Workspace, release: Release): Promise<Render | undefined> {
  return (await renderAfresh(workspace, release).catch(ignoreExpectedError))?.render;
}
