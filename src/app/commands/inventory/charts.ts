import type { Declared } from "../../../build/declared/model.js";
import { isChartInSource, type Release, releasesOf } from "../../../build/helm/release.js";
import { type RenderedRelease, renderAfresh } from "../../../build/helm/rendered-release.js";
import type { ResolvedChart } from "../../../build/helm/resolving/resolved-chart.js";
import { HIDDEN } from "../../../build/secrets/texts.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject } from "../../../flux/kube-object.js";
import { objectAt, stringAt } from "../../../lib/json.js";
import { baseName } from "../../../lib/paths.js";
import { isExactVersion } from "../../../lib/semver.js";
import { OCI_REF_PRECEDENCE } from "../../../load/sources/git-ref.js";
import type { ChartFacts } from "../../../report/terminal/inventory/list.js";
import type { ClusterView } from "./view.js";

export function releasesIn(clusters: readonly Declared[]): Release[] {
  return clusters.flatMap((declared) => [...releasesOf(declared).values()]);
}

export function renderAll(workspace: Workspace, releases: readonly Release[]): Promise<RenderedRelease[]> {
  return Promise.all(releases.map((release) => renderAfresh(workspace, release)));
}

/** The chart and the version that a release asks for, as they are written. */
function askedFor(view: ClusterView, { request, declared }: Release): { chart: string; selector: string | undefined } {
  if (!request) return { chart: "unknown", selector: undefined };
  if (request.isBuilt) {
    const spec = objectAt(view.bodyOf(request.holder), ...request.specPath);
    const selector = isChartInSource(request) ? undefined : String(spec?.version || "*");
    return { chart: stringAt(spec, "chart") ?? "", selector };
  }
  const source = declared.index.find(request.sourceRef);
  if (source?.kind !== "OCIRepository") return { chart: request.sourceRef.name, selector: undefined };
  const spec = objectAt(view.bodyOf(source), "spec");
  const selector = OCI_REF_PRECEDENCE.map((field) => stringAt(spec, "ref", field)).find(Boolean) ?? "latest";
  return { chart: baseName((stringAt(spec, "url") ?? "").replace(/\/$/, "")), selector };
}

export function chartFactsOf(view: ClusterView, release: Release, resolved: ResolvedChart | undefined): ChartFacts {
  const { chart, selector } = askedFor(view, release);
  const exact = selector !== undefined && isExactVersion(selector) ? selector : undefined;
  const found = selector?.includes(HIDDEN) ? undefined : resolved?.version;
  return {
    chart,
    version: exact ?? found ?? null,
    constraint: exact ? null : (selector ?? null),
    source: release.request ? view.secrets.hide(describeObject(release.request.sourceRef)) : null,
  };
}
