import { type Reference, referencesAmong, type Target } from "../../build/references/references.js";
import type { Cluster } from "../../plan/cluster.js";

/** What depends on an object, chart output included. For what a controller makes of it, ask about `productsOf` it. */
export async function referencesTo(cluster: Cluster, target: Target): Promise<Reference[]> {
  return referencesAmong(cluster.declared, await cluster.mentioning(target), target);
}
