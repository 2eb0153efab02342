import { remember } from "../../lib/collections.js";
import { because, type Unknown, unknown } from "../../lib/unknown.js";
import { apisFromCharts } from "../crds/chart-apis.js";
import type { Workspace } from "../workspace.js";
import { ChartError } from "./charts/chart.js";
import type { Release } from "./release.js";
import { apiQuestionsOf } from "./rendering/api-questions.js";
import { unansweredGroups } from "./rendering/capabilities.js";
import { refersOutside, templatesMention } from "./rendering/helm-template.js";
import { type Render, type RenderRequest, render } from "./rendering/render.js";
import { effectiveVersion, resolveChart } from "./resolving/resolve-chart.js";
import { isChart, type ResolvedChart } from "./resolving/resolved-chart.js";

/** A release, rendered with one chart. */
export interface RenderedRelease {
  readonly release: Release;
  readonly chart: ResolvedChart;
  /** Undefined if the chart or the values are invalid or unavailable. */
  readonly render: Render | undefined;
  /** The chart, the values or the render fail, and would in the cluster too. */
  readonly fails: boolean;
  /** Set if the render failed here but may succeed in the cluster. */
  readonly uncertainFailure: Unknown | undefined;
  readonly skips: readonly Unknown[];
}

export type Overrides = Partial<
  Pick<RenderRequest, "values" | "postRenderSpec" | "chart" | "action" | "apisFromCharts">
>;

function apisAskedFor(workspace: Workspace, { release, chart, values }: RenderRequest): Promise<string[]> {
  return apisFromCharts(
    release,
    unansweredGroups(release.declared, apiQuestionsOf(chart, values)),
    async (provider) => {
      const resolved = await resolveChart(workspace, provider);
      return (await renderRelease(workspace, provider, resolved, { apisFromCharts: [] })).render;
    },
  );
}

export async function renderRelease(
  workspace: Workspace,
  release: Release,
  resolved: ResolvedChart,
  overrides: Overrides = {},
): Promise<RenderedRelease> {
  const { built } = resolved;
  const { failure, composed, unknowns } = release.values();
  const blank = { release, chart: resolved, render: undefined, fails: false, uncertainFailure: undefined, skips: [] };
  if (built instanceof ChartError || failure) return { ...blank, fails: true };
  if (!isChart(built)) return { ...blank, skips: [because("the chart was not rendered", built.unknown), ...unknowns] };

  const version = effectiveVersion(built, release, resolved);
  const request = { release, chart: built, version, values: composed.values, ...overrides };
  const apis = overrides.apisFromCharts ?? (await apisAskedFor(workspace, request));
  const result = await render(workspace, { ...request, apisFromCharts: apis });
  if (result.failure) {
    const { isInChart, assumption, cause } = result.failure;
    const hidden = isInChart ? undefined : unknowns[0];
    const suspect = assumption
      ? unknown("needs-cluster", assumption)
      : hidden && unknown(hidden.code, `values that preflux cannot read (${hidden.reason})`);
    if (!suspect) return { ...blank, render: result, fails: true };
    const why = unknown(suspect.code, `the chart failed to render, possibly because of ${suspect.reason}: ${cause}`);
    return { ...blank, render: result, uncertainFailure: why, skips: [why] };
  }
  const schema = built.files.files.get("values.schema.json");
  const skips = [
    ...unknowns.map((what) => because("the chart was rendered without some values", what)),
    ...(templatesMention(built, /\{\{[^}]*\blookup\s+["$(.]/)
      ? [unknown("lookup", "the chart uses lookup, which finds nothing outside a cluster")]
      : []),
    ...(schema && refersOutside(schema)
      ? [unknown("unsupported", "the values were not validated, because values.schema.json refers to other files")]
      : []),
  ];
  return { ...blank, render: result, skips };
}

const fresh = new WeakMap<Release, Promise<RenderedRelease>>();

/** A release with its own values, and a chart built from the same revision. */
export function renderAfresh(workspace: Workspace, release: Release): Promise<RenderedRelease> {
  return remember(fresh, release, async () =>
    renderRelease(workspace, release, await resolveChart(workspace, release)),
  );
}
