import { textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import type { FieldPath } from "../../lib/json.js";
import { CannotFix } from "./attempt.js";
import { setField } from "./yaml/collections.js";
import { type Address, editDocument } from "./yaml/scalars.js";
import type { YamlSource } from "./yaml/source.js";

/** Edits run in this order, so that no edit moves a field that a later one looks for. */
export const STAGE = { setsValue: 0, movesFields: 1, setsChecksum: 2 } as const;

export interface FileField extends Address {
  readonly file: string;
  readonly path: FieldPath;
}

export interface Edit extends Address {
  readonly file: string;
  /** The fields of the document that the edit may change. The proof rejects any other change. */
  readonly paths: readonly FieldPath[];
  readonly stage: (typeof STAGE)[keyof typeof STAGE];
  /** Within a stage, the highest rank runs first. */
  readonly rank?: number;
  /** Throws `CannotFix`. */
  readonly apply: (source: YamlSource, textOfFile: (file: string) => string) => YamlSource;
}

/** A field of a file that has one document, such as Chart.yaml. */
export function fieldIn(file: string, ...path: FieldPath): FileField {
  return { file, hosts: [], document: 0, path };
}

export function setValue(field: FileField, value: string | boolean): Edit {
  const { path } = field;
  // Earlier list items go first: once an anchor has the new value, its aliases can stay aliases.
  const rank = -Number(path.find((step) => typeof step === "number") ?? -1);
  return { ...field, paths: [path], stage: STAGE.setsValue, rank, apply: (source) => setField(source, path, value) };
}

/** The SOPS checksum also covers unencrypted values, so SOPS refuses a file that another program has edited. */
function requireNoSopsChecksum(file: string, text: string): void {
  if (/\bmac["']?: *["']?ENC\[/.test(text) && !/\bmac_only_encrypted["']?: *true/.test(text))
    throw new CannotFix(`${file} is encrypted with SOPS, and an edit would break its checksum; edit it with sops`);
}

/** The new text, with LF line endings, of each file that the edits change. Throws `CannotFix`. */
export function editedTexts(tree: Tree, edits: readonly Edit[]): Map<string, string> {
  const texts = new Map<string, string>();
  const textOfFile = (file: string): string => texts.get(file) ?? textOf(tree.files.get(file));
  for (const edit of edits.toSorted((a, b) => a.stage - b.stage || (b.rank ?? 0) - (a.rank ?? 0))) {
    const { file } = edit;
    if (!texts.has(file)) requireNoSopsChecksum(file, textOfFile(file));
    try {
      const text = editDocument(textOfFile(file), edit, (source) => edit.apply(source, textOfFile));
      texts.set(file, text);
    } catch (error) {
      throw error instanceof CannotFix ? new CannotFix(`in ${file}, ${error.message}`) : error;
    }
  }
  return new Map([...texts].filter(([file, text]) => text !== textOf(tree.files.get(file))));
}
