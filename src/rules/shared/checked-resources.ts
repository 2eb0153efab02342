import { isLeftAlone } from "../../build/declared/markers.js";
import type { Declared, Owner, Resource } from "../../build/declared/model.js";
import { builtInKinds } from "../../flux/tables/built-in-kinds.js";
import { controllerOf } from "../../flux/tables/lifecycle.js";
import { remember, uniqueBy } from "../../lib/collections.js";
import type { ResourceChange } from "../../plan/resource-changes.js";
import type { ClusterContext } from "../rule.js";

async function everyResource({ cluster, declared, releases, changes }: ClusterContext): Promise<ResourceChange[]> {
  const renders = await Promise.all(releases.map(({ object }) => cluster.renderedBy(object.key)));
  const rendered = renders.flatMap((each) => ("found" in each ? each.found : []));
  const applied = declared.index.all.filter((object) => !isLeftAlone(object));
  const all = [...changes.map(({ after }) => after), ...applied, ...rendered];
  return uniqueBy(all, ({ key, ownerId }) => `${key} ${ownerId}`).map((after) => ({ before: undefined, after }));
}

const known = new WeakMap<ClusterContext["changes"], Promise<ResourceChange[]>>();

/** What a `cluster` check starts from: the changes, or under `--all` every object as if it were new. */
export async function checkedResources(context: ClusterContext): Promise<readonly ResourceChange[]> {
  return context.everything ? remember(known, context.changes, () => everyResource(context)) : context.changes;
}

/** Whether a Kustomization that is not in Git applies the object, and so may give it another namespace. */
export function hasUnseenOwner({ owners }: Declared, object: Resource): boolean {
  const { provenance } = object;
  const applied = "release" in provenance ? provenance.release : object;
  return owners.get(applied.ownerId)?.isUnseen === true;
}

/** An owner that may apply objects that preflux does not see. */
export function unreadOwner({ owners }: Declared): Owner | undefined {
  return [...owners.values()].find(({ state }) => state !== "built");
}

/** Whether the object belongs to an operator, which may create anything for it. */
export function belongsToOperator({ group, kind }: Pick<Resource, "group" | "kind">): boolean {
  return !builtInKinds().has(`${group}/${kind}`) && !controllerOf(group, kind);
}

/** Whether a chart rendered the object without some of its values, which may change any name or key in it. */
export function lacksValues({ provenance }: Resource): boolean {
  return "release" in provenance && provenance.request.release.values().unknowns.length > 0;
}

/** Whether the object is from the old render of an edited release, because the new one fails or is not at hand. */
export function isOutdated({ index }: Declared, { provenance, ownerId }: Resource): boolean {
  return "release" in provenance && index.get(ownerId)?.hash !== provenance.release.hash;
}
