import { isCrd } from "../../flux/kube-object.js";
import { remember } from "../../lib/collections.js";
import { declare } from "../declared/declare.js";
import type { Declared, Owner, Resource } from "../declared/model.js";
import { likelyUnfetchedOwners, MOST_CHARTS } from "./likely-providers.js";

const fetched = new WeakMap<Declared, Map<string, Promise<Owner[]>>>();

/** The CRDs in remote sources and bases that the change does not touch, and that may define the group. */
export async function remoteCrds(declared: Declared, group: string): Promise<Resource[]> {
  const ids = likelyUnfetchedOwners(declared, group)
    .slice(0, MOST_CHARTS)
    .map(({ id }) => id);
  if (ids.length === 0) return [];
  const known = remember(fetched, declared, () => new Map<string, Promise<Owner[]>>());
  const owners = await remember(known, ids.join(), async () => {
    const { request } = declared;
    const wider = await declare({ ...request, fetches: (id) => ids.includes(id) || request.fetches(id) });
    return ids.flatMap((id) => wider.owners.get(id) ?? []);
  });
  return owners.flatMap(({ objects }) => objects).filter((object) => isCrd(object) && object.target === "");
}
