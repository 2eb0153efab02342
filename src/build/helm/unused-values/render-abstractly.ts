import { isDeepStrictEqual } from "node:util";
import { groupBy, remember, sortedBy } from "../../../lib/collections.js";
import { textOf } from "../../../lib/files/span.js";
import type { Tree, TreeFile } from "../../../lib/git/tree.js";
import { contentOf } from "../../../lib/git/tree.js";
import type { Template } from "../../../lib/go-template/syntax.js";
import { isBlank, parseTemplate } from "../../../lib/go-template/syntax.js";
import { TemplateSyntaxError, tokenize } from "../../../lib/go-template/tokens.js";
import { sha256 } from "../../../lib/hash.js";
import { isTemplate } from "../charts/chart.js";
import { ANY_SCALAR, type Collection, mayEqual, UNKNOWN, type Value } from "./abstract-value.js";
import type { ChartNode } from "./chart-tree.js";
import { CannotFollow, type Heap } from "./heap.js";
import { type Body, type FindTemplates, Interpreter } from "./interpreter.js";

/** A chart with the objects that its templates are given. */
interface Scope {
  readonly chart: ChartNode;
  /** As Helm names it: `web/charts/cache`. */
  readonly directory: string;
  readonly context: Value;
}

interface TemplateFile extends Template {
  readonly path: string;
  readonly scope: Scope;
}

interface Definition {
  readonly name: string;
  readonly body: Body;
  readonly path: string;
}

const UNKNOWN_METADATA = Object.fromEntries(
  "Version AppVersion APIVersion KubeVersion Type Description Home Icon Sources Keywords Maintainers Annotations Dependencies"
    .split(" ")
    .map((field) => [field, ANY_SCALAR]),
);

/** A chart or subchart whose templates can call `lookup`. */
export interface LookupUse {
  /** The names that lead to the subchart. */
  readonly subchart: readonly string[];
  /** A hash of each template file or named template that holds a call. */
  readonly calls: readonly string[];
  /** The values whose effect hangs on what it finds. A computed key has `UNKNOWN` parts. */
  readonly paths: readonly (readonly string[])[];
}

/** Follows every template of a chart and its subcharts, which records in `values` what they read. Throws `CannotFollow`. */
export function renderAbstractly(heap: Heap, chart: ChartNode, values: Collection): LookupUse[] {
  const scopes = scopesOf(heap, chart, chart.name, [values], [values]);
  const files = templateFiles(scopes);
  const definitions = groupBy(files.flatMap(definitionsIn), ({ name }) => name);
  const isComplete = scopes.every((scope) => scope.chart.files);
  const interpreters = new Map<Scope, Interpreter>();
  for (const { path, scope, nodes } of files) {
    if (/\/_[^/]*$/.test(path)) continue;
    const start = (): Interpreter => new Interpreter(heap, scope.context, finder(definitions, scope, isComplete));
    remember(interpreters, scope, start).render(nodes);
  }
  return [...interpreters]
    .filter(([, { lookups }]) => lookups.callers.size > 0)
    .map(([{ directory }, { lookups }]) => ({
      subchart: directory.split("/charts/").slice(1),
      calls: [...lookups.callers].map(hashOfBody),
      paths: lookups.paths().map(({ keys }) => keys),
    }));
}

/** What `LookupUse.calls` can hold for a chart, whether or not a render gets there. Throws `CannotFollow`. */
export function possibleLookupCalls(files: Tree): Set<string> {
  const calling = [...files.files].filter(([path, file]) => isTemplate(path) && textOf(file).includes("lookup"));
  const templates = calling.map(([path, file]) => parseFile(path, file));
  const bodies = templates.flatMap(({ nodes, definitions }) => [nodes, ...[...definitions].map(([, body]) => body)]);
  return new Set(bodies.map(hashOfBody));
}

function hashOfBody(body: Body): string {
  return sha256(JSON.stringify(body, (_, value: unknown) => (typeof value === "bigint" ? String(value) : value)));
}

/** The chart's scope, and then those of all charts below it. */
function scopesOf(heap: Heap, chart: ChartNode, directory: string, values: Value, rootValues: Value): Scope[] {
  const at = (from: Value, keys: readonly string[]): Value => keys.reduce((inner, key) => heap.get(inner, key), from);
  const subcharts = [heap.create()];
  const below = chart.subcharts.flatMap((subchart) => {
    const own = heap.get(values, subchart.name);
    heap.set(own, ["global"], heap.get(values, "global"));
    for (const condition of subchart.conditions) at(values, condition);
    for (const tag of subchart.tags) at(rootValues, ["tags", tag]);
    for (const { child, parent } of subchart.imports) heap.merge(at(values, parent), at(own, child));
    if (!subchart.files) heap.readWhole(own);
    const scopes = scopesOf(heap, subchart, `${directory}/charts/${subchart.name}`, own, rootValues);
    heap.set(subcharts, [subchart.name], scopes[0]?.context ?? []);
    return scopes;
  });
  const files = chart.files?.filter((path) => !/^(templates\/|charts\/|(Chart|values)\.yaml$)/.test(path));
  const context = heap.map({
    Values: values,
    Subcharts: subcharts,
    Files: files ? [{ kind: "files", tree: files }] : [],
    Chart: [heap.map({ ...UNKNOWN_METADATA, Name: [chart.name] })],
    Template: [heap.map({ BasePath: [`${directory}/templates`], Name: [`${directory}/templates/${UNKNOWN}`] })],
    Release: ANY_SCALAR,
    Capabilities: ANY_SCALAR,
  });
  return [{ chart, directory, context: [context] }, ...below];
}

/** In the order in which Helm parses and renders them: the deepest first, and then in reverse alphabetical order. */
function templateFiles(scopes: readonly Scope[]): TemplateFile[] {
  const parsed = new Map<string, Template>();
  const files = scopes.flatMap((scope) => {
    const { files: tree, isLibrary } = scope.chart;
    const entries = tree?.entries(tree.pathsUnder("templates")) ?? [];
    return entries
      .filter(([path, file]) => file.type === "file" && (!isLibrary || /\/_[^/]*$/.test(path)))
      .map(([name, file]) => {
        const path = `${scope.directory}/${name}`;
        return { ...remember(parsed, file.id, () => parseFile(path, file)), path, scope };
      });
  });
  const depthOf = ({ path }: TemplateFile): number => path.split("/").length;
  return sortedBy(files, ({ path }) => path)
    .sort((a, b) => depthOf(a) - depthOf(b))
    .reverse();
}

function parseFile(path: string, file: TreeFile): Template {
  try {
    return parseTemplate(tokenize(contentOf(file).toString()));
  } catch (error) {
    throw error instanceof TemplateSyntaxError
      ? new CannotFollow(`${path} does not parse: ${error.message}`, "unsupported")
      : error;
  }
}

function definitionsIn({ path, nodes, definitions }: TemplateFile): Definition[] {
  return [[path, nodes] as const, ...definitions].map(([name, body]) => ({ name, body, path }));
}

/** The last definition of a name wins. It may be in a subchart that is switched off, so the chart's own counts too. */
function finder(all: ReadonlyMap<string, readonly Definition[]>, scope: Scope, isComplete: boolean): FindTemplates {
  const found = new Map<string, Body[]>();
  const bodiesOf = (name: string): Body[] => {
    const filled = all.get(name)?.filter(({ body }) => !isBlank(body)) ?? [];
    const own = filled.findLast(({ path }) => path.startsWith(`${scope.directory}/`));
    const [winner, other] = [filled.at(-1)?.body, own?.body];
    return !winner ? [] : !other || isDeepStrictEqual(winner, other) ? [winner] : [winner, other];
  };
  return (name) => {
    if (!isComplete && !all.has(name)) return undefined;
    return remember(found, name, () =>
      name.includes(UNKNOWN)
        ? [...all.keys()].filter((each) => mayEqual(name, each)).flatMap(bodiesOf)
        : bodiesOf(name),
    );
  };
}
