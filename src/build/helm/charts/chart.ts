import { documentsOf, type Span, spanInFile, spanOfError, startOf } from "../../../lib/files/span.js";
import { contentOf, type Tree, type TreeFile } from "../../../lib/git/tree.js";
import { type FieldPath, isObject, type JsonObject, listAt, objectAt, stringAt, valueAt } from "../../../lib/json.js";
import { parseChartVersion } from "../../../lib/semver.js";
import type { Unknown, UnknownCode } from "../../../lib/unknown.js";
import { orYamlError, parseDocuments } from "../../../lib/yaml/parse.js";
import { isUtf16, YamlError } from "../../../lib/yaml/text.js";
import { isOversized } from "../../kustomize/problem.js";

/** A chart as source-controller packages it: subcharts unpacked in place, and valuesFiles written over values.yaml. */
export interface Chart {
  readonly name: string;
  /** As in Chart.yaml, without Flux's suffix. */
  readonly version: string;
  readonly metadata: JsonObject;
  readonly files: Tree;
  /** The files that its default values come from, weakest first. */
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
  /** The field of the chart's spec that is at fault, if one is. */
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

/** preflux cannot get at a chart, or at a part of it, although Flux may. */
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
  const name = file.repoPath ?? path;
  if (isOversized(file))
    throw new ChartError(`${name} is larger than the limit for one file`, {
      help: "make it smaller",
      spans: [startOf(file)],
    });
  if (file.repoPath !== undefined && isUtf16(contentOf(file)))
    throw new ChartError(`${name} is saved as UTF-16, which Helm does not read reliably`, {
      rule: "yaml-invalid",
      help: "save it as UTF-8",
      spans: [startOf(file)],
    });
  const documents = orYamlError(() => parseDocuments(contentOf(file), "go"));
  if (documents instanceof YamlError) {
    const spans = [spanOfError(file, documents)];
    if (documents.overLimit)
      throw new ChartError(`${name} was refused: ${documents.message}`, { help: "make it simpler", spans });
    throw new ChartError(`${name} is not valid YAML: ${documents.message}`, {
      rule: "yaml-invalid",
      help: "correct the YAML here",
      spans,
    });
  }
  return documents.map(({ value }) => {
    if (value === null || isObject(value)) return value ?? {};
    throw new ChartError(`${name} must hold a YAML map`, {
      help: "write it as keys and values",
      spans: [startOf(file)],
    });
  });
}

/** Throws `ChartError`. */
export function readMetadata(path: string, file: TreeFile): Pick<Chart, "name" | "version" | "metadata"> {
  const [metadata = {}] = readMaps(path, file);
  const [name, version] = [textAt(metadata, "name"), textAt(metadata, "version")];
  const fail = (field: string, cause: string, help: string): ChartError =>
    new ChartError(`${file.repoPath ?? path} ${cause}`, { help, spans: [spanInFile(file, [field])] });
  if (!name) throw fail("name", "has no name", "give the chart a name");
  if (!parseChartVersion(version))
    throw fail(
      "version",
      version ? `has the version "${version}", which is not valid` : "has no version",
      "use a version such as 1.2.3",
    );
  return { name, version, metadata };
}

function dependenciesIn(file: TreeFile | undefined): Dependency[] | undefined {
  if (!file) return undefined;
  const content = documentsOf(file, "go")[0]?.value;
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
  const file = files.files.get(`${directory}/Chart.yaml`);
  return textAt(objectAt(file && documentsOf(file, "go")[0]?.value), "name");
}

/** Whether a path is in the `templates/` of a chart or of a subchart. */
export function isTemplate(path: string): boolean {
  return /(^|\/)templates\//.test(path);
}
