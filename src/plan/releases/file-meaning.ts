import { isTemplate } from "../../build/helm/charts/chart.js";
import { documentsOf, textOf } from "../../lib/files/span.js";
import type { Tree, TreeFile } from "../../lib/git/tree.js";
import { isObject, type Json, type JsonObject, listAt, objectAt } from "../../lib/json.js";
import { baseName, childPath, parentOf } from "../../lib/paths.js";

/** The fields of Chart.yaml that are for people, unless a template prints them. */
const DESCRIPTIVE_FIELDS = ["description", "home", "icon", "keywords", "maintainers", "sources", "deprecated"];

function without(object: JsonObject, keys: readonly string[]): JsonObject {
  return Object.fromEntries(Object.entries(object).filter(([key]) => !keys.includes(key)));
}

function metadataMeaning(path: string, metadata: JsonObject, inputs: Tree): JsonObject {
  const templates = [...inputs.files].flatMap(([each, file]) => (isTemplate(each) ? textOf(file).toLowerCase() : []));
  const unread = DESCRIPTIVE_FIELDS.filter((field) => !templates.some((text) => text.includes(`.chart.${field}`)));
  const isLocked = ["Chart.lock", "requirements.lock"].some((name) => inputs.isFile(childPath(parentOf(path), name)));
  const dependencies = listAt(metadata, "dependencies").map((each) =>
    isLocked && isObject(each) ? without(each, ["version", "repository"]) : each,
  );
  return { ...without(metadata, unread), dependencies };
}

/** Keeps a `#` line that may be inside a block scalar: an indented one, or any in a file of named templates. */
function withoutComments(template: string): string {
  const text = template.replace(/^[ \t]*\{\{(?:- )?\/\*(?:(?!\*\/)[\s\S])*\*\/(?: -)?\}\}[ \t]*\n/gm, "");
  return /\{\{-?\s*define\b/.test(text) ? text : text.replace(/^#(?!.*(\{\{|\}\})).*\n/gm, "");
}

/** The part of a chart's file that can affect a render, without comments, formatting or descriptive fields. */
export function meaningOf(path: string, file: TreeFile, inputs: Tree): Json {
  if (isTemplate(path)) return withoutComments(textOf(file).replaceAll("\r\n", "\n"));
  if (!/\.(ya?ml|lock)$/.test(path)) return file.id;
  const documents = documentsOf(file, "go").map(({ value }) => value);
  const first = objectAt(documents[0]);
  if (!first) return documents;
  if (/^(Chart|requirements)\.yaml$/.test(baseName(path))) return metadataMeaning(path, first, inputs);
  return /^(Chart|requirements)\.lock$/.test(baseName(path)) ? listAt(first, "dependencies") : documents;
}
