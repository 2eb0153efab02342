import type { ChartDefaults } from "../../../flux/values/coalesce.js";
import { mergeMaps } from "../../../flux/values/merge.js";
import { documentsOf } from "../../../lib/files/span.js";
import type { Tree, TreeFile } from "../../../lib/git/tree.js";
import { isObject, type JsonObject, listAt, objectAt, stringAt, stringsAt } from "../../../lib/json.js";
import { satisfies } from "../../../lib/semver.js";
import type { YamlDocument } from "../../../lib/yaml/document.js";
import { type Chart, dependenciesOf, firstMapOf, subchartDirectories, textAt } from "./chart.js";

/** One YAML document of default values. */
export interface DefaultsDocument {
  /** Its file in the repository, or else the chart and the file in it: `redis-1.2.3/values.yaml`. */
  readonly name: string;
  readonly file: TreeFile;
  readonly document: YamlDocument;
  readonly values: JsonObject;
}

/** The defaults of a chart and its subcharts, with where they are written. */
export interface WrittenDefaults extends ChartDefaults {
  /** Lowest precedence first. */
  readonly documents: readonly DefaultsDocument[];
  readonly subcharts: readonly WrittenDefaults[];
  /** Its parent takes values from it by `import-values`. */
  readonly isImported?: boolean;
  /** It is a dependency from a chart repository, so any copy in Git is vendored. */
  readonly isPublished?: boolean;
}

const metadataOf = (files: Tree): JsonObject | undefined => firstMapOf(files.files.get("Chart.yaml"));

function readDocuments(files: Tree, path: string, file: TreeFile | undefined, readsAll: boolean): DefaultsDocument[] {
  if (!file) return [];
  const metadata = metadataOf(files);
  const name = file.repoPath ?? `${textAt(metadata, "name")}-${textAt(metadata, "version")}/${path}`;
  return documentsOf(file, "go")
    .slice(0, readsAll ? undefined : 1)
    .map((document) => ({ name, file, document, values: isObject(document.value) ? document.value : {} }));
}

function subchartsOf(files: Tree, helmMajor: 3 | 4): WrittenDefaults[] {
  const present = subchartDirectories(files).map((directory) => {
    const own = files.subtree(directory);
    return { own, name: textAt(metadataOf(own), "name"), version: textAt(metadataOf(own), "version") };
  });
  const { declared } = dependenciesOf(files);
  const listed = declared.flatMap((dependency): WrittenDefaults | never[] => {
    const named = present.filter(({ name }) => name === dependency.name);
    const chart = named.find(({ version }) => satisfies(version, dependency.version || "*") === true) ?? named[0];
    if (!chart) return [];
    const entry = objectAt(firstMapOf(dependency.file), "dependencies", dependency.position);
    return {
      ...writtenIn(chart.own, dependency.alias || chart.name, helmMajor),
      condition: stringAt(entry, "condition"),
      tags: stringsAt(entry, "tags"),
      isImported: listAt(entry, "import-values").length > 0,
      isPublished: /^(https?|oci):/.test(dependency.repository),
    };
  });
  const unlisted = present.filter(({ name }) => !declared.some((dependency) => dependency.name === name));
  return [...listed, ...unlisted.map(({ own, name }) => ({ ...writtenIn(own, name, helmMajor), unlisted: true }))];
}

function writtenIn(files: Tree, name: string, helmMajor: 3 | 4, listed?: DefaultsDocument[]): WrittenDefaults {
  const documents = listed ?? readDocuments(files, "values.yaml", files.files.get("values.yaml"), helmMajor === 4);
  const values = documents.map((each) => each.values).reduce(mergeMaps, {});
  return { name, values, documents, subcharts: subchartsOf(files, helmMajor) };
}

export function defaultsOf(chart: Chart, hasValuesFiles: boolean, helmMajor: 3 | 4): WrittenDefaults {
  const listed = hasValuesFiles
    ? chart.defaults.flatMap(({ path, file }) => readDocuments(chart.files, path, file, false))
    : undefined;
  return writtenIn(chart.files, chart.name, helmMajor, listed);
}

/** A chart and all its subcharts, lowest precedence first, each with its path of subchart names. */
export function chartsIn(
  defaults: WrittenDefaults,
  names: readonly string[] = [],
): [readonly string[], WrittenDefaults][] {
  return [...defaults.subcharts.flatMap((each) => chartsIn(each, [...names, each.name])), [names, defaults]];
}
