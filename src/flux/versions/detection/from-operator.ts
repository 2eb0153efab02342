import { orUndefined } from "../../../lib/errors.js";
import type { FieldPath, Json, JsonObject } from "../../../lib/json.js";
import { leavesOf, listAt, objectAt, stringAt, stringsAt, valueAt } from "../../../lib/json.js";
import { compareMinors, isAtLeast, type Version } from "../../../lib/version.js";
import { parseYaml } from "../../../lib/yaml/parse.js";
import { describeObject, type KubeObject } from "../../kube-object.js";
import { matchesWhole } from "../../tables/built-in-kinds.js";
import { fluxOfOperator } from "../../tables/releases.js";
import type { ChartRelease } from "./chart-releases.js";
import { controllerNames, splitImage } from "./controllers.js";
import { DEFAULT_COMPONENTS, type FluxEvidence, type Installation } from "./evidence.js";
import { impliedArguments } from "./flags.js";
import { exactVersion, resolveFlux } from "./ranges.js";

/** From this version on, the operator installs only the Flux minors that it embeds, whatever the artifact offers. */
const OPERATOR_CAPS_ARTIFACT = "0.54.0";
const CHART_DEFAULTS = { version: "2.x", artifact: "flux-operator-manifests:latest" };

function operatorVersion(releases: readonly ChartRelease[], objects: readonly KubeObject[]): Version | undefined {
  const deployment = objects.find(({ kind, name }) => kind === "Deployment" && name === "flux-operator");
  const image = stringAt(deployment?.body, "spec", "template", "spec", "containers", 0, "image") ?? "";
  return exactVersion(releases.find(({ chart }) => chart === "flux-operator")?.wanted ?? splitImage(image).tag);
}

/** The newest Flux that the manifests artifact and the operator can install, if their versions are known. */
function ceilingOf(artifact: string | undefined, operator: Version | undefined): Version | undefined {
  const operatorCounts = operator && (!artifact || isAtLeast(operator, OPERATOR_CAPS_ARTIFACT));
  const bundles = [exactVersion(splitImage(artifact ?? "").tag), operatorCounts ? operator : undefined];
  return bundles.flatMap((bundle) => (bundle && fluxOfOperator(bundle)) ?? []).sort(compareMinors)[0];
}

/** The controllers' labels differ only by name, so a selector term that names no controller matches all of them. */
function isSelected(selector: string, controller: string): boolean {
  return selector.split(/,(?![^(]*\))/).every((term) => {
    if (!controllerNames().some((name) => term.includes(name))) return true;
    return term.includes(controller) !== /!=|\bnotin\b/.test(term);
  });
}

function argumentsFromPatch(entry: Json, controller: string): string[] {
  const text = stringAt(entry, "patch") ?? "";
  const patch = text.includes("args") ? orUndefined(() => parseYaml(text, "kustomize")) : null;
  if (!patch) return [];
  const target = objectAt(entry, "target") ?? {
    kind: valueAt(patch, "kind") ?? "",
    name: valueAt(patch, "metadata", "name") ?? "",
  };
  const matches = (field: string, value: string): boolean => matchesWhole(stringAt(target, field) || ".*", value);
  if (!matches("kind", "Deployment") || !matches("name", controller)) return [];
  if (!isSelected(stringAt(target, "labelSelector") ?? "", controller)) return [];
  const changes = Array.isArray(patch)
    ? patch
        .filter((each) => valueAt(each, "op") !== "test")
        .map((each) => ({ at: stringAt(each, "path") ?? "", value: valueAt(each, "value") ?? null }))
    : [{ at: "", value: patch }];
  return changes.flatMap(({ at, value }) =>
    [...leavesOf(value, at.split("/"))].flatMap(([path, leaf]) =>
      path.at(-2) === "args" && typeof leaf === "string" ? [leaf] : [],
    ),
  );
}

interface InstanceSpec {
  readonly object: KubeObject;
  readonly spec: JsonObject;
  readonly specPath: FieldPath;
  readonly defaults?: typeof CHART_DEFAULTS;
}

function installationOf(
  { object, spec, specPath, defaults }: InstanceSpec,
  operator: Version | undefined,
): Installation {
  const written = valueAt(spec, "distribution", "version") ?? defaults?.version;
  const artifact = stringAt(spec, "distribution", "artifact") ?? defaults?.artifact;
  const listed = stringsAt(spec, "components");
  const mayBeHidden = spec.components
    ? typeof spec.components === "string" || listed.some((name) => !/^[a-z-]+$/.test(name))
    : listAt(object.body, "spec", "valuesFrom").length > 0;
  const isMultitenant = valueAt(spec, "cluster", "multitenant") === true;
  return {
    ...(written ? resolveFlux(String(written), ceilingOf(artifact, operator)) : { version: null }),
    detectedFrom: defaults ? `the values of ${describeObject(object)}` : describeObject(object),
    origin: { object, path: [...specPath, "distribution", "version"] },
    components: mayBeHidden ? "unseen" : listed.length > 0 ? listed : DEFAULT_COMPONENTS,
    shardSelectors: mayBeHidden ? [] : shardSelectorsOf(spec),
    argumentsOf: (controller) => [
      ...impliedArguments(controller, { isMultitenant, hasSourceWatcher: listed.includes("source-watcher") }),
      ...(isMultitenant && controller === "kustomize-controller" ? ["--no-remote-bases=true"] : []),
      ...listAt(spec, "kustomize", "patches").flatMap((entry) => argumentsFromPatch(entry, controller)),
    ],
  };
}

function shardSelectorsOf(spec: Json | undefined): string[] {
  const key = stringAt(spec, "sharding", "key") || "sharding.fluxcd.io/key";
  const shards = stringsAt(spec, "sharding", "shards");
  return shards.length > 0 ? [`!${key}`, ...shards.map((shard) => `${key}=${shard}`)] : [];
}

/** A FluxInstance, written out or given as values to the flux-instance chart. */
export function fromOperator(releases: readonly ChartRelease[], evidence: FluxEvidence): Installation[] {
  const written: InstanceSpec[] = evidence.objects
    .filter(({ kind, group }) => kind === "FluxInstance" && group === "fluxcd.controlplane.io")
    .map((object) => ({ object, spec: objectAt(object.body, "spec") ?? {}, specPath: ["spec"] }));
  const charted: InstanceSpec[] = releases
    .filter(({ chart }) => chart === "flux-instance")
    .map(({ release }) => ({
      object: release,
      spec: objectAt(evidence.valuesOf(release), "instance") ?? {},
      specPath: ["spec", "values", "instance"],
      defaults: CHART_DEFAULTS,
    }));
  const operator = operatorVersion(releases, evidence.objects);
  return [...written, ...charted].map((instance) => installationOf(instance, operator));
}
