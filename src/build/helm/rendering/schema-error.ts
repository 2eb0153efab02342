import { type FieldPath, stepsOfPointer } from "../../../lib/json.js";
import type { Chart } from "../charts/chart.js";
import { type ChartNode, chartTree } from "../unused-values/chart-tree.js";

/** Helm 4 and later releases of Helm 3 write `- at '/image': …`, and earlier ones `- image: …`. */
const VIOLATION = /^( *)- (?:at '(.*?)'|(\S+)): (.*)/;
const EXTRA_KEY = /^additional properties '(.*?)'(?:,| not)|^Additional property (.*) is not allowed/;

/** The chart that Helm's error names, and the keys that lead to its values. */
function chartNamed(name: string, node: ChartNode, keys: string[]): { node: ChartNode; keys: string[] } | undefined {
  if (node.name === name) return { node, keys };
  return node.subcharts.map((each) => chartNamed(name, each, [...keys, each.name])).find(Boolean);
}

/** The first value that a `values.schema.json` refuses, and the chart or subchart whose schema that is. */
export function refusedValue(error: string, chart: Chart): { path: FieldPath; node: ChartNode } {
  const root = chartTree(chart.files, chart.name);
  const name = /chart\(s\):\s*(\S+):$/m.exec(error)?.[1] ?? "";
  const { node, keys } = chartNamed(name, root, []) ?? { node: root, keys: [] };
  const violations = error.split("\n").map((line) => VIOLATION.exec(line));
  const depthAt = (index: number): number => violations[index]?.[1]?.length ?? -1;
  // A line such as `'allOf' failed` only introduces those below it.
  const [, , pointer, dotted = "(root)", message = ""] =
    violations.find((each, index) => each && depthAt(index + 1) <= depthAt(index)) ?? [];
  const steps = pointer !== undefined ? stepsOfPointer(pointer) : dotted === "(root)" ? [] : dotted.split(".");
  const extra = EXTRA_KEY.exec(message)?.slice(1).filter(Boolean) ?? [];
  return { node, path: [...keys, ...steps.map((step) => (/^\d+$/.test(step) ? Number(step) : step)), ...extra] };
}
