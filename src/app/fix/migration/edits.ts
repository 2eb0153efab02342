import { removedFieldsIn, SUCCESSORS } from "../../../flux/api/serving/removed-fields.js";
import { splitApiVersion } from "../../../flux/kube-object.js";
import { unique } from "../../../lib/collections.js";
import { type Json, stringAt } from "../../../lib/json.js";
import { type Edit, type FileField, STAGE, setValue } from "../edit.js";
import { type MigrationGroup, selectsVersion } from "./groups.js";
import { isFluxApiVersion } from "./mentions.js";
import { rewriteFields } from "./rewrite-fields.js";
import type { ResolvedMention } from "./usage.js";

function setVersion(at: FileField, key: "apiVersion" | "version", value: string): Edit {
  return setValue({ ...at, path: [...at.path, key] }, value);
}

function updateMention(resolved: ResolvedMention, version: string): Edit[] {
  const at = { ...resolved.mention, file: resolved.file };
  if (resolved.mention.type === "selector") {
    const stillSelects = resolved.instances.every(({ object }) => selectsVersion(resolved, object, version));
    return stillSelects ? [] : [setVersion(at, "version", version)];
  }
  const apiVersion = stringAt(resolved.mention.value, "apiVersion");
  if (!isFluxApiVersion(apiVersion) || apiVersion.includes("${")) return [];
  const { group } = splitApiVersion(apiVersion);
  const isOwn = resolved.instances.some(({ object }) => object.group === group);
  return isOwn && apiVersion !== `${group}/${version}` ? [setVersion(at, "apiVersion", `${group}/${version}`)] : [];
}

export function versionEdits(
  { manifests }: MigrationGroup,
  mentions: readonly ResolvedMention[],
  version: string,
): Edit[] {
  return [
    ...manifests.map((each) => setVersion({ ...each, hosts: [] }, "apiVersion", `${each.object.group}/${version}`)),
    ...mentions.flatMap((resolved) => updateMention(resolved, version)),
  ];
}

function rewrite(at: FileField, kind: string, value: Json): Edit[] {
  const paths = removedFieldsIn(kind, value).flatMap((field) => {
    const path = [...at.path, ...field];
    const successor = SUCCESSORS.get(field.at(-1));
    return successor ? [path, path.with(-1, successor)] : [path];
  });
  // The deepest goes first, so that a patch is rewritten before the list that holds it is moved.
  const rank = at.hosts.reduce((depth, { path }) => depth + path.length, at.path.length);
  const apply: Edit["apply"] = (source) => rewriteFields(source, at.path, kind);
  return paths.length > 0 ? [{ ...at, paths, stage: STAGE.movesFields, rank, apply }] : [];
}

export function fieldEdits({ manifests, required }: MigrationGroup): Edit[] {
  return [
    ...manifests.flatMap((each) => rewrite({ ...each, hosts: [] }, each.object.kind, each.object.body)),
    ...required
      .filter(({ mention }) => mention.type === "patch")
      .flatMap(({ file, mention, instances }) =>
        unique(instances.map(({ object }) => object.kind)).flatMap((kind) =>
          rewrite({ ...mention, file }, kind, mention.value),
        ),
      ),
  ];
}
