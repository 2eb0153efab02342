import { documentsOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import type { JsonObject } from "../../../lib/json.js";
import { isObject, listAt, objectAt, stringAt, stringsAt } from "../../../lib/json.js";
import { satisfies } from "../../../lib/semver.js";
import { type Dependency, dependenciesOf, subchartDirectories, textAt } from "../charts/chart.js";

/** A chart, or a subchart under the name that its parent gives it. */
export interface ChartNode {
  readonly name: string;
  /** Undefined for a dependency that is declared but not there. */
  readonly files: Tree | undefined;
  readonly isLibrary: boolean;
  /** Paths in its parent's values. */
  readonly conditions: readonly (readonly string[])[];
  readonly tags: readonly string[];
  readonly imports: readonly { readonly child: readonly string[]; readonly parent: readonly string[] }[];
  readonly subcharts: readonly ChartNode[];
}

export function mapsIn(files: Tree | undefined, path: string): JsonObject[] {
  const file = files?.files.get(path);
  return file ? documentsOf(file, "go").flatMap(({ value }) => (isObject(value) ? [value] : [])) : [];
}

function keysOf(dotted = ""): string[] {
  return dotted.trim().split(".").filter(Boolean);
}

export function chartTree(files: Tree | undefined, name: string, dependency?: Dependency): ChartNode {
  const entry =
    dependency && objectAt(documentsOf(dependency.file, "go")[0]?.value, "dependencies", dependency.position);
  return {
    name,
    files,
    isLibrary: stringAt(mapsIn(files, "Chart.yaml")[0], "type") === "library",
    conditions: stringAt(entry, "condition")?.split(",").map(keysOf) ?? [],
    tags: stringsAt(entry, "tags"),
    imports: listAt(entry, "import-values").map((each) =>
      typeof each === "string"
        ? { child: ["exports", ...keysOf(each)], parent: [] }
        : { child: keysOf(stringAt(each, "child")), parent: keysOf(stringAt(each, "parent")) },
    ),
    subcharts: files ? subchartsOf(files) : [],
  };
}

function subchartsOf(files: Tree): ChartNode[] {
  const present = subchartDirectories(files).map((directory) => {
    const own = files.subtree(directory);
    const [metadata] = mapsIn(own, "Chart.yaml");
    return { own, name: textAt(metadata, "name"), version: textAt(metadata, "version") };
  });
  const listed = dependenciesOf(files).declared.map((dependency) => {
    const named = present.filter(({ name }) => name === dependency.name);
    const chart = named.find(({ version }) => satisfies(version, dependency.version || "*") === true);
    return { dependency, chart, own: (chart ?? named[0])?.own };
  });
  // Helm renders a chart that meets no dependency's version under its own name.
  const unlisted = present.filter((each) => !listed.some(({ chart }) => chart === each));
  return [
    ...listed.map(({ dependency, own }) => chartTree(own, dependency.alias || dependency.name, dependency)),
    ...unlisted.map(({ own, name }) => chartTree(own, name)),
  ];
}
