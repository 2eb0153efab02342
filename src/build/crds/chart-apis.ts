import { CrdDefinition } from "../../flux/api/serving/crd-definition.js";
import { remember, unique } from "../../lib/collections.js";
import type { Declared } from "../declared/model.js";
import { type Release, releaseOf } from "../helm/release.js";
import type { Render } from "../helm/rendering/render.js";
import { resolveChart } from "../helm/resolving/resolve-chart.js";
import { isChart } from "../helm/resolving/resolved-chart.js";
import { likelyReleases, MOST_CHARTS, mayDefineGroup } from "./likely-providers.js";
import { installedCrds } from "./policy.js";

/** Charts are resolved once for each `Release`, so those are kept. */
const providers = new WeakMap<Declared, Map<string, Release>>();

/**
 * The APIs of these groups that charts bring, for the `.Capabilities` of `asker`. `renderAlone` renders a release with
 * only the APIs from Git, so that two charts never wait for each other.
 */
export async function apisFromCharts(
  asker: Release,
  groups: readonly string[],
  renderAlone: (release: Release) => Promise<Render | undefined>,
): Promise<string[]> {
  const { declared, destination } = asker;
  const known = remember(providers, declared, () => new Map<string, Release>());
  const apisOf = async (group: string, key: string): Promise<string[]> => {
    const object = declared.index.get(key);
    const release = object && remember(known, key, () => releaseOf(declared, object));
    if (release?.destination !== destination) return [];
    const { built } = await resolveChart(declared.request.workspace, release);
    const render = isChart(built) && mayDefineGroup(built.files, group) ? await renderAlone(release) : undefined;
    return (
      (render ? installedCrds(render) : [])
        // Helm installs crds/ before it renders, and a chart's own templates only afterwards.
        .filter(({ role }) => role === "crd" || key !== asker.object.key)
        .map((crd) => CrdDefinition.of(crd))
        .filter((crd) => crd.group === group)
        .flatMap(({ served, kind }) => served.flatMap((name) => [`${group}/${name}`, `${group}/${name}/${kind}`]))
    );
  };
  const found = groups.flatMap((group) =>
    likelyReleases(declared, group)
      .slice(0, MOST_CHARTS)
      .map((key) => apisOf(group, key)),
  );
  return unique((await Promise.all(found)).flat());
}
