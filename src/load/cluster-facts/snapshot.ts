// The file .preflux/CLUSTER.json. schemas/snapshot.schema.json describes the same shape.

import schema from "../../../schemas/snapshot.schema.json" with { type: "json" };
import { errorMessage, PrefluxError } from "../../lib/errors.js";
import { contentOf, type TreeFile } from "../../lib/git/tree.js";
import { isObject, type Json, type JsonObject, valueAt } from "../../lib/json.js";

export const SNAPSHOT_DIRECTORY = ".preflux";

export interface SnapshotController {
  readonly namespace: string;
  readonly name: string;
  readonly image: string;
  readonly args: readonly string[];
}

export interface SnapshotObject {
  /** The key names of a Secret or a ConfigMap. */
  readonly keys?: readonly string[];
  /** `namespace/name` of the Kustomization that applied it and may prune it. */
  readonly kustomization?: string;
}

export interface Snapshot {
  readonly schemaVersion: 1;
  readonly kubeVersion: string;
  readonly fluxVersion: string | null;
  readonly controllers: readonly SnapshotController[];
  /** `group/version` of everything that is served. */
  readonly apiVersions: readonly string[];
  /** By the CRD's name, the part of its `spec` that validation needs. */
  readonly crds: Readonly<Record<string, JsonObject>>;
  /** By `Kind` or `Kind.group`, and then by `namespace/name` or `name`. Nothing is known of other kinds. */
  readonly objects: Readonly<Record<string, Readonly<Record<string, SnapshotObject>>>>;
  /** The kinds that the account was not allowed to list in the whole cluster. */
  readonly unread: readonly string[];
  /** For some of those, the namespaces in which it was. */
  readonly partlyRead?: Readonly<Record<string, readonly string[]>>;
}

export function snapshotPath(cluster: string): string {
  return `${SNAPSHOT_DIRECTORY}/${cluster}.json`;
}

export function isSnapshotPath(path: string): boolean {
  return path.startsWith(`${SNAPSHOT_DIRECTORY}/`) && path.endsWith(".json");
}

/** `Secret`, `StorageClass.storage.k8s.io` */
export function kindName({ group, kind }: { readonly group: string; readonly kind: string }): string {
  return group ? `${kind}.${group}` : kind;
}

/** Spreads the outer `levels` of a value over lines. */
function spread(value: unknown, levels: number, indent: string): string {
  const entries = typeof value === "object" && value !== null ? Object.entries(value) : [];
  if (levels === 0 || entries.length === 0) return JSON.stringify(value);
  const isList = Array.isArray(value);
  const lines = entries.map(([key, item]) => {
    const inner = indent === "" && key === "objects" ? levels : levels - 1;
    return `${indent}  ${isList ? "" : `${JSON.stringify(key)}: `}${spread(item, inner, `${indent}  `)}`;
  });
  return `${isList ? "[" : "{"}\n${lines.join(",\n")}\n${indent}${isList ? "]" : "}"}`;
}

/** Each object and CRD has one line, so that a diff shows what came and went. */
export function printSnapshot(snapshot: Snapshot): string {
  return `${spread(snapshot, 2, "")}\n`;
}

export type SnapshotParser = (file: TreeFile, path: string) => Snapshot;

/** The parser throws `PrefluxError` for a file that is not a snapshot. */
export async function snapshotParser(): Promise<SnapshotParser> {
  const { Ajv } = (await import("ajv")).default;
  const ajv = new Ajv({ meta: false, validateSchema: false, strict: false, code: { optimize: false } });
  const validate = ajv.compile<Snapshot>(schema);
  return (file, path) => {
    const fail = (cause: string, nextStep = "Write it again with `preflux snapshot`, or delete it."): PrefluxError =>
      new PrefluxError(`${path} ${cause}`, nextStep);
    if (file.type !== "file") throw fail(`is a ${file.type}, which preflux does not follow`);
    let value: Json;
    try {
      value = JSON.parse(new TextDecoder().decode(contentOf(file)));
    } catch (error) {
      throw fail(`cannot be read as JSON: ${errorMessage(error)}`);
    }
    const format = isObject(value) ? valueAt(value, "schemaVersion") : undefined;
    if (typeof format === "number" && format > 1)
      throw fail(`has schemaVersion ${format}, and this preflux reads only 1`, "Upgrade preflux.");
    if (validate(value)) return value;
    const [error] = validate.errors ?? [];
    throw fail(`is not a snapshot: ${error?.instancePath || "the file"} ${error?.message}`);
  };
}
