import { targetSelects } from "../../../build/kustomize/patch-target.js";
import { removedFieldsIn } from "../../../flux/api/serving/removed-fields.js";
import type { KubeObject } from "../../../flux/kube-object.js";
import { apiVersionsOf } from "../../../flux/tables/lifecycle.js";
import { remember } from "../../../lib/collections.js";
import { stringAt } from "../../../lib/json.js";
import { type FluxObject, idOf, type ResolvedMention, type TreeManifest, type UsageIndex } from "./usage.js";

/** Manifests that must change their API version together, because they share patches that name the version. */
export interface MigrationGroup {
  readonly manifests: readonly TreeManifest[];
  readonly instances: readonly FluxObject[];
  /** Patches and selectors that would stop matching if they kept the old version. */
  readonly required: readonly ResolvedMention[];
  /** Mentions of the version that work whether or not they are updated. */
  readonly optional: readonly ResolvedMention[];
}

export function selectsVersion({ mention }: ResolvedMention, object: KubeObject, version: string): boolean {
  const selector = { version: stringAt(mention.value, "version") ?? "" };
  return targetSelects(selector, { ...object, apiVersion: `${object.group}/${version}` });
}

function mustBeUpdated(resolved: ResolvedMention): boolean {
  const { type, value } = resolved.mention;
  if (type === "reference") return false;
  return resolved.instances.some(({ object }) =>
    type === "selector"
      ? !apiVersionsOf(object.group, object.kind).every((version) => selectsVersion(resolved, object, version))
      : resolved.isUntargeted || removedFieldsIn(object.kind, value).length > 0,
  );
}

/** The groups that contain the `wanted` manifests. */
export function groupsOf(wanted: readonly TreeManifest[], usage: UsageIndex): MigrationGroup[] {
  const mentions = usage.mentions();
  const required = new Set(mentions.filter(mustBeUpdated));
  const manifests = new Map(usage.instances.flatMap(({ written }) => (written ? [[written.id, written]] : [])));
  for (const written of wanted) manifests.set(written.id, written);
  // A file may be a patch in one cluster and a manifest in another.
  const membersOf = ({ file, mention, instances }: ResolvedMention): string[] => [
    ...instances.flatMap(({ written }) => written?.id ?? []),
    ...[idOf(file, mention.document, mention.path)].filter((id) => mention.hosts.length === 0 && manifests.has(id)),
  ];
  const mentionsById = new Map<string, ResolvedMention[]>();
  for (const resolved of mentions)
    for (const id of membersOf(resolved)) remember(mentionsById, id, () => []).push(resolved);
  const taken = new Set<string>();
  return wanted.flatMap(({ id: first }) => {
    if (taken.has(first)) return [];
    const [ids, own] = [new Set([first]), new Set<ResolvedMention>()];
    for (const id of ids) {
      taken.add(id);
      for (const resolved of (mentionsById.get(id) ?? []).filter((each) => !own.has(each))) {
        own.add(resolved);
        if (required.has(resolved)) for (const member of membersOf(resolved)) ids.add(member);
      }
    }
    return {
      manifests: [...ids].flatMap((id) => manifests.get(id) ?? []),
      instances: usage.instances.filter(({ written }) => ids.has(written?.id ?? "")),
      required: [...own].filter((resolved) => required.has(resolved)),
      optional: [...own].filter((resolved) => !required.has(resolved)),
    };
  });
}
