import { type Document, isCollection, isMap, isNode, isScalar, type Node } from "yaml";
import { qualifiedName } from "../../flux/kube-object.js";
import { type FieldPath, formatPath, type Json, type JsonObject } from "../../lib/json.js";
import { clip, safeLine } from "../safe-text.js";
import { commentLines, printDocument, safeDocument } from "../safe-yaml.js";

/** What `preflux values` gives. */
export interface ValuesReport {
  schemaVersion: 1;
  /** Clusters with equal results share an entry. */
  releases: ValuesResult[];
}

export interface ValuesResult {
  clusters: string[];
  namespace: string | null;
  name: string;
  /** Weakest first. */
  layers: ValuesLayer[];
  /** Why Flux cannot compose the values or build the chart. */
  failures: string[];
  notes: string[];
  values: JsonObject;
  /** Every leaf, and every list or map that replaced something whole. */
  origins: ValueOrigin[];
  /** Keys that a null removed; `setBy` is that null. */
  removed: ValueOrigin[];
  /** The shallowest keys that the release sets and no template of its chart reads. */
  unused: UnusedValue[];
  /** The key that was asked for, if any, and its value. Null in a cluster that does not set it. */
  key?: { path: FieldPath; value: Json } | null;
}

export interface UnusedValue {
  path: FieldPath;
  /** Where the chart reads what was probably meant. */
  suggestion: FieldPath | null;
  help: string | null;
}

export interface ValuesLayer {
  title: string;
  /** `file:line`, or a file. */
  location: string | null;
  state: "used" | "empty" | "overridden" | "encrypted" | "not-in-git" | "skipped" | "invalid" | "unavailable";
  remark: string | null;
}

export interface ValueOrigin {
  path: FieldPath;
  /** Null for a list or map, whose leaves have their own. */
  setBy: ValueSource | null;
  /** The strongest first. */
  overrides: ValueSource[];
}

export interface ValueSource {
  value: Json;
  location: string | null;
  /** `inline`, `patch`, `chart default`, `valuesFiles` or the valuesFrom object. */
  via: string;
  variables: VariableSource[];
}

export interface VariableSource {
  name: string;
  state: "set" | "encrypted" | "unknown" | "unset";
  location: string | null;
}

const LONGEST_OLD_VALUE = 60;

function variableText({ name, state, location }: VariableSource): string {
  const where = {
    set: `from ${location ?? "the cluster"}`,
    encrypted: `encrypted at ${location}`,
    unknown: "not in Git",
    unset: "not set",
  };
  return `\${${name}} ${where[state]}`;
}

function sourceText({ location, via, variables }: ValueSource): string {
  const details = [via, ...variables.map(variableText)].join(", ");
  return location ? `${location} (${details})` : `(${details})`;
}

function originText({ setBy, overrides }: ValueOrigin): string {
  const old = overrides.map((each) => `${clip(JSON.stringify(each.value), LONGEST_OLD_VALUE)} at ${sourceText(each)}`);
  return [...(setBy ? [sourceText(setBy)] : []), ...(old.length > 0 ? [`overrides ${old.join(", ")}`] : [])].join("; ");
}

function annotate(document: Document, origin: ValueOrigin): void {
  const comment = ` ${safeLine(originText(origin))}`;
  const node: unknown = document.getIn(origin.path, true);
  if (!isNode(node)) return;
  if (origin.setBy) {
    // An empty map or list keeps its comment on its line only in flow style.
    if (isCollection(node)) node.flow = true;
    node.comment = comment;
    return;
  }
  const parent: unknown = document.getIn(origin.path.slice(0, -1), true);
  const key = isMap<Node>(parent) ? parent.items.find((pair) => pair.value === node)?.key : undefined;
  if (isScalar(key)) key.comment = comment;
}

function markUnused(document: Document, { path, help }: UnusedValue): void {
  const parent: unknown = document.getIn(path.slice(0, -1), true);
  const pairs = isMap<Node>(parent) ? parent.items : [];
  const key = pairs.find((pair) => isScalar(pair.key) && pair.key.value === path.at(-1))?.key;
  if (key)
    key.commentBefore = ` unused: ${safeLine(`no template reads ${formatPath(path)}${help ? `; ${help}` : ""}`)}`;
}

/** A layer in one of these states may set any key, without showing in its comment. */
export const UNREAD_STATES: readonly ValuesLayer["state"][] = ["unavailable", "encrypted", "not-in-git"];

/** The comment on one key names its layers, so only those that it cannot name are listed. */
function layerLines({ layers, key }: ValuesResult): string[] {
  const titled = ({ title, location }: ValuesLayer): string => `${title}${location ? `: ${location}` : ""}`;
  if (key !== undefined) {
    const missing = layers.filter(({ state }) => [...UNREAD_STATES, "skipped", "invalid"].includes(state));
    return missing.map((layer) => `${titled(layer)} (${layer.remark})`);
  }
  return [
    "Layers, weakest first. Flux composes all of them before Helm runs, also for the first install.",
    ...layers.flatMap((layer, index) => [
      `  ${index + 1}. ${titled(layer)}`,
      ...(layer.remark ? [`     ${layer.remark}`] : []),
    ]),
  ];
}

function headerOf(result: ValuesResult): string[] {
  const { clusters, namespace, name, failures, notes } = result;
  return [
    `Values of HelmRelease ${qualifiedName({ namespace, name })} (${clusters.join(", ")})`,
    ...layerLines(result),
    ...failures.map((failure) => `error: ${failure}`),
    ...notes.map((note) => `note: ${note}`),
  ];
}

function formatResult(result: ValuesResult): string {
  const document = safeDocument(result.values);
  for (const origin of result.origins) annotate(document, origin);
  for (const unused of result.unused) markUnused(document, unused);
  const removed = result.removed.map(
    (origin) => `${formatPath(origin.path)} is removed by a null at ${originText(origin)}`,
  );
  return commentLines(headerOf(result)) + printDocument(document) + commentLines(removed);
}

export function formatValues({ releases }: ValuesReport): string {
  return releases.map(formatResult).join("---\n");
}
