import { objectAt, stringAt } from "../../../lib/json.js";
import { isHelmRelease, type KubeObject } from "../../kube-object.js";
import type { DetectedAt, FluxEvidence } from "./evidence.js";
import { isOciRepository, versionRefOf } from "./from-manifests.js";

/** A HelmRelease and the chart that it asks for. */
export interface ChartRelease {
  readonly release: KubeObject;
  readonly chart: string;
  /** A version, a range or a tag; undefined means the latest. */
  readonly wanted: string | undefined;
  readonly isInGit: boolean;
  readonly origin: DetectedAt;
}

function lastSegment(path: string | undefined): string {
  return path?.replace(/\/+$/, "").split("/").at(-1) ?? "";
}

function referencedSource({ body, namespace }: KubeObject, sources: readonly KubeObject[]): KubeObject | undefined {
  const ref = objectAt(body, "spec", "chartRef");
  const candidates = sources.filter(({ kind, name }) => kind === ref?.kind && name === ref.name);
  return (
    candidates.find((source) => source.namespace === (ref?.namespace ?? namespace)) ??
    candidates.find((source) => !source.namespace)
  );
}

function chartOf(release: KubeObject, sources: readonly KubeObject[], evidence: FluxEvidence): ChartRelease {
  const source = referencedSource(release, sources);
  if (source && isOciRepository(source)) {
    const { path, wanted } = versionRefOf(source);
    const chart = lastSegment(stringAt(source.body, "spec", "url"));
    return { release, chart, wanted, isInGit: false, origin: { object: source, path } };
  }
  const [object, spec] = source ? [source, ["spec"]] : [release, ["spec", "chart", "spec"]];
  const written = stringAt(object.body, ...spec, "chart") ?? "";
  const isInGit = stringAt(object.body, ...spec, "sourceRef", "kind") !== "HelmRepository";
  // Reading every chart in Git would be slow, so read only those whose path or release name suggests Flux.
  const local = isInGit && /flux|gotk/i.test(`${written} ${release.name}`) ? evidence.localChartOf(release) : undefined;
  return {
    release,
    chart: local?.name ?? (isInGit ? "" : lastSegment(written)),
    wanted: local?.version ?? stringAt(object.body, ...spec, "version"),
    isInGit,
    origin: { object, path: [...spec, isInGit ? "chart" : "version"] },
  };
}

/** The releases that install into this cluster itself. */
export function chartReleases(evidence: FluxEvidence): ChartRelease[] {
  const sources = evidence.objects.filter(({ group }) => group === "source.toolkit.fluxcd.io");
  return evidence.objects
    .filter((object) => isHelmRelease(object) && !objectAt(object.body, "spec", "kubeConfig"))
    .map((release) => chartOf(release, sources, evidence));
}
