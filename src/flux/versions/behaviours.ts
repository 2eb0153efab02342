import { boundedMemo, remember } from "../../lib/collections.js";
import { isAtLeast, type Version } from "../../lib/version.js";

type Span = readonly [since: string, until?: string];

/** When each behaviour holds: from the first version up to, but without, the second. */
const SPANS = {
  /** Any edit to a HelmRelease's spec runs Helm. */
  upgradesOnAnySpecEdit: [["0.0", "2.2"]],
  /** A new release name, namespace or chart name uninstalls the old release. Earlier, the old one is left behind. */
  uninstallsOnIdentityChange: [["2.2"]],
  shortensReleaseNames: [["2.2"]],
  upgradesOnPostRenderers: [["0.0", "2.2"], ["2.3"]],
  upgradesOnCommonMetadata: [["2.7"]],
  /** `forceAt`, `resetAt` and `flux reconcile --force` exist, and exhausted retries stall the release. */
  hasForceAndReset: [["2.2"]],
  /** An edit to a ConfigMap or Secret with the label `reconcile.fluxcd.io/watch` reaches its releases at once. */
  watchesLabelledValues: [["2.7"]],
  hasRetryStrategy: [["2.7"]],
  readsSingularValuesFile: [["0.0", "2.3"]],
  /** A Kustomization's `patchesStrategicMerge` and `patchesJson6902` are stored and used. */
  readsLegacyPatches: [["0.0", "2.0"]],
  /** A nested kustomization file that lists nothing fails the build, as it does from kustomize's library 0.14. */
  refusesEmptyKustomizationFile: [["2.2"]],
  readsSkipCrds: [["0.0", "2.2"]],
  /** An unset `upgrade.crds` means `Create` rather than `Skip`. */
  createsCrdsOnUpgrade: [["2.2"]],
  /** Under server-side apply the `Create` policy overwrites existing CRDs too. */
  createMayOverwriteCrds: [["2.8"]],
  optionalValuesForgiveMissingKey: [["2.2"]],
  /** A `targetPath` is written into the running result, where it can beat inline values. */
  targetPathSharesInlineValues: [["2.4"]],
  /** An OCIRepository's chart may have a tag that is no version, such as `latest`. */
  acceptsAnyChartTag: [["2.7"]],
  /** An OCIRepository's `semver` reads `_` in a tag as `+`, if its layer selector names Helm's chart layer. */
  readsBuildMetadataInTags: [["2.8.8"]],
  embedsHelm4: [["2.8"]],
  postRendersHooks: [["2.8.0", "2.8.6"], ["2.9"]],
  /** `kustomize.toolkit.fluxcd.io/decrypt: disabled` lets an encrypted Secret be applied as it is. */
  canOptOutOfDecryption: [["2.8"]],
  /** The default of the `StrictPostBuildSubstitutions` feature gate. */
  substitutesStrictly: [["2.9"]],
  /** Strict substitution covers every form without a default, not only a bare `${V}`. */
  strictCoversAllForms: [["2.9"]],
  /** A Kustomization's `images` entry is merged into the file's own rather than replacing it. */
  mergesImageOverrides: [["2.9.3"]],
} as const satisfies Record<string, readonly Span[]>;

export type Behaviours = { readonly [Name in keyof typeof SPANS]: boolean };

const known = boundedMemo<string | undefined, Behaviours>(100);

/** How a Flux version behaves. An unknown version behaves like the newest. */
export function behavioursOf(flux: Version | null): Behaviours {
  const holds = ([since, until]: Span): boolean =>
    flux ? isAtLeast(flux, since) && !(until && isAtLeast(flux, until)) : until === undefined;
  return remember(known, flux?.text, () => {
    const entries = Object.entries(SPANS).map(([name, spans]) => [name, spans.some(holds)]);
    return Object.fromEntries(entries) as Behaviours;
  });
}
