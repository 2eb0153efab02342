import { ChartError } from "../../build/helm/charts/chart.js";
import { applyHelmignore } from "../../build/helm/charts/helmignore.js";
import { type ChartRequest, isChartInSource } from "../../build/helm/release.js";
import type { ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import { changedPaths, Tree, type TreeFile } from "../../lib/git/tree.js";
import { sameJson } from "../../lib/json.js";
import { childPath, clampPath, isWithin } from "../../lib/paths.js";
import { meaningOf } from "./file-meaning.js";

export interface FileEdit {
  /** In the chart's source. */
  readonly path: string;
  readonly before: TreeFile | undefined;
  readonly after: TreeFile | undefined;
}

export function editsBetween(before: Tree = new Tree(), after: Tree = new Tree()): FileEdit[] {
  return changedPaths(before, after).map((path) => ({
    path,
    before: before.files.get(path),
    after: after.files.get(path),
  }));
}

export function editedChartFiles(base: ResolvedChart, head: ResolvedChart): FileEdit[] {
  const [from, to] = [base.directory, head.directory];
  if (!base.inputs || !from || !to || from === to) return editsBetween(base.inputs, head.inputs);
  // A file that only moves with its chart is not edited.
  const moved = [...base.inputs.files].map(
    ([path, file]) => [isWithin(path, from) ? to + path.slice(from.length) : path, file] as const,
  );
  return editsBetween(new Tree(moved), head.inputs);
}

const DOCUMENTATION = /(^|\/)(README|CHANGELOG|LICENSE|NOTES|OWNERS)[^/]*$|^(ci|tests?|docs)\/|^[^/]*\.md$/i;

/** Whether a file's name shows that no render reads it. */
function isNeverRendered(inner: string, request: ChartRequest): boolean {
  const isUnreadValues =
    /^values[^/]*\.ya?ml$/.test(inner) && (inner !== "values.yaml" || request.valuesFiles.length > 0);
  return isUnreadValues || DOCUMENTATION.test(inner);
}

function keepsMeaning({ path, before, after }: FileEdit, inputs: Tree = new Tree()): boolean {
  if (!before || !after) return false;
  return sameJson(meaningOf(path, before, inputs), meaningOf(path, after, inputs));
}

/** Without a render, an edit counts unless no render reads the file or only its comments and formatting change. */
export function couldMatter(edit: FileEdit, request: ChartRequest, chart?: ResolvedChart): boolean {
  const directory = clampPath(request.chart);
  // The valuesFiles of a published chart count from the chart.
  const from = isChartInSource(request) ? "" : directory;
  const isListed = request.valuesFiles.some((each) => childPath(from, clampPath(each)) === edit.path);
  if (isListed || !isWithin(edit.path, directory)) return !keepsMeaning(edit, chart?.inputs);
  const inner = edit.path.slice(directory === "" ? 0 : directory.length + 1);
  const packaged =
    chart?.inputs && !(chart.built instanceof ChartError) && applyHelmignore(chart.inputs.subtree(directory));
  const isLeftOut = edit.after !== undefined && packaged && inner !== "" && !packaged.isFile(inner);
  return !isLeftOut && !isNeverRendered(inner, request) && !keepsMeaning(edit, chart?.inputs);
}
