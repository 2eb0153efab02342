import { boundedMemo, remember } from "../../lib/collections.js";
import { isAtLeast, type Version } from "../../lib/version.js";

type VersionRange = readonly [since: string, until?: string];

/** Each behaviour holds from the first Flux version until just before the second, and names its upstream source. */
const RANGES = {
  /** Any edit to a HelmRelease's spec causes an upgrade. */
  upgradesOnAnySpecEdit: [["0.0", "2.2"]], // helm-controller v0.36.0, internal/controller/helmrelease_controller.go
  /** A new release name, namespace or chart name uninstalls the old release, rather than leaving it behind. */
  uninstallsOnIdentityChange: [["2.2"]], // helm-controller v0.37.0, internal/action/verify.go
  shortensReleaseNames: [["2.2"]], // helm-controller v0.37.0, internal/release/name.go
  // helm-controller v1.0.1, internal/reconcile/state.go; before Flux 2.2, as for any spec edit
  upgradesOnPostRenderers: [["0.0", "2.2"], ["2.3"]],
  upgradesOnCommonMetadata: [["2.7"]], // helm-controller v1.4.0, internal/reconcile/state.go
  /** `forceAt`, `resetAt` and `flux reconcile --force` exist, and exhausted retries stall the release. */
  hasForceAndReset: [["2.2"]], // helm-controller v0.37.0, api/v2beta2/annotations.go and internal/action/reset.go
  /** An edit to a ConfigMap or Secret with the label `reconcile.fluxcd.io/watch` reaches its releases at once. */
  watchesLabelledValues: [["2.7"]], // helm-controller v1.4.0, internal/controller/helmrelease_manager.go
  hasRetryStrategy: [["2.7"]], // helm-controller v1.4.0, api/v2/helmrelease_types.go
  // helm-controller v0.37.0, internal/reconcile/helmchart_template.go; gone in v1.0.1
  readsSingularValuesFile: [["0.0", "2.3"]],
  /** A Kustomization's `patchesStrategicMerge` and `patchesJson6902` are stored and used. */
  // kustomize-controller v1.0.0 has them in api/v1beta2/kustomization_types.go, but not in api/v1
  readsLegacyPatches: [["0.0", "2.0"]],
  /** A nested kustomization file that lists nothing fails the build, as it does from kustomize/api v0.14. */
  // kustomize-controller v1.2.0, go.mod: kustomize/api goes from v0.13.4 to v0.16.0
  refusesEmptyKustomizationFile: [["2.2"]],
  /** In a patch of several documents, kustomize panics on the one that follows a `$patch: delete`. */
  // kustomize-controller v1.2.0 to v1.6.1, go.mod; kustomize/api v0.20.0 has the fix
  panicsAfterDeletingPatch: [["2.2", "2.7"]],
  /** Helm takes over an existing object that lacks its ownership label and annotations. */
  helmTakesOwnership: [["2.4"]], // helm-controller v1.1.0, internal/action/upgrade.go
  readsSkipCrds: [["0.0", "2.2"]], // helm-controller v0.36.0, internal/runner/runner.go; gone in v0.37.0
  /** An unset `upgrade.crds` means `Create`, not `Skip`. */
  createsCrdsOnUpgrade: [["2.2"]], // helm-controller v0.37.0, internal/action/crds.go
  /** Under server-side apply, the `Create` policy also overwrites existing CRDs. */
  createMayOverwriteCrds: [["2.8"]], // helm-controller v1.5.0, internal/action/crds.go
  optionalValuesForgiveMissingKey: [["2.2"]], // helm-controller v0.37.0, internal/chartutil/values.go
  /** A `targetPath` is written after the inline values are merged in, so it can override them. */
  targetPathSharesInlineValues: [["2.4"]], // helm-controller v1.1.0, internal/chartutil/values.go
  /** An OCIRepository's chart may have a tag that is not a version, such as `latest`. */
  acceptsAnyChartTag: [["2.7"]], // helm-controller v1.4.0, internal/controller/helmrelease_controller.go
  /** An OCIRepository's `semver` reads `_` in a tag as `+`, if its layer selector names Helm's chart layer. */
  readsBuildMetadataInTags: [["2.8.8"]], // source-controller v1.8.5, internal/controller/ocirepository_controller.go
  /** The commit template of an ImageUpdateAutomation can use `.Updated`. */
  commitTemplateHasUpdated: [["0.0", "2.7"]], // image-automation-controller v0.41.2, internal/source/source.go; gone in v1.0.1
  embedsHelm4: [["2.8"]], // helm-controller v1.5.0, go.mod
  // Off in helm-controller v1.5.4, internal/action/install.go; on again in v1.6.1, internal/action/post_render.go
  postRendersHooks: [["2.8.0", "2.8.6"], ["2.9"]],
  /** `kustomize.toolkit.fluxcd.io/decrypt: disabled` lets an encrypted Secret be applied as it is. */
  canOptOutOfDecryption: [["2.8"]], // kustomize-controller v1.8.0, internal/decryptor/decryptor.go
  /** The `StrictPostBuildSubstitutions` feature gate is on by default. */
  substitutesStrictly: [["2.9"]], // kustomize-controller v1.9.1, internal/features/features.go
  /** Strict substitution covers every form without a default, not only a bare `${V}`. */
  strictCoversAllForms: [["2.9"]], // fluxcd/pkg envsubst/v1.6.0, envsubst/template.go
  /** A Kustomization's `images` entry is merged into the file's own rather than replacing it. */
  // fluxcd/pkg commit aee2dab2, kustomize/kustomize_generator.go; in kustomize-controller v1.9.4
  mergesImageOverrides: [["2.9.3"]],
} as const satisfies Record<string, readonly VersionRange[]>;

export type Behaviours = { readonly [Name in keyof typeof RANGES]: boolean };

const known = boundedMemo<string | undefined, Behaviours>(100);

/** How a Flux version behaves. An unknown version behaves like the newest. */
export function behavioursOf(flux: Version | null): Behaviours {
  const holds = ([since, until]: VersionRange): boolean =>
    flux ? isAtLeast(flux, since) && !(until && isAtLeast(flux, until)) : until === undefined;
  return remember(known, flux?.text, () => {
    const entries = Object.entries(RANGES).map(([name, ranges]) => [name, ranges.some(holds)]);
    return Object.fromEntries(entries) as Behaviours;
  });
}
