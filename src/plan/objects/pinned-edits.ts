import type { ClusterPair } from "../../cluster/fleet.js";
import { buildKustomization } from "../../cluster/kustomization.js";
import type { Applier, Cluster } from "../../cluster/model.js";
import type { Workspace } from "../../cluster/workspace.js";
import { sameJson, stringAt } from "../../core/json.js";
import { clampPath } from "../../core/paths.js";
import { pinOf } from "../holds.js";
import type { Withheld } from "./changes.js";

/** What the applier would apply if its source followed this side. */
function unpinned(workspace: Workspace, { behaviours }: Cluster, applier: Applier): Promise<Applier> {
  return buildKustomization(
    workspace,
    applier,
    { behaviours, scan: undefined, fetch: false },
    applier.source?.unpinned,
  );
}

/** Edits to the files of Kustomizations whose source is this repository at another ref. */
export async function pinnedEdits(workspace: Workspace, { base, head }: ClusterPair): Promise<Map<string, Withheld>> {
  const edits = new Map<string, Withheld>();
  if (!base || base === head) return edits;
  for (const applier of head.appliers.values()) {
    const old = base.appliers.get(applier.id);
    const { source, spec } = applier;
    // The root of another branch is no counterpart of the root of this one.
    const hasOwnPath = clampPath(stringAt(spec, "path") ?? "") !== "";
    if (!source?.unpinned || !old?.source?.unpinned || old.source.signature !== source.signature || !hasOwnPath)
      continue;
    const [was, is] = await Promise.all([
      unpinned(workspace, base, { ...applier, source: old.source }),
      unpinned(workspace, head, applier),
    ]);
    if (is.state === "failed" || is.state === "skipped") continue;
    const [before, after] = [was, is].map(({ objects }) => new Map(objects.map((object) => [object.key, object])));
    for (const key of new Set([...(before?.keys() ?? []), ...(after?.keys() ?? [])])) {
      const pair = { before: before?.get(key), after: after?.get(key) };
      if (!sameJson(pair.before?.body, pair.after?.body)) edits.set(key, { ...pair, why: { hold: pinOf(source) } });
    }
  }
  return edits;
}
