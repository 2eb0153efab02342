import { isSuspended } from "../../../build/declared/markers.js";
import type { Release } from "../../../build/helm/release.js";
import { helmChartOf } from "../../../build/helm/resolving/live-chart.js";
import type { StoredChart } from "../../../build/helm/resolving/stored-chart.js";
import { fluxCommand } from "../../../rules/shared/flux-commands.js";

/** The command that deploys a chart's edits without a new version. Flux before 2.2 cannot force an upgrade. */
export function deployCommand(release: Release, stored: StoredChart): string | undefined {
  const { declared, object } = release;
  const helmChart = helmChartOf(release);
  if (!stored.isObserved || !helmChart || !declared.behaviours.hasForceAndReset || isSuspended(object))
    return undefined;
  // source-controller builds a chart again for each new generation of its HelmChart, and `flux resume` waits for that.
  const rebuild = ["suspend", "resume"].map((verb) => fluxCommand(declared, verb, helmChart));
  return [
    ...(stored.edits.length > 0 ? rebuild : []),
    ...(declared.facts.live?.statusOf(object)?.isSuspended ? [fluxCommand(declared, "resume", object)] : []),
    fluxCommand(declared, "reconcile", object, "--force"),
  ].join(" && ");
}
