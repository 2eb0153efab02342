import { groupBy } from "../../../lib/collections.js";
import { isObject, type Json, mapScalars, sameJson, valueAt } from "../../../lib/json.js";
import { RANDOM } from "../../declared/model.js";
import type { RenderedDocument } from "./rendered.js";

/** Gives the text that takes the place of a part that varies. */
type Cover = (varying: string) => string;

const SEPARATORS = /([^A-Za-z0-9+/=]+)/;

/** Covers the words that differ if both lines are built alike, and else all after the common start. */
function coverLine(line: string, other: string, cover: Cover, byWord: boolean): string {
  if (line === other) return line;
  const [words, others] = [line.split(SEPARATORS), other.split(SEPARATORS)];
  const isAlike =
    words.length === others.length && words.every((word, index) => index % 2 === 0 || word === others[index]);
  if (byWord && isAlike) return words.map((word, index) => (word === others[index] ? word : cover(word))).join("");
  const label = /^\s*[\w.-]+(: |=| = )/.exec(line)?.[0] ?? "";
  const kept = other.startsWith(label) && line.length > label.length + 2 ? label : "";
  return kept + cover(line.slice(kept.length));
}

function coverValue(value: Json, other: Json | undefined, cover: Cover, byWord: boolean): Json {
  if (sameJson(value, other)) return value;
  if (Array.isArray(value) && Array.isArray(other) && value.length === other.length) {
    return value.map((item, index) => coverValue(item, other[index], cover, byWord));
  }
  if (isObject(value) && isObject(other)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, coverValue(item, valueAt(other, key), cover, byWord)]),
    );
  }
  if (typeof value !== "string" || typeof other !== "string")
    return mapScalars(value, (scalar) => cover(String(scalar)));
  const [lines, others] = [value.split("\n"), other.split("\n")];
  if (lines.length !== others.length || value.includes("-----BEGIN ")) return cover(value);
  return lines.map((line, index) => coverLine(line, others[index] ?? "", cover, byWord)).join("\n");
}

/** Covers whatever differs between two renders that list their objects in the same order. */
export function coverDifferences<Document extends RenderedDocument>(
  documents: readonly Document[],
  others: readonly RenderedDocument[],
  cover: Cover,
  byWord: boolean,
): Document[] {
  const slotOf = ({ template, body }: RenderedDocument): string => `${template} ${body.kind}`;
  const left = new Map([...groupBy(others, slotOf)].map(([slot, group]) => [slot, group.values()]));
  return documents.map((document) => {
    const { apiVersion, kind, metadata } = document.body;
    const other = left.get(slotOf(document))?.next().value?.body ?? { apiVersion, kind, metadata };
    const body = coverValue(document.body, other as Json, cover, byWord);
    return isObject(body) ? { ...document, body } : document;
  });
}

export function coverRandom(
  documents: readonly RenderedDocument[],
  others: readonly RenderedDocument[],
): RenderedDocument[] {
  const covered = coverDifferences(documents, others, () => RANDOM, true);
  // Base64 has no words: what part of it happens to stay the same differs from run to run.
  const whole = (value: Json): Json => (typeof value === "string" && value.includes(RANDOM) ? RANDOM : value);
  return covered.map((document) => {
    const { data } = document.body;
    return document.body.kind === "Secret" && data
      ? { ...document, body: { ...document.body, data: mapScalars(data, whole) } }
      : document;
  });
}
