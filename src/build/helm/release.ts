import type { ReleaseIdentity } from "../../flux/helm-action.js";
import { type SizeLimits, sizeLimitsOf } from "../../flux/versions/size-limits.js";
import { lazy, remember } from "../../lib/collections.js";
import { sha256 } from "../../lib/hash.js";
import { type FieldPath, type JsonObject, objectAt, stringAt, stringsAt, valueAt } from "../../lib/json.js";
import { resolveInside } from "../../lib/paths.js";
import { WatchedMap } from "../../lib/watched-map.js";
import { destinationOf } from "../declared/kustomization.js";
import type { Declared, Resource, ResourceId } from "../declared/model.js";
import { type ReleaseValues, releaseValues, valuesReferencesOf } from "../declared/release-values.js";
import { refFrom } from "../declared/resource-index.js";

/** Which chart a release asks for. */
export interface ChartRequest {
  /** The object whose spec names the chart: the HelmRelease, or the HelmChart that it refers to. */
  readonly holder: Resource;
  readonly specPath: FieldPath;
  readonly sourceRef: ResourceId;
  /** False when `chartRef` names a source whose artifact is the chart, so that no HelmChart is built. */
  readonly isBuilt: boolean;
  /** A path in a Git repository or bucket, or a name in a Helm repository. */
  readonly chart: string;
  readonly version: string;
  readonly followsRevision: boolean;
  /** Empty also for a lone `values.yaml`, which Flux treats as an empty list. */
  readonly valuesFiles: readonly string[];
  readonly ignoresMissingValuesFiles: boolean;
  readonly sizeLimits: SizeLimits;
  /** Changes exactly when the HelmChart's generation does. */
  readonly generationHash: string;
}

/** A HelmRelease at one revision. */
export interface Release {
  readonly declared: Declared;
  readonly object: Resource;
  /** As the API server stores it. */
  readonly spec: JsonObject;
  readonly identity: ReleaseIdentity;
  /** The cluster that Helm installs into. */
  readonly destination: string;
  /** Undefined when it refers to a HelmChart that is not in Git, or to no chart. */
  readonly request: ChartRequest | undefined;
  values(): ReleaseValues;
}

const MILLISECONDS: Readonly<Record<string, number>> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** Flux normalizes durations, so `60s` and `1m` are the same. */
function durationOf(text: string | undefined): number | string | undefined {
  const parts = [...(text ?? "").matchAll(/([\d.]+)(ms|s|m|h)/g)];
  return parts.length === 0
    ? text
    : parts.reduce((sum, [, count, unit = ""]) => sum + Number(count) * (MILLISECONDS[unit] ?? 0), 0);
}

function identityOf(object: Resource, spec: JsonObject, declared: Declared): ReleaseIdentity {
  const own = object.namespace ?? "default";
  const target = stringAt(spec, "targetNamespace");
  const name = stringAt(spec, "releaseName") || (target ? `${target}-${object.name}` : object.name);
  const isShortened = name.length > 53 && declared.behaviours.shortensReleaseNames;
  return {
    name: isShortened ? `${name.slice(0, 40)}-${sha256(name).slice(0, 12)}` : name,
    namespace: target || own,
    storageNamespace: stringAt(spec, "storageNamespace") || own,
  };
}

function builtRequest(holder: Resource, specPath: FieldPath, declared: Declared): ChartRequest {
  const stored = declared.api.stored(holder);
  const spec = objectAt(stored, ...specPath);
  const singular = declared.behaviours.readsSingularValuesFile ? stringAt(spec, "valuesFile") : undefined;
  const listed = [...(singular ? [singular] : []), ...stringsAt(spec, "valuesFiles")];
  const isLoneDefault = listed.length === 1 && resolveInside("", listed[0] ?? "") === "values.yaml";
  const asked = {
    sourceRef: refFrom(holder, spec?.sourceRef),
    chart: stringAt(spec, "chart") ?? "",
    version: stringAt(spec, "version") || "*",
    followsRevision: spec?.reconcileStrategy === "Revision",
    ignoresMissingValuesFiles: spec?.ignoreMissingValuesFiles === true,
  };
  const interval = durationOf(stringAt(spec, "interval") ?? stringAt(stored, "spec", "interval"));
  const verify = valueAt(spec, "verify") ? { provider: "cosign", ...objectAt(spec, "verify") } : undefined;
  const generationHash = JSON.stringify([holder.kind, holder.name, asked, listed, interval, verify]);
  const [valuesFiles, sizeLimits] = [isLoneDefault ? [] : listed, sizeLimitsOf(declared.install)];
  return { holder, specPath, isBuilt: true, ...asked, valuesFiles, sizeLimits, generationHash };
}

function requestOf(object: Resource, spec: JsonObject, declared: Declared): ChartRequest | undefined {
  if (objectAt(spec, "chart")) return builtRequest(object, ["spec", "chart", "spec"], declared);
  if (!objectAt(spec, "chartRef")) return undefined;
  const sourceRef = refFrom(object, spec.chartRef);
  if (sourceRef.kind === "HelmChart") {
    const helmChart = declared.index.find(sourceRef);
    return helmChart && builtRequest(helmChart, ["spec"], declared);
  }
  const unused = { chart: "", version: "*", valuesFiles: [], ignoresMissingValuesFiles: false, generationHash: "" };
  const [specPath, sizeLimits] = [["spec", "chartRef"], sizeLimitsOf(declared.install)];
  return { holder: object, specPath, sourceRef, isBuilt: false, followsRevision: true, sizeLimits, ...unused };
}

export function releaseOf(declared: Declared, object: Resource): Release {
  const spec = objectAt(declared.api.stored(object), "spec") ?? {};
  return {
    declared,
    object,
    spec,
    identity: identityOf(object, spec, declared),
    destination: destinationOf(object, spec),
    request: requestOf(object, spec, declared),
    values: lazy(() => releaseValues(object, declared.index, declared.behaviours)),
  };
}

const known = new WeakMap<Declared, WatchedMap<Release>>();

/** A cluster's releases, by the key of their object. To list them all is to build every owner that has one. */
export function releasesOf(declared: Declared): WatchedMap<Release> {
  const { index } = declared;
  const entryOf = (object: Resource): [string, Release] => [object.key, releaseOf(declared, object)];
  return remember(known, declared, () => {
    const built = new Map(index.ofKindWhere("HelmRelease", () => false).map(entryOf));
    return new WatchedMap(built, (key) => (key === undefined ? index.ofKind("HelmRelease") : index.get(key)));
  });
}

/** The releases of the owners that are built. They include every release that the change reaches. */
export function builtReleasesOf(declared: Declared): ReadonlyMap<string, Release> {
  return releasesOf(declared).unwatched;
}

/** Whether the chart is a directory or archive in a source, as opposed to a published one. */
export function isChartInSource(request: ChartRequest): boolean {
  return request.isBuilt && request.sourceRef.kind !== "HelmRepository";
}

/** The objects that define a release: the HelmRelease, its HelmChart, its source and its `valuesFrom` objects. */
export function partsOf(release: Release): Resource[] {
  const { object, request, declared } = release;
  const source = request && declared.index.find(request.sourceRef);
  const values = valuesReferencesOf(object, declared.index).map((reference) => reference.object);
  return [...new Set([object, request?.holder, source, ...values])].filter((part) => part !== undefined);
}
