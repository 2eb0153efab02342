import type { ProblemLocation } from "../../../build/declared/locations.js";
import { type Declared, isUnknownText, type Resource } from "../../../build/declared/model.js";
import { type AppliedInstance, appliedInstance } from "../../../build/discovery/applied-instance.js";
import { impliedByInstance } from "../../../build/discovery/flux-instance.js";
import { type JsonObject, objectAt, stringAt } from "../../../lib/json.js";
import { pathOf } from "../../../plan/interim-builds.js";

type SyncField = "path" | "url" | "ref" | "secretRef";

/** What a cluster's Flux syncs. */
export interface SyncSettings {
  /** Relative to the source. */
  readonly path: string;
  readonly sourceKind: string;
  /** The spec of the root source, if Git shows it. */
  readonly source: JsonObject | undefined;
  readonly namespace: string | null;
  /** Set if the cluster applies the settings to itself through Flux Operator. */
  readonly instance?: AppliedInstance;
  /** The name under which the user gives the source its credentials. */
  readonly secretField: "secretRef" | "sync.pullSecret";
  isUnknown(text: string): boolean;
  locate(field: SyncField, label: string): ProblemLocation[];
}

async function ofInstance({ request }: Declared, instance: AppliedInstance): Promise<SyncSettings> {
  const { object, spec, path } = instance;
  const namespace = object.namespace ?? "flux-system";
  const { root, rootSource } = await impliedByInstance({ spec, namespace }, request.workspace.builder);
  return {
    path: pathOf(root),
    sourceKind: rootSource?.kind ?? "",
    source: rootSource?.spec,
    namespace,
    instance,
    secretField: "sync.pullSecret",
    isUnknown: (text) => isUnknownText(object, text),
    locate: (field, label) => [
      { object, path: [...path, "sync", field === "secretRef" ? "pullSecret" : field], label },
    ],
  };
}

/** Flux Operator overrides what bootstrap wrote, so a FluxInstance comes first. Undefined for a root that Git lacks. */
export async function syncSettingsOf(declared: Declared): Promise<SyncSettings | undefined> {
  const instance = appliedInstance(declared);
  if (instance && objectAt(instance.spec, "sync")) return ofInstance(declared, instance);
  const { clusterRoot, owners } = declared;
  const [root] = owners.values();
  if (!root?.source || root.isUnseen) return undefined;
  const { object: source, ref } = root.source;
  const { declaredAt: span } = clusterRoot;
  const holderOf = (field: SyncField): Resource | undefined => (field === "path" ? root.manifest : source);
  return {
    path: pathOf(root),
    sourceKind: ref.kind,
    source: source ? objectAt(source.body, "spec") : clusterRoot.rootSource?.spec,
    namespace: ref.namespace,
    secretField: clusterRoot.instance ? "sync.pullSecret" : "secretRef",
    isUnknown: (text) => [root.manifest, source].some((each) => each && isUnknownText(each, text)),
    locate(field, label) {
      const object = holderOf(field);
      // A patch may set one key of `ref` or `secretRef`.
      const keys = Object.keys(objectAt(object?.body, "spec", field) ?? {}).slice(-1);
      return object ? [{ object, path: ["spec", field, ...keys], label }] : span ? [{ span, label }] : [];
    },
  };
}

export function secretOf({ source }: SyncSettings): string | undefined {
  return stringAt(source, "secretRef", "name");
}
