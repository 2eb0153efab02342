import { unique } from "../../core/collections.js";
import { type FieldPath, stringAt } from "../../core/json.js";
import { splitApiVersion } from "../../core/kube-object.js";
import { removedFieldsIn } from "../../versions/serving/removed-fields.js";
import { type Edit, STAGE } from "../attempt.js";
import { type Address, editDocument, setScalar } from "../yaml/scalars.js";
import { type Group, selectsVersion } from "./groups.js";
import { isFluxApiVersion } from "./mentions.js";
import { rewriteFields } from "./rewrite-fields.js";
import type { Link } from "./usage.js";

interface Spot extends Address {
  readonly file: string;
  readonly path: FieldPath;
}

function setVersion(spot: Spot, field: "apiVersion" | "version", value: string): Edit {
  return {
    file: spot.file,
    stage: STAGE.byPath,
    // An anchor stands before its aliases, which then need no edit of their own.
    rank: -Number(spot.path.find((step) => typeof step === "number") ?? -1),
    apply: (text) => editDocument(text, spot, (source) => setScalar(source, [...spot.path, field], value)),
  };
}

function followVersion(link: Link, version: string): Edit[] {
  const spot = { ...link.mention, file: link.file };
  if (link.mention.type === "selector") {
    const stillSelects = link.instances.every(({ object }) => selectsVersion(link, object, version));
    return stillSelects ? [] : [setVersion(spot, "version", version)];
  }
  const apiVersion = stringAt(link.mention.value, "apiVersion");
  if (!isFluxApiVersion(apiVersion) || apiVersion.includes("${")) return [];
  const { group } = splitApiVersion(apiVersion);
  const isOwn = link.instances.some(({ object }) => object.group === group);
  return isOwn && apiVersion !== `${group}/${version}` ? [setVersion(spot, "apiVersion", `${group}/${version}`)] : [];
}

export function versionEdits({ manifests }: Group, followers: readonly Link[], version: string): Edit[] {
  return [
    ...manifests.map((each) => setVersion({ ...each, hosts: [] }, "apiVersion", `${each.object.group}/${version}`)),
    ...followers.flatMap((link) => followVersion(link, version)),
  ];
}

function rewrite(spot: Spot, kind: string): Edit {
  return {
    file: spot.file,
    stage: STAGE.movesFields,
    // A patch is rewritten before the list that holds it is moved.
    rank: spot.hosts.reduce((depth, { path }) => depth + path.length, spot.path.length),
    apply: (text) => editDocument(text, spot, (source) => rewriteFields(source, spot.path, kind)),
  };
}

export function fieldEdits({ manifests, bound }: Group): Edit[] {
  return [
    ...manifests
      .filter(({ object }) => removedFieldsIn(object.kind, object.body).length > 0)
      .map((each) => rewrite({ ...each, hosts: [] }, each.object.kind)),
    ...bound.flatMap(({ file, mention, instances }) =>
      unique(instances.map(({ object }) => object.kind))
        .filter((kind) => mention.type === "patch" && removedFieldsIn(kind, mention.value).length > 0)
        .map((kind) => rewrite({ ...mention, file }, kind)),
    ),
  ];
}
