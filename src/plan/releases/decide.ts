// Works out the differences that the decision table in flux/helm-action.ts asks about.

import { isMadeElsewhere } from "../../build/declared/made-elsewhere.js";
import { isHidden, type ValuesReference } from "../../build/declared/release-values.js";
import { ChartUnavailable } from "../../build/helm/charts/chart.js";
import type { Release } from "../../build/helm/release.js";
import { isChart, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import type { HelmAction, ReleaseEdits, Trigger } from "../../flux/helm-action.js";
import { helmActionFor } from "../../flux/helm-action.js";
import {
  differingPaths,
  type FieldPath,
  type Json,
  type JsonObject,
  objectAt,
  sameJson,
  stringAt,
  valueAt,
} from "../../lib/json.js";
import { compareChartVersions, parseChartVersion, withBuildMetadata } from "../../lib/semver.js";
import { because, type Unknown, unknown } from "../../lib/unknown.js";

/** A release at one revision, with what is known of its chart. */
type WithChart = Release & { readonly chart: ResolvedChart };

export const EVERY_COMMIT = "reconcileStrategy: Revision upgrades on every commit";

export function annotationOf({ object }: Release, name: string): string | undefined {
  return stringAt(object.body, "metadata", "annotations", `reconcile.fluxcd.io/${name}`);
}

/** `forceAt` and `resetAt` count only when they equal `requestedAt`, and both are new. */
export function isRequested(name: string, base: Release, head: Release): boolean {
  const token = annotationOf(head, name);
  return (
    token !== undefined &&
    token === annotationOf(head, "requestedAt") &&
    token !== annotationOf(base, name) &&
    token !== annotationOf(base, "requestedAt")
  );
}

/**
 * The source object whose new spec helm-controller has to wait for, if there is one. The reconciliation that waits
 * records `requestedAt` as handled without acting on `forceAt`.
 */
export function awaitedSource(base: Release, head: Release): "HelmChart" | "OCIRepository" | undefined {
  const { request } = head;
  if (request?.isBuilt) return request.generationHash === base.request?.generationHash ? undefined : "HelmChart";
  if (request?.sourceRef.kind !== "OCIRepository") return undefined;
  const [old, now] = [base, head].map(({ declared }) => {
    const source = declared.index.find(request.sourceRef);
    return source && declared.api.defaulted(source).spec;
  });
  return sameJson(old, now) ? undefined : "OCIRepository";
}

function forceTrigger(base: Release, head: Release): Trigger | undefined {
  if (!isRequested("forceAt", base, head)) return undefined;
  const awaited = awaitedSource(base, head);
  if (!awaited) return { reason: "forceAt requests it" };
  const reason = `forceAt requests an upgrade, which may be lost because the ${awaited} changes too`;
  return { code: "race", reason, isForceAtRisk: true };
}

function whyUnread(...charts: ResolvedChart[]): Unknown {
  const error = charts.map(({ built }) => built).find((built) => built instanceof Error);
  if (error instanceof ChartUnavailable) return error.unknown;
  return unknown(error ? "build-failed" : "unsupported", error?.message ?? "the chart could not be read");
}

function isLower(version: string, other: string): boolean {
  const [a, b] = [parseChartVersion(version), parseChartVersion(other)];
  return a !== undefined && b !== undefined && compareChartVersions(a, b) < 0;
}

/**
 * Compares the chart's version together with the suffix that Flux gives it.
 * source-controller v1.9.1, internal/controller/helmchart_controller.go, buildFromTarballArtifact and buildFromHelmRepository
 */
function versionTrigger(base: WithChart, head: WithChart): Trigger | undefined {
  const [old, now] = [base.chart, head.chart];
  const [hadFiles, hasFiles] = [base, head].map(({ request }) => Boolean(request?.valuesFiles.length));
  const isSuffixed = hasFiles || now.revision !== false;
  const bare = (version: string): string => (isSuffixed ? (withBuildMetadata(version, "") ?? version) : version);
  const areVersionsKnown = old.version !== undefined && now.version !== undefined;
  if (old.version !== undefined && now.version !== undefined && bare(old.version) !== bare(now.version)) {
    const isRespelt = old.version.replace(/^v/, "") === now.version.replace(/^v/, "");
    // A Helm repository returns the same chart with or without the `v`.
    return isRespelt && !now.source && !hasFiles && !(isChart(old.built) && isChart(now.built))
      ? because(`${old.version} and ${now.version} may be the same chart`, whyUnread(now, old))
      : {
          reason: `the chart moves ${isLower(now.version, old.version) ? "back " : ""}from version ${old.version} to ${now.version}`,
        };
  }
  if (hadFiles !== hasFiles)
    return { reason: `valuesFiles are ${hasFiles ? "added" : "removed"}, so Flux gives the chart a new version` };
  if (hasFiles && base.request?.generationHash !== head.request?.generationHash)
    return { reason: "the HelmChart's spec changes, and with valuesFiles that gives the chart a new version" };
  if ((old.revision === false) !== (now.revision === false))
    return { reason: "Flux starts or stops putting the source's revision into the chart's version" };
  if (old.revision && now.revision) {
    if (old.revision === now.revision) return undefined;
    const isCommit = head.request?.isBuilt && now.source?.relation === "delivers";
    return isCommit
      ? { reason: EVERY_COMMIT, isRevisionOnly: true }
      : { reason: "the chart's source moves to another revision" };
  }
  if (old.selector === now.selector || (areVersionsKnown && now.revision === false)) return undefined;
  return because("preflux cannot tell whether the release gets a different chart", whyUnread(now, old));
}

/** The placeholders and ciphertexts in a value. */
function unknownPartsOf(value: Json | undefined): string {
  return String(JSON.stringify(value)?.match(/\$\{\w+|ENC\[AES256_GCM,data:[^,]*/g) ?? "");
}

/**
 * Changes whenever the `valuesFrom` entries that preflux cannot read may have changed. An object that is in Git at
 * only one revision counts as absent at the other, unless something such as an ExternalSecret creates it there.
 */
function hiddenLayersHash(release: Release, other: Release): string {
  const isInGitThere = ({ ref }: ValuesReference): boolean =>
    other.values().references.some((each) => each.object && sameJson({ ...each.ref }, { ...ref }));
  const isAbsent = (each: ValuesReference): boolean =>
    !each.object && isInGitThere(each) && !isMadeElsewhere(release.declared.index, each.ref, release.declared.facts);
  const hidden = release.values().references.filter((each) => isHidden(each) && !isAbsent(each));
  // Ciphertext that stays the same may move to a Secret of another name.
  return JSON.stringify(
    hidden.map(({ ref, key, targetPath, data }) => [data?.hash ?? [ref.kind, ref.name, key], targetPath]),
  );
}

function valuesTrigger(before: Release, after: Release): Trigger | undefined {
  const [base, head] = [before.values(), after.values()];
  const [old, now] = [base.composed.values, head.composed.values];
  const unknowns = [...head.unknowns, ...base.unknowns];
  const hidesAlike = hiddenLayersHash(before, after) === hiddenLayersHash(after, before);
  const isCertain = (path: FieldPath): boolean => {
    const [a, b] = [valueAt(old, ...path), valueAt(now, ...path)];
    // A key that comes or goes may be moving into or out of a layer that preflux cannot read.
    if (a === undefined || b === undefined) return hidesAlike;
    // A text that holds an unknown variable or ciphertext may equal the text that it replaces.
    return unknowns.length === 0 || unknownPartsOf(a) === unknownPartsOf(b);
  };
  const paths = differingPaths(old, now);
  if (paths.some(isCertain)) return { reason: "its values change" };
  const isSame = paths.length === 0 && hidesAlike && base.variablesHash === head.variablesHash;
  const [cause = unknown("not-in-git", "some of them are not in Git")] = unknowns;
  return isSame ? undefined : because("preflux cannot tell whether the values change", cause);
}

/** The spec with its defaults, since spelling one out is no edit. */
function defaultedSpec({ declared, object, spec }: Release): JsonObject {
  return objectAt(declared.api.defaulted({ ...object, body: { spec } }), "spec") ?? {};
}

/** Suspending a release edits its spec too, but that edit alone does not run Helm. */
export function isSpecEdited(base: Release, head: Release): boolean {
  const suspension: JsonObject = head.spec.suspend === true ? { suspend: true } : {};
  return !sameJson({ ...defaultedSpec(base), ...suspension }, defaultedSpec(head));
}

/** `isRetrying` says that source-controller's last build of the chart failed, so that it tries again with each commit. */
export function decide(
  base: WithChart,
  head: WithChart,
  isRetrying: boolean,
): { helmAction: HelmAction; rebuildsChart: boolean } {
  const retry = { reason: "the chart failed to build before, so Flux builds it again" };
  const edits: ReleaseEdits = {
    version: isRetrying ? retry : versionTrigger(base, head),
    values: valuesTrigger(base, head),
    force: forceTrigger(base, head),
    isSpecEdited: () => isSpecEdited(base, head),
    unreadChart: whyUnread(head.chart, base.chart).code,
  };
  const helmAction = helmActionFor(base, head, edits, head.declared.behaviours);
  const isRenamed = helmAction.type !== "none" && base.chart.name !== head.chart.name;
  // source-controller v1.9.1, internal/helm/chart/builder_local.go, Build
  const rebuildsChart =
    edits.version !== undefined || base.request?.generationHash !== head.request?.generationHash || isRenamed;
  return { helmAction, rebuildsChart };
}
