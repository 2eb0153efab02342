import { chartReads } from "../../../src/build/helm/unused-values/reads.js";
import { findUnusedKeys } from "../../../src/build/helm/unused-values/unused-keys.js";
import { Tree } from "../../../src/lib/git/tree.js";
import { formatPath } from "../../../src/lib/json.js";

export const metadata = (name, rest = {}) => JSON.stringify({ apiVersion: "v2", name, version: "1.0.0", ...rest });

export function chartOf(template, files = {}) {
  const all = { "Chart.yaml": metadata("app"), "templates/main.yaml": template, ...files };
  return { name: "app", files: Tree.fromContents(Object.entries(all)) };
}

export const unusedKeys = (chart, values) => findUnusedKeys(chartReads(chart, values).reads, values);
export const unusedPaths = (chart, values) => unusedKeys(chart, values).map(({ path }) => formatPath(path));
