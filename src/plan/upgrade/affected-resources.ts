// Predicates for the resources that a breaking change in Flux affects.

import type { Declared, Owner, Resource } from "../../build/declared/model.js";
import { releaseValues } from "../../build/declared/release-values.js";
import type { Chart } from "../../build/helm/charts/chart.js";
import { chartsIn, defaultsOf } from "../../build/helm/charts/defaults.js";
import { isChartInSource, type Release, releasesOf } from "../../build/helm/release.js";
import { templatesMention } from "../../build/helm/rendering/helm-template.js";
import { coalesceValues } from "../../flux/values/coalesce.js";
import { SubchartValuesError } from "../../flux/values/overlay.js";
import { differingPaths, type JsonObject, listAt, sameJson, stringAt, valueAt } from "../../lib/json.js";

/** `charts` has the charts that could be read. */
export type AffectedResources = (declared: Declared, charts: ReadonlyMap<Release, Chart>) => readonly Resource[];
export type ReleaseTest = (release: Release, chart: Chart | undefined) => boolean;

/** A release that is sent to another cluster is run by that cluster's Flux. */
export function ownReleases(declared: Declared): Release[] {
  return [...releasesOf(declared).values()].filter(({ object }) => object.target === "");
}

/** The releases that pass all the tests. */
export function releasesWhere(...tests: ReleaseTest[]): AffectedResources {
  return (declared, charts) =>
    ownReleases(declared)
      .filter((release) => tests.every((test) => test(release, charts.get(release))))
      .map(({ object }) => object);
}

export function kustomizationsWhere(test: (owner: Owner, declared: Declared) => boolean): AffectedResources {
  return (declared) =>
    [...declared.owners.values()]
      .filter((owner) => owner.kind === "Kustomization" && owner.target === "" && test(owner, declared))
      .flatMap(({ manifest }) => manifest ?? []);
}

export function objectsWhere(kind: string, test: (object: Resource, declared: Declared) => boolean): AffectedResources {
  return (declared) =>
    declared.index.all.filter(
      (object) =>
        object.kind === kind && object.group.endsWith(".fluxcd.io") && object.target === "" && test(object, declared),
    );
}

export function sets(...path: string[]): ReleaseTest {
  return ({ object }) => Boolean(valueAt(object.body, "spec", ...path));
}

export function leavesUnset(...path: string[]): ReleaseTest {
  return ({ spec }) => valueAt(spec, ...path) === undefined;
}

export const hasPostRenderers: ReleaseTest = ({ spec }) => listAt(spec, "postRenderers").length > 0;

export const usesHelm4Defaults = ({ declared }: Release): boolean =>
  declared.install.featureGate("helm-controller", "UseHelm3Defaults") !== true;

export const usesDetectDriftGate: ReleaseTest = ({ declared }) =>
  declared.install.featureGate("helm-controller", "DetectDrift") === true;

export const lacksOptionalValuesKey: ReleaseTest = ({ values }) =>
  values().references.some(({ state, isOptional }) => isOptional && state === "key-missing");

export const waitsOnUpgrade: ReleaseTest = ({ spec }) => valueAt(spec, "upgrade", "disableWait") !== true;

export const createsCrdsOnUpgrade: ReleaseTest = ({ spec }) =>
  (stringAt(spec, "upgrade", "crds") ?? "Create") === "Create";

/** A chart that could not be read may have hooks. */
export const hasPostRenderersAndHooks: ReleaseTest = (release, chart) =>
  hasPostRenderers(release, chart) && (!chart || templatesMention(chart, /helm\.sh\/hook/));

export const hasCrds: ReleaseTest = (_, chart) =>
  chart?.files.paths.some((path) => /^(charts\/[^/]+\/)*crds\//.test(path)) ?? false;

export const hasOptionalSubchartCrds: ReleaseTest = (_, chart) =>
  chart?.files.paths.some((path) => /^(charts\/[^/]+\/)+crds\//.test(path)) === true &&
  chartsIn(defaultsOf(chart, false, 3)).some(([, { condition, tags }]) => condition || tags?.length);

export const mayHaveStaleChart: ReleaseTest = ({ request }) =>
  request !== undefined && isChartInSource(request) && !request.followsRevision;

export const targetPathOverlapsInlineValue: ReleaseTest = ({ object, declared, values }) => {
  const composedIf = (targetPathSharesInlineValues: boolean): JsonObject =>
    releaseValues(object, declared.index, { ...declared.behaviours, targetPathSharesInlineValues }).composed.values;
  const targeted = values().references.filter(({ targetPath }) => targetPath);
  const isInline = (targetPath = ""): boolean => {
    const steps = targetPath
      .replace(/\[.*/, "")
      .split(/(?<!\\)\./)
      .map((step) => step.replaceAll("\\.", "."));
    return valueAt(object.body, "spec", "values", ...steps) !== undefined;
  };
  if (targeted.some(({ state, targetPath }) => state !== "read" && state !== "key-missing" && isInline(targetPath)))
    return true;
  return targeted.length > 0 && !sameJson(composedIf(false), composedIf(true));
};

/** Published charts have many null defaults and support Helm 3 and 4, so for them only a non-null difference counts. */
export const dependsOnDefaultNulls: ReleaseTest = ({ request, values }, chart) => {
  if (!chart || !request) return false;
  const defaults = defaultsOf(chart, request.valuesFiles.length > 0, 3);
  try {
    const [old, now] = ([3, 4] as const).map(
      (major) => coalesceValues(defaults, values().composed.values, major).values,
    );
    return differingPaths(old, now).some(
      (path) => isChartInSource(request) || (valueAt(now, ...path) ?? null) !== null,
    );
  } catch (error) {
    if (error instanceof SubchartValuesError) return false;
    throw error;
  }
};

/** Its `images` entry leaves out something that the kustomization file's entry for that image sets. */
export function overridesImageInPart({ spec, inputs }: Owner): boolean {
  const own = listAt(inputs?.layers.at(-1)?.written, "images");
  return listAt(spec, "images").some((override) => {
    const image = own.find((each) => stringAt(each, "name") === stringAt(override, "name"));
    return [["newName"], ["newTag", "digest"]].some(
      (fields) => fields.some((field) => valueAt(image, field)) && !fields.some((field) => valueAt(override, field)),
    );
  });
}

export function mayLackVariables({ variables, objects }: Owner, { install }: Declared): boolean {
  if (install.featureGate("kustomize-controller", "StrictPostBuildSubstitutions") !== undefined) return false;
  return objects.some(({ unknowns }) => Object.keys(unknowns).some((name) => !variables?.values.has(name)));
}

const REGISTRY_HOSTS: Readonly<Record<string, RegExp>> = {
  aws: /\.dkr[.-]ecr|^public\.ecr\.aws$/,
  azure: /\.azurecr\./,
  gcp: /(^|\.)gcr\.io$|-docker\.pkg\.dev$/,
};

export function providerMismatchesUrl({ body }: Resource): boolean {
  const host = stringAt(body, "spec", "url")?.split("/")[2] ?? "";
  return !host.includes("${") && REGISTRY_HOSTS[stringAt(body, "spec", "provider") ?? ""]?.test(host) === false;
}

export function reliesOnAutoLogin({ body }: Resource, { install }: Declared): boolean {
  const flags = ["aws-autologin-for-ecr", "gcp-autologin-for-gcr", "azure-autologin-for-acr"];
  const hasOwnLogin =
    valueAt(body, "spec", "secretRef") || (stringAt(body, "spec", "provider") ?? "generic") !== "generic";
  return !hasOwnLogin && flags.some((flag) => install.hasFlag("image-reflector-controller", flag));
}

export function hasOutdatedCommitTemplate({ body }: Resource): boolean {
  return /\.Updated\b|\.Changed\.ImageResult\b/.test(stringAt(body, "spec", "git", "commit", "messageTemplate") ?? "");
}
