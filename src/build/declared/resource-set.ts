import { toKubeObject } from "../../flux/kube-object.js";
import { expandResourceSet } from "../../flux/resourceset/expand.js";
import { hashOf } from "../../lib/hash.js";
import { type JsonObject, objectAt, stringAt } from "../../lib/json.js";
import { unknown } from "../../lib/unknown.js";
import { NOTHING_BUILT, type PendingOwner, skippedOwner } from "./kustomization.js";
import type { Owner, Resource } from "./model.js";
import { NO_SUBSTITUTION, toResource } from "./post-build.js";
import type { ResourceIndex } from "./resource-index.js";

const COPY_FROM = "fluxcd.controlplane.io/copyFrom";

/** The operator fills a ConfigMap or Secret from the one that its `copyFrom` annotation names. */
function withCopiedData(body: JsonObject, target: string, index: ResourceIndex): JsonObject {
  const [namespace, name] = stringAt(body, "metadata", "annotations", COPY_FROM)?.split("/") ?? [];
  const original =
    namespace && name ? index.find({ target, kind: toKubeObject(body).kind, namespace, name }) : undefined;
  const fields = ["data", "stringData"].flatMap((field) =>
    original?.body[field] ? [[field, original.body[field]]] : [],
  );
  return { ...body, ...Object.fromEntries(fields) };
}

export function buildResourceSet(pending: PendingOwner, template: Resource, index: ResourceIndex): Owner {
  const providers = index
    .ofKind("ResourceSetInputProvider")
    .filter(({ namespace }) => namespace === template.namespace);
  const expansion = expandResourceSet(template, providers);
  // A ResourceSet always prunes.
  const blank = { ...pending, ...NOTHING_BUILT, spec: { ...objectAt(template.body, "spec"), prune: true } };
  if (expansion.status === "skipped") return skippedOwner(blank, unknown("unsupported", expansion.reason));
  const substitution = { ...NO_SUBSTITUTION, unknowns: template.unknowns };
  const objects = expansion.objects.map(({ body: expanded, path }) => {
    const body = withCopiedData(expanded, template.target, index);
    return toResource({ body, hash: hashOf(body) }, pending, { template, path }, substitution);
  });
  return { ...blank, state: "built", objects };
}
