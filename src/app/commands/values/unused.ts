import type { Render } from "../../../build/helm/rendering/render.js";
import type { ResolvedChart } from "../../../build/helm/resolving/resolved-chart.js";
import { describeSuggestion } from "../../../build/helm/unused-values/suggest.js";
import type { Workspace } from "../../../build/workspace.js";
import { uniqueBy } from "../../../lib/collections.js";
import type { UnusedValue } from "../../../report/terminal/values.js";
import { confirmedKeys, readsOf, unreadKeys, writtenValuesOf } from "../../../rules/shared/unread-keys.js";

/** The keys that the release sets and no template reads, or a note on why they are not known. */
export async function unusedValues(
  workspace: Workspace,
  chart: ResolvedChart,
  render: Render | undefined,
): Promise<{ unused: UnusedValue[]; notes: string[] }> {
  if (!render) return { unused: [], notes: [] };
  const unmarked = (cause: string): string[] => [`keys that no template reads are not marked: ${cause}`];
  if (render.failure) return { unused: [], notes: unmarked("the chart does not render here") };
  const { release } = render.request;
  const reads = readsOf(workspace, release, render.request.chart);
  const layers = writtenValuesOf(release, chart).filter(({ from }) => from !== "values.yaml");
  const keys = await confirmedKeys(workspace, { release, chart }, unreadKeys(reads, layers));
  const unused = uniqueBy(keys.toReversed(), ({ path }) => JSON.stringify(path))
    .reverse()
    .map((key) => {
      const meant = key.suggestion();
      return { path: key.path, suggestion: meant?.path ?? null, help: meant ? describeSuggestion(meant) : null };
    });
  return { unused, notes: reads.status === "unknown" ? unmarked(reads.reason) : [] };
}
