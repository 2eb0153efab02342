import { buildKustomization } from "../../build/declared/kustomization.js";
import { type Declared, type Owner, originFileOf } from "../../build/declared/model.js";
import type { ClusterPair } from "../../build/fleet.js";
import { collectInputs } from "../../build/kustomize/collect-inputs.js";
import type { Workspace } from "../../build/workspace.js";
import { unique } from "../../lib/collections.js";
import { Tree } from "../../lib/git/tree.js";
import { sameJson, stringAt } from "../../lib/json.js";
import { clampPath } from "../../lib/paths.js";
import { exactBody } from "../../lib/yaml/big-integers.js";
import type { Artifact } from "../../load/sources/artifact.js";
import { pinOf } from "../blocked-by.js";
import type { BlockedEdit } from "./changes.js";

/** What a Kustomization would apply if its source followed the revision being checked. */
function unpinned(workspace: Workspace, { behaviours }: Declared, owner: Owner): Promise<Owner> {
  return buildKustomization(workspace, owner, { behaviours, scan: undefined, fetch: false }, owner.source?.unpinned);
}

/** Changes whenever the files that a build of the artifact reads do. */
function filesAt({ spec }: Owner, artifact: Artifact, { behaviours }: Declared): string {
  return new Tree(artifact.tree.entries(collectInputs({ artifact, spec, behaviours }).files.keys())).hash;
}

type Edit = readonly [key: string, Pick<BlockedEdit, "before" | "after">];

function differences(was: Owner, is: Owner): Edit[] {
  const [before, after] = [was, is].map(({ objects }) => new Map(objects.map((object) => [object.key, object])));
  return unique([...was.objects, ...is.objects].map(({ key }) => key))
    .map((key): Edit => [key, { before: before?.get(key), after: after?.get(key) }])
    .filter(([, { before: old, after: now }]) => !sameJson(old && exactBody(old), now && exactBody(now)));
}

/** A failed build has no objects to compare. Those whose files changed count as edited, or all if there are none. */
function behindFailure({ objects }: Owner, { revision }: Declared): Edit[] {
  const edited = objects.filter((object) => {
    const file = originFileOf(object);
    return revision.tree.files.get(file?.repoPath ?? "")?.id !== file?.id;
  });
  return (edited.length > 0 ? edited : objects).map((object) => [object.key, { before: object, after: object }]);
}

/** Edits to the files of Kustomizations whose source is this repository at another ref. */
export async function pinnedEdits(
  workspace: Workspace,
  { base, head }: ClusterPair,
): Promise<Map<string, BlockedEdit>> {
  const edits = new Map<string, BlockedEdit>();
  if (!base || base === head) return edits;
  for (const owner of head.owners.values()) {
    const old = base.owners.get(owner.id);
    const { source, spec } = owner;
    // The root directory of another branch usually holds something unrelated to the root of this one.
    const hasOwnPath = clampPath(stringAt(spec, "path") ?? "") !== "";
    if (!source?.unpinned || !old?.source?.unpinned || old.source.specHash !== source.specHash || !hasOwnPath) continue;
    if (owner.deferred && filesAt(owner, old.source.unpinned, base) === filesAt(owner, source.unpinned, head)) continue;
    const [was, is] = await Promise.all([
      unpinned(workspace, base, { ...owner, source: old.source }),
      unpinned(workspace, head, owner),
    ]);
    if (is.state === "skipped") continue;
    const edited = is.state === "failed" ? behindFailure(was, head) : differences(was, is);
    for (const [key, pair] of edited) edits.set(key, { ...pair, blockedBy: pinOf(source) });
  }
  return edits;
}
