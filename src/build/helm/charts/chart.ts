import { documentsOf, type Span, spanInFile, spanOfError, startOf } from "../../../lib/files/span.js";
import { contentOf, type Tree, type TreeFile } from "../../../lib/git/tree.js";
import { type FieldPath, isObject, type JsonObject, listAt, objectAt, stringAt, valueAt } from "../../../lib/json.js";
import { parseChartVersion } from "../../../lib/semver.js";
import type { Unknown, UnknownCode } from "../../../lib/unknown.js";
import { orYamlError, parseDocuments } from "../../../lib/yaml/parse.js";
import { isUtf16, YamlError } from "../../../lib/yaml/text.js";
import { isOversized } from "../../kustomize/problem.js";

/** A chart as source-controller packages it: subcharts unpacked in place, and values.yaml replaced by the valuesFiles. */
export interface Chart {
  readonly name: string;
  /** As in Chart.yaml, without Flux's suffix. */
  readonly version: string;
  readonly metadata: JsonObject;
  readonly files: Tree;
  /** The files that its default values come from, lowest precedence first. */
  readonly defaults: readonly ValuesFile[];
}

export interface ValuesFile {
  readonly path: string;
  readonly file: TreeFile;
  readonly values: JsonObject;
}

/** Why Flux cannot build a chart. */
export class ChartError extends Error {
  readonly rule: "render-failed" | "values-file-missing" | "yaml-invalid" | "chart-lock-stale";
  readonly help: string;
  readonly spans: readonly Span[];
  /** The field of the chart's spec that causes the error, if one does. */
  readonly specPath: FieldPath | undefined;

  constructor(
    cause: string,
    details: Pick<ChartError, "help"> & Partial<Pick<ChartError, "rule" | "spans" | "specPath">>,
  ) {
    super(cause);
    this.rule = details.rule ?? "render-failed";
    this.help = details.help;
    this.spans = details.spans ?? [];
    this.specPath = details.specPath;
  }
}

/** preflux cannot read a chart, or a part of it, although Flux may be able to. */
export class ChartUnavailable extends Error {
  readonly unknown: Unknown;

  constructor(code: UnknownCode, reason: string) {
    super(reason);
    this.unknown = { code, reason };
  }
}

export interface Dependency {
  readonly name: string;
  readonly alias: string | undefined;
  readonly version: string;
  readonly repository: string;
  readonly file: TreeFile;
  readonly position: number;
}

/** A scalar as Go reads it into a string field: an unquoted `1.10` is `1.1`. */
export function textAt(root: JsonObject | undefined, ...path: FieldPath): string {
  const value = valueAt(root, ...path);
  return value === undefined || value === null || typeof value === "object" ? "" : String(value);
}

/** The documents of a YAML file of a chart. Throws `ChartError`. */
export function readMaps(path: string, file: TreeFile): JsonObject[] {
  const fail = (cause: string, help: string, span: Span, rule?: "yaml-invalid"): ChartError =>
    new ChartError(`${file.repoPath ?? path} ${cause}`, { rule, help, spans: [span] });
  const start = startOf(file);
  if (isOversized(file)) throw fail("is larger than the limit for one file", "make it smaller", start);
  if (file.repoPath !== undefined && isUtf16(contentOf(file)))
    throw fail("is saved as UTF-16, which Helm does not read reliably", "save it as UTF-8", start, "yaml-invalid");
  const documents = orYamlError(() => parseDocuments(contentOf(file), "go"));
  if (documents instanceof YamlError) {
    const span = spanOfError(file, documents);
    if (documents.overLimit) throw fail(`was refused: ${documents.message}`, "make it simpler", span);
    throw fail(`is not valid YAML: ${documents.message}`, "correct the YAML here", span, "yaml-invalid");
  }
  return documents.map(({ value }) => {
    if (value === null || isObject(value)) return value ?? {};
    throw fail("must hold a YAML map", "write it as keys and values", start);
  });
}

/** The first document of a file such as Chart.yaml, if that is a map. */
export function firstMapOf(file: TreeFile | undefined): JsonObject | undefined {
  return objectAt(file && documentsOf(file, "go")[0]?.value);
}

/** Throws `ChartError`. */
export function readMetadata(path: string, file: TreeFile): Pick<Chart, "name" | "version" | "metadata"> {
  const [metadata = {}] = readMaps(path, file);
  const [name, version] = [textAt(metadata, "name"), textAt(metadata, "version")];
  const fail = (field: string, cause: string, help: string): ChartError =>
    new ChartError(`${file.repoPath ?? path} ${cause}`, { help, spans: [spanInFile(file, [field])] });
  if (!name) throw fail("name", "has no name", "give the chart a name");
  const cause = version ? `has the version "${version}", which is not valid` : "has no version";
  if (!parseChartVersion(version)) throw fail("version", cause, "use a version such as 1.2.3");
  return { name, version, metadata };
}

function dependenciesIn(file: TreeFile | undefined): Dependency[] | undefined {
  if (!file) return undefined;
  const content = firstMapOf(file);
  return listAt(content, "dependencies").map((_, position) => {
    const entry = objectAt(content, "dependencies", position);
    const [name, version, repository] = [textAt(entry, "name"), textAt(entry, "version"), textAt(entry, "repository")];
    return { name, alias: stringAt(entry, "alias"), version, repository, file, position };
  });
}

/** What a chart asks for, and what its lock file says if it has one. `directory` is the chart's, with a final `/`. */
export function dependenciesOf(
  tree: Tree,
  directory = "",
): { declared: Dependency[]; locked: Dependency[] | undefined } {
  const fileOf = (name: string): TreeFile | undefined => tree.files.get(directory + name);
  return {
    declared: dependenciesIn(fileOf("requirements.yaml") ?? fileOf("Chart.yaml")) ?? [],
    locked: dependenciesIn(fileOf("Chart.lock") ?? fileOf("requirements.lock")),
  };
}

/** The directories of a chart's direct subcharts. */
export function subchartDirectories(files: Tree): string[] {
  return files.pathsUnder("charts").flatMap((path) => /^(charts\/[^/_.][^/]*)\/Chart\.yaml$/.exec(path)?.[1] ?? []);
}

export function subchartName(files: Tree, directory: string): string {
  return textAt(firstMapOf(files.files.get(`${directory}/Chart.yaml`)), "name");
}

export function subchartNames(files: Tree): string[] {
  return subchartDirectories(files).map((directory) => subchartName(files, directory));
}

/** Whether a path is in the `templates/` of a chart or of a subchart. */
export function isTemplate(path: string): boolean {
  return /(^|\/)templates\//.test(path);
}
