import { remember, unique } from "../../core/collections.js";
import { stringAt } from "../../core/json.js";
import type { KubeObject } from "../../core/kube-object.js";
import { targetSelects } from "../../kustomize/patch-target.js";
import { removedFieldsIn } from "../../versions/serving/removed-fields.js";
import { apiVersionsOf } from "../../versions/tables/lifecycle.js";
import { type Instance, idOf, type Link, type Usage, type Written } from "./usage.js";

/** Manifests that can change their API version only together, because they share patches that name it. */
export interface Group {
  readonly manifests: readonly Written[];
  readonly instances: readonly Instance[];
  /** What would stop working if it stayed behind. */
  readonly bound: readonly Link[];
  /** What names the version and works either way. */
  readonly loose: readonly Link[];
}

export function selectsVersion({ mention }: Link, object: KubeObject, version: string): boolean {
  const selector = { version: stringAt(mention.value, "version") ?? "" };
  return targetSelects(selector, { ...object, apiVersion: `${object.group}/${version}` });
}

function isBinding(link: Link): boolean {
  const { type, value } = link.mention;
  if (type === "reference") return false;
  return link.instances.some(({ object }) =>
    type === "selector"
      ? !apiVersionsOf(object.group, object.kind).every((version) => selectsVersion(link, object, version))
      : link.isUntargeted || removedFieldsIn(object.kind, value).length > 0,
  );
}

/** The groups that hold any of `wanted`. */
export function groupsOf(wanted: readonly Written[], usage: Usage): Group[] {
  const links = usage.links();
  const binding = new Set(links.filter(isBinding));
  const manifests = new Map(usage.instances.flatMap(({ written }) => (written ? [[written.id, written]] : [])));
  for (const written of wanted) manifests.set(written.id, written);
  // A file may be a patch in one cluster and a manifest in another.
  const membersOf = ({ file, mention, instances }: Link): string[] => [
    ...instances.flatMap(({ written }) => written?.id ?? []),
    ...[idOf(file, mention.document, mention.path)].filter((id) => mention.hosts.length === 0 && manifests.has(id)),
  ];
  const linksById = new Map<string, Link[]>();
  for (const link of links) for (const id of membersOf(link)) remember(linksById, id, () => []).push(link);
  const taken = new Set<string>();
  return wanted.flatMap(({ id: first }) => {
    if (taken.has(first)) return [];
    const [ids, own] = [new Set([first]), new Set<Link>()];
    for (const id of ids) {
      taken.add(id);
      for (const link of (linksById.get(id) ?? []).filter((each) => !own.has(each))) {
        own.add(link);
        if (binding.has(link)) for (const member of membersOf(link)) ids.add(member);
      }
    }
    return {
      manifests: [...ids].flatMap((id) => manifests.get(id) ?? []),
      instances: usage.instances.filter(({ written }) => ids.has(written?.id ?? "")),
      bound: unique(own).filter((link) => binding.has(link)),
      loose: unique(own).filter((link) => !binding.has(link)),
    };
  });
}
