import { groupBy } from "../../../lib/collections.js";
import { isObject, type Json, mapScalars, sameJson, valueAt } from "../../../lib/json.js";
import { RANDOM } from "../../declared/model.js";
import type { RenderedDocument } from "./rendered.js";

/** Returns the text that replaces a part that differs between two renders. */
type Mask = (varying: string) => string;

const SEPARATORS = /([^A-Za-z0-9+/=]+)/;

/** Masks the words that differ if both lines have the same punctuation, and otherwise everything after the key. */
function maskLine(line: string, other: string, mask: Mask, byWord: boolean): string {
  if (line === other) return line;
  const [words, others] = [line.split(SEPARATORS), other.split(SEPARATORS)];
  const isAlike =
    words.length === others.length && words.every((word, index) => index % 2 === 0 || word === others[index]);
  if (byWord && isAlike) return words.map((word, index) => (word === others[index] ? word : mask(word))).join("");
  const label = /^\s*[\w.-]+(: |=| = )/.exec(line)?.[0] ?? "";
  const kept = other.startsWith(label) && line.length > label.length + 2 ? label : "";
  return kept + mask(line.slice(kept.length));
}

function maskValue(value: Json, other: Json | undefined, mask: Mask, byWord: boolean): Json {
  if (sameJson(value, other)) return value;
  if (Array.isArray(value) && Array.isArray(other) && value.length === other.length) {
    return value.map((item, index) => maskValue(item, other[index], mask, byWord));
  }
  if (isObject(value) && isObject(other)) {
    return Object.fromEntries(
      Object.entries(value).map(([key, item]) => [key, maskValue(item, valueAt(other, key), mask, byWord)]),
    );
  }
  if (typeof value !== "string" || typeof other !== "string")
    return mapScalars(value, (scalar) => mask(String(scalar)));
  const [lines, others] = [value.split("\n"), other.split("\n")];
  if (lines.length !== others.length || value.includes("-----BEGIN ")) return mask(value);
  return lines.map((line, index) => maskLine(line, others[index] ?? "", mask, byWord)).join("\n");
}

/** Masks whatever differs between two renders that list their objects in the same order. */
function coverDifferences<Document extends RenderedDocument>(
  documents: readonly Document[],
  others: readonly RenderedDocument[],
  mask: Mask,
  byWord: boolean,
): Document[] {
  const slotOf = ({ template, body }: RenderedDocument): string => `${template} ${body.kind}`;
  const left = new Map([...groupBy(others, slotOf)].map(([slot, group]) => [slot, group.values()]));
  return documents.map((document) => {
    if (document.role === "crd") return document;
    const { apiVersion, kind, metadata } = document.body;
    const other = left.get(slotOf(document))?.next().value?.body ?? { apiVersion, kind, metadata };
    const body = maskValue(document.body, other as Json, mask, byWord);
    return isObject(body) ? { ...document, body } : document;
  });
}

export function maskRandom(
  documents: readonly RenderedDocument[],
  others: readonly RenderedDocument[],
): RenderedDocument[] {
  const masked = coverDifferences(documents, others, () => RANDOM, true);
  // Mask base64 as a whole, because the parts of it that happen to match differ from run to run.
  const whole = (value: Json): Json => (typeof value === "string" && value.includes(RANDOM) ? RANDOM : value);
  return masked.map((document) => {
    const { data } = document.body;
    return document.body.kind === "Secret" && data
      ? { ...document, body: { ...document.body, data: mapScalars(data, whole) } }
      : document;
  });
}
