import type { Workspace } from "../../cluster/workspace.js";
import { remember } from "../../core/collections.js";
import { ChartError } from "../../helm/charts/chart.js";
import type { Release } from "../../helm/release.js";
import { refersOutside, templatesMention } from "../../helm/rendering/helm-template.js";
import { type Render, type RenderRequest, render } from "../../helm/rendering/render.js";
import { effectiveVersion, resolveChart } from "../../helm/resolving/resolve-chart.js";
import { isChart, type ResolvedChart } from "../../helm/resolving/resolved-chart.js";
import { chartFault, outputFaults, renderFault, valuesFault } from "../faults/release.js";
import { renderedSchemaFaults } from "../faults/rendered-schemas.js";
import type { Fault } from "../observation.js";

/** What Helm makes of a release with one chart. */
export interface Inspection {
  readonly render: Render | undefined;
  /** Each one fails the release. */
  readonly faults: readonly Fault[];
  /** Why a failure here may not be one in the cluster. */
  readonly doubt: string | undefined;
  readonly skips: readonly string[];
}

export type Overrides = Partial<Pick<RenderRequest, "values" | "postRenderSpec" | "chart" | "action">>;

export async function inspect(
  workspace: Workspace,
  release: Release,
  resolved: ResolvedChart,
  overrides: Overrides = {},
): Promise<Inspection> {
  const { built, revision } = resolved;
  const { failure, composed, unknowns } = release.values();
  const notRendered = { render: undefined, doubt: undefined, skips: [] };
  const early = [
    ...(built instanceof ChartError ? [chartFault(release, built)] : []),
    ...(failure ? [valuesFault(release, failure)] : []),
  ];
  if (early.length > 0) return { ...notRendered, faults: early };
  if (!isChart(built))
    return { ...notRendered, faults: [], skips: [`its chart was not rendered: ${built.message}`, ...unknowns] };

  const version = effectiveVersion(built, release.request, revision);
  const result = await render(workspace, { release, chart: built, version, values: composed.values, ...overrides });
  if (result.failure) {
    const unseen =
      result.failure.isInChart || !unknowns[0] ? undefined : `values that preflux cannot see (${unknowns[0]})`;
    const assumption = result.failure.assumption ?? unseen;
    if (!assumption)
      return { render: result, faults: [renderFault(release, result.failure)], doubt: undefined, skips: [] };
    const doubt = `its chart does not render here, which may hang on ${assumption}: ${result.failure.cause}`;
    return { render: result, faults: [], doubt, skips: [doubt] };
  }
  const schema = built.files.files.get("values.schema.json");
  const skips = [
    ...unknowns.map((what) => `its chart was rendered without some values: ${what}`),
    ...(templatesMention(built, /\{\{[^}]*\blookup\s+["$(.]/)
      ? ["its chart uses lookup, which finds nothing outside a cluster"]
      : []),
    ...(schema && refersOutside(schema)
      ? ["its values were not validated, because values.schema.json refers to other files"]
      : []),
  ];
  // A field may be empty only because its value could not be seen.
  const invalid = skips.length === 0 ? await renderedSchemaFaults(result) : [];
  return { render: result, faults: [...outputFaults(result), ...invalid], doubt: undefined, skips };
}

const fresh = new WeakMap<Release, Promise<Inspection>>();

/** A release with its own values, on a chart built from its own side. */
export function inspectFresh(workspace: Workspace, release: Release): Promise<Inspection> {
  return remember(fresh, release, async () => inspect(workspace, release, await resolveChart(workspace, release)));
}
