import type { Json } from "../json.js";
import { Allowance, refuseOversizedStream } from "./allowance.js";
import { YamlDocument } from "./document.js";
import type { Dialect } from "./scalars.js";
import { type DocumentText, decodeText, refuseUnreadable, splitDocuments, YamlError } from "./text.js";

/** The texts of a stream's documents. Throws `YamlError` for a stream that is past a limit as a whole. */
export function documentTexts(content: Buffer | string): DocumentText[] {
  const text = decodeText(content);
  refuseOversizedStream(text);
  return splitDocuments(text);
}

/** Every document of a stream, empty ones included. Throws `YamlError`. */
export function parseDocuments(content: Buffer | string, dialect: Dialect): YamlDocument[] {
  refuseUnreadable(content);
  const allowance = new Allowance();
  return documentTexts(content).map((document) => new YamlDocument(document, dialect, allowance));
}

/** The data of the first document, which is all that Go's `Unmarshal` reads. Throws `YamlError`. */
export function parseYaml(content: Buffer | string, dialect: Dialect): Json {
  refuseUnreadable(content);
  const [first = { text: "", firstLine: 1 }] = documentTexts(content);
  return new YamlDocument(first, dialect).value;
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

/** The documents that parse. The others are skipped without an error. */
export function readableDocuments(content: Buffer | string, dialect: Dialect): YamlDocument[] {
  const texts = orYamlError(() => documentTexts(content));
  const allowance = new Allowance();
  const documents: YamlDocument[] = [];
  for (const text of texts instanceof YamlError ? [] : texts) {
    const document = orYamlError(() => new YamlDocument(text, dialect, allowance));
    if (document instanceof YamlDocument) documents.push(document);
    else if (document.overLimit) break;
  }
  return documents;
}
