import type { Chart } from "../../../build/helm/charts/chart.js";
import { defaultsOf } from "../../../build/helm/charts/defaults.js";
import type { Release } from "../../../build/helm/release.js";
import { isChart } from "../../../build/helm/resolving/resolved-chart.js";
import { mayEqual } from "../../../build/helm/unused-values/abstract-value.js";
import { possibleLookupCalls } from "../../../build/helm/unused-values/render-abstractly.js";
import type { Workspace } from "../../../build/workspace.js";
import type { Coalesced } from "../../../flux/values/coalesce.js";
import { coalesceValues } from "../../../flux/values/coalesce.js";
import { SubchartValuesError } from "../../../flux/values/overlay.js";
import { lazy } from "../../../lib/collections.js";
import { orUndefined } from "../../../lib/errors.js";
import { differingPaths, type FieldPath, leavesOf, valueAt } from "../../../lib/json.js";
import type { ReleasePlan } from "../../../plan/releases/release-plan.js";
import { readsOf } from "../../shared/unread-keys.js";

function finalValues({ request, declared, values }: Release, chart: Chart): Coalesced | undefined {
  const helmMajor = declared.behaviours.embedsHelm4 ? 4 : 3;
  const defaults = defaultsOf(chart, Boolean(request?.valuesFiles.length), helmMajor);
  try {
    return coalesceValues(defaults, values().composed.values, helmMajor);
  } catch (error) {
    if (error instanceof SubchartValuesError) return undefined;
    throw error;
  }
}

function editedLeaves(before: Coalesced, after: Coalesced): FieldPath[] {
  return differingPaths(before.values, after.values).flatMap((path) =>
    [before, after].flatMap(({ values }) => {
      const value = valueAt(values, ...path);
      return value === undefined ? [] : [...leavesOf(value, path)].map(([leaf]) => leaf);
    }),
  );
}

/**
 * Whether what `lookup` finds in the cluster can change what this change deploys. It can if the change brings a chart or
 * subchart that calls it, edits a template that calls it, or edits a value that is used with it.
 */
export function lookupMatters(workspace: Workspace, { base, head, charts, verdict }: ReleasePlan): boolean {
  const [former, chart] = [charts?.base?.built, charts?.head?.built];
  // An uninstall removes what Helm has recorded, without a render.
  if (!head || !isChart(chart)) return false;
  const after = finalValues(head, chart);
  const before = base && verdict !== "reinstall" && isChart(former) ? finalValues(base, former) : undefined;
  if (!after) return true;
  const edited = before ? editedLeaves(before, after) : [];
  const isChartEdited = isChart(former) && former.files.hash !== chart.files.hash;
  if (before && edited.length === 0 && !isChartEdited) return false;

  const reads = readsOf(workspace, head, chart);
  if (reads.status !== "known") return true;
  const oldCalls = lazy(() => orUndefined(() => isChartEdited && possibleLookupCalls(former.files)) || new Set());
  const isNewCall = (call: string): boolean => base !== undefined && isChartEdited && !oldCalls().has(call);
  const isEdited = (keys: readonly string[]): boolean =>
    edited.some((leaf) => keys.length <= leaf.length && keys.every((key, index) => mayEqual(key, String(leaf[index]))));
  return reads.lookups.some(
    ({ subchart, calls, paths }) =>
      after.isEnabled(subchart) && (!before?.isEnabled(subchart) || paths.some(isEdited) || calls.some(isNewCall)),
  );
}
