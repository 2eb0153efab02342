import { ChartError } from "../../../build/helm/charts/chart.js";
import { defaultsOf, type WrittenDefaults } from "../../../build/helm/charts/defaults.js";
import type { Release } from "../../../build/helm/release.js";
import { isChart, type ResolvedChart } from "../../../build/helm/resolving/resolved-chart.js";
import { coalesceValues } from "../../../flux/values/coalesce.js";
import type { Composed } from "../../../flux/values/compose.js";
import { SubchartValuesError } from "../../../flux/values/overlay.js";
import type { TracedValues } from "./trace.js";

const NO_DEFAULTS: WrittenDefaults = { name: "", values: {}, documents: [], subcharts: [] };

/** Merges the user's values over the chart's defaults, if there is a chart. If that fails, `built` says why. */
export function overDefaults<Built extends ResolvedChart["built"] | undefined>(
  release: Release,
  built: Built,
  composed: Composed,
): TracedValues & { built: Built | ChartError } {
  const helmMajor = release.declared.behaviours.embedsHelm4 ? 4 : 3;
  const hasValuesFiles = Boolean(release.request?.valuesFiles.length);
  const defaults = isChart(built) ? defaultsOf(built, hasValuesFiles, helmMajor) : NO_DEFAULTS;
  try {
    return { release, built, composed, defaults, coalesced: coalesceValues(defaults, composed.values, helmMajor) };
  } catch (error) {
    if (!(error instanceof SubchartValuesError)) throw error;
    return overDefaults(release, new ChartError(error.message, { help: error.nextStep }), composed);
  }
}
