// Reads one chart's entries from a repository's index.yaml. An index may run to tens of megabytes, so it is cut up
// by indentation, and only the few fields of the entry that is picked go through the YAML parser.

import { lazy } from "../../lib/collections.js";
import { type Json, listAt, parseJson, stringAt, stringsAt, valueAt } from "../../lib/json.js";
import { highestInRange } from "../../lib/semver.js";
import { parseYaml } from "../../lib/yaml/parse.js";
import { decodeText } from "../../lib/yaml/text.js";

export interface IndexEntry {
  readonly version: string;
  readonly url: string | undefined;
  readonly digest: string | undefined;
  readonly created: string | undefined;
}

export interface ListedVersion {
  readonly version: string;
  readonly entry: () => IndexEntry;
}

const WANTED_FIELD = /^(["']?)(version|urls|digest|created)\1 *:/;
const PLAIN_VERSION = /^version: +(["']?)([\w.+-]+)\1 *$/m;

/** Throws if the file is not a Helm repository index. Empty if the index lacks the chart. */
export function listVersions(index: Buffer, chart: string): ListedVersion[] {
  const text = decodeText(index);
  const heading = /^entries: *(?:#.*)?\n(?:^ *(?:#.*)?\n)*^(?=( +)[^\s{?])/m.exec(text);
  if (!heading?.[1] || !/^apiVersion:/m.test(text)) return listParsed(text, chart);
  const block = chartBlock(text.slice(heading.index + heading[0].length - 1), heading[1], chart);
  if (block === undefined) return [];
  const itemIndent = /^(?: *(?:#.*)?\n)*( *)- +[^\s{&*!]/.exec(block)?.[1];
  if (itemIndent === undefined) return listAt(parseYaml(block, "text")).map(listed);
  return block.split(`\n${itemIndent}-`).slice(1).map(listItem);
}

/**
 * The entry that Flux picks: the exact version, or else the highest in the range, and of equal ones the newest. Follows
 * source-controller v1.9.1, internal/helm/repository/chart_repository.go.
 */
export function pickEntry(versions: readonly ListedVersion[], range: string): IndexEntry | undefined {
  const exact = range === "" ? undefined : versions.find(({ version }) => version === range);
  if (exact) return exact.entry();
  const texts = versions.map(({ version }) => version);
  const highest = new Set(highestInRange(texts, range || "*"));
  const createdAt = ({ created }: IndexEntry): number => Date.parse(created ?? "") || 0;
  return versions
    .filter(({ version }) => highest.has(version))
    .map(({ entry }) => entry())
    .sort((a, b) => createdAt(b) - createdAt(a))[0];
}

/** What follows the chart's key, up to the next chart's. `entries` starts with a line feed. */
function chartBlock(entries: string, indent: string, chart: string): string | undefined {
  const name = chart.replace(/[^\w]/g, (character) => `\\u{${character.codePointAt(0)?.toString(16)}}`);
  const key = new RegExp(`\\n(?:[^\\s#]|${indent}(["']?)${name}\\1 *:(?=\\s|$))`, "u").exec(entries);
  if (!key?.[0].startsWith(`\n${indent}`)) return undefined;
  const rest = entries.slice(key.index + key[0].length);
  const end = rest.search(new RegExp(`\\n {0,${indent.length}}(?!-\\s)[^\\s#]`));
  return end < 0 ? rest : rest.slice(0, end);
}

/** `item` is what follows the dash of a list item. */
function listItem(item: string): ListedVersion {
  const fields = wantedFields(item);
  const entry = lazy(() => toEntry(parseYaml(fields, "text")));
  return { version: PLAIN_VERSION.exec(fields)?.[2] ?? entry().version, entry };
}

/** The item's wanted fields as a document of their own. Others may hold aliases to anchors in other items. */
function wantedFields(item: string): string {
  const [first = "", ...others] = item.trim().split("\n");
  // The first field shares the dash's line, and the least indented of the others are level with it.
  const lines = others.filter((line) => !/^ *(#|$)/.test(line));
  const indent = lines.reduce((least, line) => Math.min(least, line.search(/\S/)), Infinity);
  const kept: string[] = [];
  let isWanted = false;
  for (const line of [first, ...lines.map((each) => each.slice(indent))]) {
    if (!/^[ -]/.test(line)) isWanted = WANTED_FIELD.test(line);
    if (isWanted) kept.push(line);
  }
  return kept.join("\n");
}

/** JSON, and YAML in a layout that no known tool writes. The YAML reader refuses what is too large. */
function listParsed(text: string, chart: string): ListedVersion[] {
  const index = parseJson(Buffer.from(text)) ?? parseYaml(text, "text");
  if (!stringAt(index, "apiVersion") || valueAt(index, "entries") === undefined) throw new Error("it has no entries");
  return listAt(index, "entries", chart).map(listed);
}

function listed(item: Json): ListedVersion {
  const entry = toEntry(item);
  return { version: entry.version, entry: () => entry };
}

function toEntry(item: Json): IndexEntry {
  return {
    version: stringAt(item, "version") ?? "",
    url: stringsAt(item, "urls")[0],
    digest: stringAt(item, "digest"),
    created: stringAt(item, "created"),
  };
}
