import { ChartError } from "../../../build/helm/charts/chart.js";
import { chartsIn } from "../../../build/helm/charts/defaults.js";
import { type Release, releasesOf } from "../../../build/helm/release.js";
import { resolveChart } from "../../../build/helm/resolving/resolve-chart.js";
import { isChart, type ResolvedChart } from "../../../build/helm/resolving/resolved-chart.js";
import { spanOf } from "../../../build/origins/locate.js";
import { Secrets } from "../../../build/secrets/secrets.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject } from "../../../flux/kube-object.js";
import { groupBy, unique } from "../../../lib/collections.js";
import { valueAt } from "../../../lib/json.js";
import { childPath, clampPath } from "../../../lib/paths.js";
import { listOf } from "../../../lib/phrases.js";
import type { CheckOptions } from "../../../load/config/options.js";
import type { ValuesLayer, ValuesReport, ValuesResult } from "../../../report/terminal/values.js";
import { withHeadClusters } from "../head-clusters.js";
import { lineOf } from "../line-of.js";
import { renderForMasking } from "../masking.js";
import { isNamed } from "../object-names.js";
import { effectOf, referenceLayer, type UserValues, userValuesOf } from "./layers.js";
import { maskFor, NO_MASK } from "./masking.js";
import { withOneKey } from "./one-key.js";
import { explainValues } from "./origins.js";
import { overDefaults } from "./over-defaults.js";
import type { LayerId, TracedValues } from "./trace.js";
import { unknownRelease } from "./unknown-release.js";
import { unusedValues } from "./unused.js";

export interface ValuesOptions extends CheckOptions {
  /** A HelmRelease: `namespace/name`, or a name alone. */
  release: string;
  /** Only the values under this dotted key. */
  key?: string;
  showSecrets?: boolean;
}

type Built = ResolvedChart["built"];
type Winners = ReadonlySet<LayerId | undefined>;

const UNUSED_SUBCHART = "unused: the subchart is disabled, or all are overridden";

function defaultLayers({ release, defaults }: TracedValues, built: Built, winners: Winners): ValuesLayer[] {
  const kind = release.request?.valuesFiles.length ? "valuesFiles" : "chart defaults";
  if (!isChart(built)) {
    // A chart that Flux cannot use is a failure, which has a line of its own.
    const remark = `not shown: ${built instanceof ChartError ? "see the error below" : built.message}`;
    return [{ title: kind, location: null, state: "unavailable", remark }];
  }
  return chartsIn(defaults).flatMap(([names, { documents }]) =>
    [...groupBy(documents, ({ name }) => name)].map(([location, group]): ValuesLayer => {
      const title = names.length > 0 ? `defaults of the subchart ${names.join(".")}` : kind;
      const hasValues = group.some(({ values }) => Object.keys(values).length > 0);
      const hasWon = group.some((document) => winners.has(document));
      const { state, remark } = effectOf(hasValues, hasWon);
      const isUnused = names.length > 0 && state === "overridden";
      return { title, location, state, remark: isUnused ? UNUSED_SUBCHART : remark };
    }),
  );
}

function userLayers(release: Release, user: UserValues, winners: Winners): ValuesLayer[] {
  const { object, values } = release;
  const references = values().references.map((each) => referenceLayer(release, each, user, winners.has(each)));
  if (Object.keys(user.composed.layers.at(-1) ?? {}).length === 0) return references;
  const location = lineOf(spanOf({ object, path: ["spec", "values"], label: "" }));
  const title = "inline values, after patches and variables";
  return [...references, { title, location, ...effectOf(true, winners.has("inline")) }];
}

function targetPathNote({ declared, values }: Release): string[] {
  if (!values().references.some(({ targetPath }) => targetPath)) return [];
  const flux = declared.flux ? `Flux ${declared.flux.text}` : "the newest Flux, which is assumed,";
  return declared.behaviours.targetPathSharesInlineValues
    ? [`on ${flux} a targetPath beats inline values in some shapes only; each leaf names the winner`]
    : [`on ${flux} inline values beat every targetPath`];
}

function notesOn({ release, defaults }: TracedValues, built: Built): string[] {
  const { request, spec } = release;
  const imported = chartsIn(defaults).flatMap(([names, { isImported }]) => (isImported ? names.join(".") : []));
  const omitsOwn =
    isChart(built) &&
    request?.valuesFiles.length &&
    !built.defaults.some(({ path }) => isOwnValuesFile(path, request.chart));
  return [
    ...(omitsOwn ? ["valuesFiles replace the chart's own values.yaml, which is not among them"] : []),
    ...targetPathNote(release),
    ...(imported.length > 0 ? [`what import-values takes from ${listOf(imported)} is not shown`] : []),
    ...(valueAt(spec, "upgrade", "preserveValues") === true
      ? ["with upgrade.preserveValues, Helm also keeps the values of the installed release, which Git does not show"]
      : []),
  ];
}

function isOwnValuesFile(path: string, chart: string): boolean {
  return path === "values.yaml" || path === childPath(clampPath(chart), "values.yaml");
}

function failuresOf({ values }: Release, built: Built): string[] {
  const { failure } = values();
  return [
    ...(failure ? [`Helm does not run, because ${describeObject(failure.reference.ref)} ${failure.cause}`] : []),
    ...(built instanceof ChartError ? [`Flux cannot use the chart: ${built.message}`] : []),
  ];
}

async function resultFor(
  workspace: Workspace,
  release: Release,
  showSecrets: boolean,
): Promise<Omit<ValuesResult, "clusters">> {
  const user = userValuesOf(release, showSecrets);
  const chart = await resolveChart(workspace, release);
  const { built, ...traced } = overDefaults(release, chart.built, user.composed);
  const render = await renderForMasking(workspace, release);
  const { unused, notes } = await unusedValues(workspace, chart, render);
  const secrets = await Secrets.of(workspace, [release.declared], [render]);
  const mask = showSecrets ? NO_MASK : maskFor(release, render, secrets);
  const { winners, ...explained } = explainValues(traced, mask);
  const layers = [...defaultLayers(traced, built, winners), ...userLayers(release, user, winners)];
  return {
    namespace: release.object.namespace,
    name: release.object.name,
    layers: layers.map((layer) =>
      layer.remark && layer.state === "unavailable" ? { ...layer, remark: secrets.hide(layer.remark) } : layer,
    ),
    failures: failuresOf(release, built).map((failure) => secrets.hide(failure)),
    notes: [...notesOn(traced, built), ...notes],
    ...explained,
    unused,
  };
}

/** A release's final values, and where each comes from. Throws `PrefluxError` when it cannot do its job. */
export function values(options: ValuesOptions): Promise<ValuesReport> {
  return withHeadClusters(options, async (workspace, clusters) => {
    const all = clusters.flatMap((declared) => [...releasesOf(declared).values()]);
    const named = all.filter(({ object }) => isNamed(object, options.release));
    if (named.length === 0) throw unknownRelease(workspace, clusters, options.release);
    const whole = await Promise.all(
      named.map((release) => resultFor(workspace, release, options.showSecrets ?? false)),
    );
    const results = (options.key === undefined ? whole : withOneKey(whole, options.key)).map((result, index) => ({
      cluster: named[index]?.declared.clusterRoot.name ?? "",
      result,
    }));
    const groups = [...groupBy(results, ({ result }) => JSON.stringify(result)).values()];
    return {
      schemaVersion: 1,
      releases: groups.map((group) => ({ clusters: unique(group.map(({ cluster }) => cluster)), ...group[0].result })),
    };
  });
}
