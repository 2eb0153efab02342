import type { Config } from "./prefluxrc.js";

/** A repository's config on top of its fleet's. `exclude` is not inherited, since its paths are the fleet's. */
export function withInherited(own: Config, fleet: Config | undefined): Config {
  if (!fleet) return own;
  const clusters = Object.keys({ ...fleet.clusters, ...own.clusters }).map((name) => {
    const [theirs, ours] = [fleet.clusters?.[name], own.clusters?.[name]];
    const merged = {
      ...theirs,
      ...ours,
      apiVersions: [...(theirs?.apiVersions ?? []), ...(ours?.apiVersions ?? [])],
      variables: { ...theirs?.variables, ...ours?.variables },
      rules: { ...theirs?.rules, ...ours?.rules },
    };
    return [name, merged];
  });
  return {
    clusters: Object.fromEntries(clusters),
    fluxCliVersion: own.fluxCliVersion ?? fleet.fluxCliVersion,
    external: [...(own.external ?? []), ...(fleet.external ?? [])],
    rules: { ...fleet.rules, ...own.rules },
    exclude: own.exclude,
    // The first entry that matches a source is used, so the repository's own come first.
    sources: { ...own.sources, ...fleet.sources, ...own.sources },
  };
}
