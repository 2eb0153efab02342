// The secrets that can be recognised from a manifest alone, such as the data of a Secret.

import { hasCiphertext, isSecret, toKubeObject } from "../../flux/kube-object.js";
import { type FieldPath, type JsonObject, leavesOf, stringAt } from "../../lib/json.js";
import { lineRanges, type Range, type SecretPath } from "./paths.js";

/** Any other field of a Secret is data, or data that lost its indentation. */
const PUBLIC_FIELD =
  /^(apiVersion|kind|type|immutable|metadata\.(name|generateName|namespace|labels|annotations|finalizers|ownerReferences))(\.|$)/;
const SECRET_KIND = /\bkind\\?["']?: *\\?["']?Secret\b/;
const DATA_KEY = /\b(data|stringData)\\?["']?:/;

function isSecretField(path: FieldPath): boolean {
  if (path.at(-1) === "$patch") return false;
  return !PUBLIC_FIELD.test(path.join(".")) || String(path[2]).endsWith("last-applied-configuration");
}

/** A Secret may be written out inside another object, as among a chart's extra manifests. */
function isInNestedSecret(body: JsonObject, path: FieldPath): boolean {
  return path.some(
    (step, depth) =>
      depth > 0 &&
      (step === "data" || step === "stringData") &&
      stringAt(body, ...path.slice(0, depth), "kind") === "Secret",
  );
}

function isPatchOfSecret(body: JsonObject, path: FieldPath, text: string): boolean {
  const targetsSecret = path.at(-1) === "patch" && stringAt(body, ...path.slice(0, -1), "target", "kind") === "Secret";
  return targetsSecret && /\b(data|stringData)\b/.test(text);
}

/** The data of the Secrets in a text. It goes by indentation, because the text may be a template that does not parse. */
function secretDataIn(text: string): Range[] {
  const indentOf = (line: string): number => line.search(/[^\s-]|$/);
  const depths = new Set(text.split("\n").flatMap((line) => (SECRET_KIND.test(line) ? indentOf(line) : [])));
  const inSecret = text
    .split(/\n(?=---)/)
    .flatMap((document) => document.split("\n").map(() => SECRET_KIND.test(document)));
  let dataDepth: number | undefined;
  return lineRanges(text, (line, index) => {
    const indent = indentOf(line);
    const isBelow = dataDepth !== undefined && (indent > dataDepth || !/^[\s-]*["']?\w+["']?:/.test(line));
    if (isBelow && !line.startsWith("---")) return line.search(/\S|$/);
    const key = inSecret[index] && depths.has(indent) ? DATA_KEY.exec(line) : null;
    dataDepth = key ? indent : undefined;
    return key ? key.index + key[0].length : undefined;
  });
}

export function secretPathsInManifest(body: JsonObject): SecretPath[] {
  const isOwn = isSecret(toKubeObject(body));
  return [...leavesOf(body)].flatMap(([path, value]): SecretPath[] => {
    if (typeof value === "object") return [];
    const text = String(value);
    if ((isOwn && isSecretField(path)) || isInNestedSecret(body, path)) return [{ path }];
    if ((path.length > 1 && hasCiphertext(text)) || isPatchOfSecret(body, path, text)) return [{ path }];
    const ranges = SECRET_KIND.test(text) ? secretDataIn(text) : [];
    return ranges.length > 0 ? [{ path, ranges }] : [];
  });
}
