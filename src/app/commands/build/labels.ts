// The labels that the controllers add when they apply an object. Only `preflux build` needs them.
import type { Owner } from "../../../build/declared/model.js";
import type { Release } from "../../../build/helm/release.js";
import { postRendersHooks } from "../../../build/helm/rendering/render.js";
import type { RenderedResource } from "../../../build/helm/rendering/rendered.js";
import { withCommonMetadata } from "../../../flux/kube-object.js";
import { type JsonObject, objectAt } from "../../../lib/json.js";

const LABEL_GROUPS = {
  Kustomization: "kustomize.toolkit.fluxcd.io",
  ResourceSet: "resourceset.fluxcd.controlplane.io",
  HelmRelease: "helm.toolkit.fluxcd.io",
} as const;

function ownerLabels(kind: keyof typeof LABEL_GROUPS, namespace: string | null, name: string): JsonObject {
  return { [`${LABEL_GROUPS[kind]}/name`]: name, ...(namespace && { [`${LABEL_GROUPS[kind]}/namespace`]: namespace }) };
}

/** Adds the owner labels, unless `commonMetadata` sets them. An inferred Kustomization has no name, so it adds none. */
export function asApplied(body: JsonObject, { kind, namespace, name, spec, manifest }: Owner): JsonObject {
  if (!manifest && name.startsWith("(")) return body;
  const common = objectAt(spec, "commonMetadata", "labels") ?? {};
  const labels = Object.entries(ownerLabels(kind, namespace, name)).filter(([key]) => !Object.hasOwn(common, key));
  return withCommonMetadata(body, { labels: Object.fromEntries(labels) });
}

/** With the namespace that Helm gives it, and the labels that helm-controller's own post-renderer adds. */
export function asInstalled({ body, namespace, role }: RenderedResource, release: Release): JsonObject {
  const placed = namespace ? { ...body, metadata: { namespace, ...objectAt(body, "metadata") } } : body;
  if (role === "hook" && !postRendersHooks(release)) return placed;
  const labels = ownerLabels("HelmRelease", release.object.namespace, release.object.name);
  return withCommonMetadata(placed, { labels });
}
