import type { Json } from "../core/json.js";
import { YamlDocument } from "./document.js";
import type { Dialect } from "./scalars.js";
import { decodeText, splitDocuments, YamlError } from "./text.js";

/** Every document of a stream, empty ones included. Throws `YamlError`. */
export function parseDocuments(content: Buffer | string, dialect: Dialect): YamlDocument[] {
  return splitDocuments(decodeText(content)).map((document) => new YamlDocument(document, dialect));
}

/** The first document alone, which is all that Go's `Unmarshal` looks at. Throws `YamlError`. */
export function parseFirstDocument(content: Buffer | string, dialect: Dialect): YamlDocument {
  const [first = { text: "", firstLine: 1 }] = splitDocuments(decodeText(content));
  return new YamlDocument(first, dialect);
}

/** The data of the first document. Throws `YamlError`. */
export function parseYaml(content: Buffer | string, dialect: Dialect): Json {
  return parseFirstDocument(content, dialect).value;
}

/** Runs `read`, and hands back a `YamlError` rather than throwing it. */
export function orYamlError<Result>(read: () => Result): Result | YamlError {
  try {
    return read();
  } catch (error) {
    if (error instanceof YamlError) return error;
    throw error;
  }
}

/** The documents that parse, for callers that leave reporting the others to someone else. */
export function readableDocuments(content: Buffer | string, dialect: Dialect): YamlDocument[] {
  return splitDocuments(decodeText(content))
    .map((document) => orYamlError(() => new YamlDocument(document, dialect)))
    .filter((document) => document instanceof YamlDocument);
}
