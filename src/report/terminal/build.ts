import { groupBy, unique } from "../../lib/collections.js";
import type { JsonObject } from "../../lib/json.js";
import { listOf } from "../../lib/phrases.js";
import type { Skipped } from "../report.js";
import { commentLines, printDocument, safeDocument } from "../safe-yaml.js";

/** What `preflux build` gives. */
export interface BuildReport {
  schemaVersion: 1;
  objects: BuiltResult[];
  failures: BuildFailure[];
  skipped: Skipped[];
}

export interface BuiltResult {
  cluster: string;
  /** The Kustomization or ResourceSet that applies it, or the HelmRelease whose chart renders it. */
  owner: { kind: string; namespace: string | null; name: string };
  object: JsonObject;
}

export interface BuildFailure {
  cluster: string;
  subject: string;
  message: string;
  help: string;
  /** `file:line` */
  location: string | null;
}

export function formatBuiltObjects({ objects }: BuildReport): string {
  return objects
    .map(({ cluster, owner: { kind, namespace, name }, object }) => {
      const heading = `cluster ${cluster}, ${kind} ${namespace ? `${namespace}/` : ""}${name}`;
      return `---\n${commentLines([heading])}${printDocument(safeDocument(object))}`;
    })
    .join("");
}

function clustersOf(group: readonly { cluster: string }[]): string {
  return listOf(unique(group.map(({ cluster }) => cluster)));
}

/** What is missing from the output, for stderr: one entry for each cause. */
export function buildRemarks({ failures, skipped }: BuildReport): string[] {
  const skips = [...groupBy(skipped, ({ reason }) => reason)].map(
    ([reason, group]) =>
      `skipped: ${listOf(unique(group.map(({ subject }) => subject)))} (${clustersOf(group)}): ${reason}`,
  );
  const errors = [...groupBy(failures, ({ message, location }) => `${message} ${location}`).values()].map((group) => {
    const [{ message, location, help }] = group;
    const lines = [
      `error: ${message} (${clustersOf(group)})`,
      ...(location ? [`--> ${location}`] : []),
      `= fix: ${help}`,
    ];
    return lines.join("\n  ");
  });
  return [...skips, ...errors];
}
