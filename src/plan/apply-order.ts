import { type Declared, lineageOf, ownerDefinedBy } from "../build/declared/model.js";
import { objectKey, refFrom } from "../build/declared/resource-index.js";
import { listAt } from "../lib/json.js";

/**
 * Whether Flux lets `second` apply only after `first` has, on a cluster that has neither. Each is the key of a
 * Kustomization, a ResourceSet or a HelmRelease.
 */
export function appliesBefore(declared: Declared, first: string, second: string): boolean {
  const { index } = declared;
  const earlier = new Set<string>();
  const ready = new Set<string>();
  const addReady = (key: string): void => {
    if (ready.has(key)) return;
    ready.add(key);
    const owner = ownerDefinedBy(declared, key);
    earlier.add(owner?.id ?? key);
    if (!owner || owner.kind === "HelmRelease") return;
    const checks = listAt(owner.spec, "healthChecks").map((check) => objectKey(refFrom(owner, check)));
    for (const each of owner.spec.wait === true ? owner.objects.map((object) => object.key) : checks) addReady(each);
  };
  const addWaitsOf = (key: string): void => {
    const manifest = index.get(key);
    if (!manifest) return;
    for (const { id } of lineageOf(declared, manifest.ownerId)) if (id !== key) earlier.add(id);
    for (const entry of listAt(manifest.body, "spec", "dependsOn"))
      addReady(objectKey(refFrom(manifest, entry, manifest.kind === "ResourceSet" ? undefined : manifest.kind)));
  };
  addWaitsOf(second);
  for (const key of earlier) addWaitsOf(key);
  return earlier.has(first);
}
