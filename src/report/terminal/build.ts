import { describeObject } from "../../flux/kube-object.js";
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
    .map(({ cluster, owner, object }) => {
      const heading = commentLines([`cluster ${cluster}, ${describeObject(owner)}`]);
      return `---\n${heading}${printDocument(safeDocument(object))}`;
    })
    .join("");
}

/** What is missing from the output, for stderr: one entry for each cause. */
export function buildRemarks({ objects, failures, skipped }: BuildReport): string[] {
  const clustersOf = (items: readonly { cluster: string }[]): string[] => unique(items.map(({ cluster }) => cluster));
  const hasSeveral = clustersOf([...objects, ...failures, ...skipped]).length > 1;
  const where = (items: readonly { cluster: string }[]): string =>
    hasSeveral ? ` (${listOf(clustersOf(items))})` : "";
  const skips = [...groupBy(skipped, ({ reason }) => reason)].map(
    ([reason, group]) => `skipped: ${listOf(unique(group.map(({ subject }) => subject)))}${where(group)}: ${reason}`,
  );
  const errors = [...groupBy(failures, ({ message, location }) => `${message} ${location}`).values()].map((group) => {
    const [{ message, location, help }] = group;
    return [`error: ${message}${where(group)}`, ...(location ? [`--> ${location}`] : []), `= fix: ${help}`].join(
      "\n  ",
    );
  });
  return [...skips, ...errors];
}
