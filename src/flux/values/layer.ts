import { type FieldPath, isObject, type Json, type JsonObject, mapScalars } from "../../lib/json.js";
import { orYamlError, parseYaml } from "../../lib/yaml/parse.js";
import { YamlError } from "../../lib/yaml/text.js";
import { parseSettings, type Setting, SettingError } from "./strvals.js";

/** One `valuesFrom` entry that was found and is readable. */
export interface ValuesEntry {
  content: string;
  targetPath?: string;
  literal?: boolean;
}

/** An entry once it is read: a whole document, or what its `targetPath` sets. */
export type Layer = { readonly document: JsonObject } | { readonly settings: readonly Setting[] };

/** An entry that helm-controller cannot use. The message never quotes the content, which may be a Secret's. */
export class ValuesError extends Error {
  readonly entry: number;
  /** Within the content. */
  readonly line: number | undefined;

  constructor(message: string, entry: number, line?: number) {
    super(message);
    this.entry = entry;
    this.line = line;
  }
}

/** Throws `ValuesError`. */
export function readLayer({ content, targetPath, literal }: ValuesEntry, entry: number): Layer {
  if (targetPath) return { settings: withEntryIndex(entry, () => readSettings(targetPath, content, literal === true)) };
  const document = orYamlError(() => parseYaml(content, "go") ?? {});
  if (document instanceof YamlError) throw new ValuesError(document.message, entry, document.line);
  if (!isObject(document)) throw new ValuesError("the content is not a YAML map, and there is no targetPath", entry);
  return { document };
}

export function withEntryIndex<Result>(entry: number, run: () => Result): Result {
  try {
    return run();
  } catch (error) {
    throw error instanceof SettingError ? new ValuesError(error.message, entry) : error;
  }
}

function readSettings(targetPath: string, content: string, literal: boolean): Setting[] {
  if (literal) return parseSettings(`${targetPath}=${content.replace(/[\\,{]/g, "\\$&")}`, "strings");
  const isQuoted = ["'", '"'].some((quote) => content.startsWith(quote) && content.endsWith(quote));
  if (!isQuoted) return parseSettings(`${targetPath}=${content}`, "guessed");
  return parseSettings(`${targetPath}=${/[^'"](.*[^'"])?/s.exec(content)?.[0] ?? ""}`, "strings");
}

/** A deep copy of a layer, with `replace` applied to every scalar. */
export function copyLayer(layer: Layer, replace: (value: Json, path: FieldPath) => Json = (value) => value): Layer {
  if ("document" in layer) return { document: mapScalars(layer.document, replace) as JsonObject };
  return {
    settings: layer.settings.map((setting) =>
      setting.value === undefined ? setting : { ...setting, value: mapScalars(setting.value, replace, setting.path) },
    ),
  };
}
