import type { Workspace } from "../../../build/workspace.js";
import { because, type Unknown } from "../../../lib/unknown.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import { editedValues } from "../../shared/edited-values.js";
import { readsOf } from "../../shared/unread-keys.js";

/** Why `value-unused` could not judge a release that renders, if it could not. */
export function unfollowed(workspace: Workspace, plan: ReleasePlan): Unknown | undefined {
  const render = plan.ships?.render;
  if (!render?.objects || workspace.settings.config.rules?.["value-unused"] === "off" || !editedValues(plan))
    return undefined;
  const reads = readsOf(workspace, render.request.release, render.request.chart);
  return reads.status === "unknown" ? because("it is not known which values its chart reads", reads) : undefined;
}
