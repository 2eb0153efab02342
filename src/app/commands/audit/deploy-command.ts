import type { Release } from "../../../build/helm/release.js";
import { helmChartOf } from "../../../build/helm/resolving/live-chart.js";
import type { StoredChart } from "../../../build/helm/resolving/stored-chart.js";
import { fluxCommand, kubectlCommand } from "../../../rules/shared/flux-commands.js";

/** The command that deploys a chart's edits without a new version. Flux before 2.2 cannot force an upgrade. */
export function deployCommand(release: Release, stored: StoredChart): string | undefined {
  const { declared, object, request } = release;
  const helmChart = helmChartOf(release);
  if (!stored.isObserved || !helmChart || !declared.behaviours.hasForceAndReset) return undefined;
  const force = fluxCommand(declared, "reconcile", object, "--force");
  if (stored.edits.length === 0) return force;
  // The first reconciliation only makes the HelmChart anew, and would use up a request to force.
  const rebuild = [kubectlCommand(declared, "delete", helmChart), fluxCommand(declared, "reconcile", object)];
  return request?.holder === object ? [...rebuild, force].join(" && ") : undefined;
}
