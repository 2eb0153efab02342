import { type JsonObject, listAt, stringAt, stringsAt, valueAt } from "../../../lib/json.js";
import { compareMinors, minorOf } from "../../../lib/version.js";
import { describeObject } from "../../kube-object.js";
import { asMinor, communityChartVersions, fluxOfCommunityChart } from "../../tables/releases.js";
import type { ChartRelease } from "./chart-releases.js";
import { type ControllerTag, fluxOfImages, isFromOtherMinor } from "./controllers.js";
import type { FluxEvidence, Installation, Reading } from "./evidence.js";
import { impliedArguments } from "./flags.js";
import { exactVersion, isInRange } from "./ranges.js";

/** Where the chart's values configure each controller. */
const VALUE_KEYS: Readonly<Record<string, string>> = {
  "source-controller": "sourceController",
  "kustomize-controller": "kustomizeController",
  "helm-controller": "helmController",
  "notification-controller": "notificationController",
  "image-reflector-controller": "imageReflectionController",
  "image-automation-controller": "imageAutomationController",
  "source-watcher": "sourceWatcher",
};

function fluxOfChart(wanted: string): Reading {
  const charts = communityChartVersions();
  const exact = exactVersion(wanted);
  const listed = exact && fluxOfCommunityChart(exact);
  if (listed) return { version: listed };
  const matching = charts.filter((chart) => (exact ? compareMinors(chart, exact) === 0 : isInRange(chart, wanted)));
  const fluxes = matching.flatMap((chart) => fluxOfCommunityChart(chart) ?? []);
  const highest = fluxes.at(-1);
  const unknown = `preflux does not know which Flux version ${wanted} of the flux2 chart installs`;
  const newest = { version: null, assumption: `${unknown}, so it assumes the newest.` };
  if (!highest) return newest;
  if (fluxes.every((flux) => compareMinors(flux, highest) === 0)) return { version: asMinor(highest) };
  // A range that matches the newest known chart may also match later ones, which preflux does not know.
  if (matching.at(-1)?.text === charts.at(-1)?.text) return newest;
  return { version: asMinor(highest), assumption: `${unknown}, so it assumes ${minorOf(highest)}.` };
}

/** Tags in the values change the images alone. The CRDs follow the chart, unless it installs none. */
function withImageOverrides(chart: Reading, values: JsonObject): Reading {
  const images: ControllerTag[] = Object.entries(VALUE_KEYS).flatMap(([controller, key]) => {
    const tag = stringAt(values, key, "tag");
    return tag ? [{ controller, tag }] : [];
  });
  const { version } = chart;
  const tagged = fluxOfImages(images);
  if (tagged && (!version || values.installCRDs === false)) return { version: tagged };
  const stray = version && images.find((image) => isFromOtherMinor(image, version));
  if (!stray) return chart;
  const assumption = `${stray.controller} ${stray.tag} is not from Flux ${minorOf(version)}, whose CRDs the chart installs, but preflux still assumes ${minorOf(version)}.`;
  return { version, assumption };
}

export function fromCommunityChart(releases: readonly ChartRelease[], evidence: FluxEvidence): Installation[] {
  return releases
    .filter(({ chart }) => chart === "flux2")
    .map(({ release, wanted, isInGit, origin }) => {
      const values = evidence.valuesOf(release);
      // A copy in Git may have other defaults, and valuesFrom may hold what we cannot read.
      const knowsDefaults = !isInGit && listAt(release.body, "spec", "valuesFrom").length === 0;
      const isCreated = (controller: string): boolean =>
        (valueAt(values, VALUE_KEYS[controller] ?? "", "create") ??
          !(controller === "source-watcher" && knowsDefaults)) !== false;
      const components = Object.keys(VALUE_KEYS).filter(isCreated);
      const implied = {
        isMultitenant: valueAt(values, "multitenancy", "enabled") === true,
        hasSourceWatcher: valueAt(values, "sourceWatcher", "create") === true,
      };
      return {
        ...withImageOverrides(fluxOfChart(wanted ?? "*"), values),
        detectedFrom: `the flux2 chart of ${describeObject(release)}`,
        origin,
        components: values.installCRDs === false ? "unseen" : components,
        argumentsOf: (controller: string): string[] => [
          ...impliedArguments(controller, implied),
          ...stringsAt(values, VALUE_KEYS[controller] ?? "", "container", "additionalArgs"),
        ],
      };
    });
}
