import * as test from "./affected-resources.js";
import {
  type AffectedResources,
  kustomizationsWhere,
  leavesUnset,
  objectsWhere,
  releasesWhere,
  sets,
} from "./affected-resources.js";

/** Something that Flux does differently from one version on. Removed APIs are not listed here: the rules find those. */
export interface BreakingChange {
  readonly change: string;
  readonly advice?: string;
  /** The version that reverts the change. */
  readonly until?: string;
  readonly affects: AffectedResources;
}

const everyRelease = releasesWhere();

// source-controller v1.9.1, config/manager/deployment.yaml: its storage is an emptyDir.
export const ON_RESTART: BreakingChange = {
  change:
    "source-controller restarts and rebuilds charts kept in Git, so edits that it ignored ship with the next upgrade",
  advice: "preflux audit lists such edits to the charts of this repository",
  affects: releasesWhere(test.mayHaveStaleChart),
};

/** By the Flux version that brings them. Each names the upstream file that it follows. */
export const BREAKING_CHANGES: Readonly<Record<string, readonly BreakingChange[]>> = {
  "2.2": [
    {
      // helm-controller v0.37.0, internal/action/verify.go
      change: "an edit to a HelmRelease runs Helm only if it changes the chart version or the values",
      advice: "to run Helm without such an edit, use flux reconcile helmrelease --force",
      affects: everyRelease,
    },
    {
      // helm-controller v0.37.0, internal/action/verify.go
      change: "a new release name, target namespace, storage namespace or chart name uninstalls the old release",
      affects: everyRelease,
    },
    {
      // helm-controller v0.37.0 and v1.0.0, internal/reconcile/state.go
      change: "an edit to postRenderers is ignored until something else upgrades the release",
      advice: "go on to 2.3, which deploys such edits again",
      until: "2.3",
      affects: releasesWhere(test.hasPostRenderers),
    },
    {
      // helm-controller v0.37.0, internal/action/crds.go
      change: "an upgrade creates the CRDs that are new in the chart's crds/",
      advice: "set upgrade.crds: Skip to keep them out",
      affects: releasesWhere(test.hasCrds, leavesUnset("upgrade", "crds")),
    },
    {
      // helm-controller v0.37.0, internal/action/install.go
      change: "install.skipCRDs is no longer read",
      advice: "write install.crds: Skip",
      affects: releasesWhere(sets("install", "skipCRDs")),
    },
    {
      // helm-controller v0.37.0, api/v2beta2/helmrelease_types.go
      change: "Helm keeps 5 revisions of a release, not 10",
      advice: "set maxHistory to keep more",
      affects: releasesWhere(leavesUnset("maxHistory")),
    },
    {
      // helm-controller v0.37.0, internal/features/features.go
      change: "the DetectDrift feature gate is replaced by a field of each HelmRelease",
      advice: "set spec.driftDetection",
      affects: releasesWhere(test.usesDetectDriftGate, leavesUnset("driftDetection")),
    },
    {
      // helm-controller v0.37.0, internal/chartutil/values.go
      change: "an optional valuesFrom entry that lacks its key is skipped, where it used to stop the release",
      affects: releasesWhere(test.lacksOptionalValuesKey),
    },
  ],
  "2.4": [
    {
      // helm-controller v1.1.0, internal/chartutil/values.go
      change: "a valuesFrom targetPath can beat an inline value, so the release may upgrade with no commit",
      advice: "set the value in one place only; preflux values shows which one wins",
      affects: releasesWhere(test.targetPathOverlapsInlineValue),
    },
    {
      // helm-controller v1.1.0, internal/action/upgrade.go and internal/controller/helmrelease_controller.go
      change:
        "Helm takes over objects that already exist, and a failing uninstall blocks the deletion of its HelmRelease",
      advice: "from 2.5, disableTakeOwnership under install and upgrade turns off the takeover",
      affects: everyRelease,
    },
  ],
  "2.5": [
    {
      // helm-controller v1.2.0, internal/action/crds.go
      change: "the CRDs of a disabled subchart are no longer applied",
      affects: releasesWhere(test.hasOptionalSubchartCrds),
    },
  ],
  "2.6": [
    {
      // source-controller v1.6.0, internal/controller/ocirepository_controller.go
      change: "a provider that does not fit the registry's URL is an error",
      advice: "correct the provider, or remove it",
      affects: objectsWhere("OCIRepository", test.providerMismatchesUrl),
    },
  ],
  "2.7": [
    {
      // image-automation-controller v1.0.0, internal/source/source.go
      change: "commit templates that use .Updated or .Changed.ImageResult fail",
      advice: "rewrite them with .Changed",
      affects: objectsWhere("ImageUpdateAutomation", test.hasOutdatedCommitTemplate),
    },
    {
      // image-reflector-controller v0.35.2 and v1.0.0, main.go
      change: "the autologin flags of image-reflector-controller are gone",
      advice: "remove the flags, and set spec.provider",
      affects: objectsWhere("ImageRepository", test.reliesOnAutoLogin),
    },
  ],
  "2.8": [
    {
      // helm-controller v1.5.0, internal/action/wait.go
      change: "Helm 4 checks readiness with kstatus, so an upgrade that used to pass may time out",
      advice: "waitStrategy.name: legacy, or the UseHelm3Defaults feature gate, keeps the old behaviour",
      affects: releasesWhere(test.usesHelm4Defaults, leavesUnset("waitStrategy"), test.waitsOnUpgrade),
    },
    {
      // helm-controller v1.5.0, internal/action/install.go; v1.5.4, internal/action/upgrade.go
      change: "a newly installed release uses server-side apply, under which upgrade.force does nothing",
      affects: releasesWhere(test.usesHelm4Defaults, sets("upgrade", "force")),
    },
    {
      // helm-controller v1.5.0, internal/action/crds.go
      change: "the upgrades of a newly installed release overwrite existing CRDs with those in crds/",
      advice: "set upgrade.crds: Skip if something else manages them",
      affects: releasesWhere(test.usesHelm4Defaults, test.hasCrds, test.createsCrdsOnUpgrade),
    },
    {
      // helm-controller v1.5.0, internal/controller/helmrelease_controller.go
      change: "rollback.recreate has no effect",
      affects: releasesWhere(sets("rollback", "recreate")),
    },
    {
      // helm-controller v1.5.3, CHANGELOG.md
      change: "some charts with --- inside their content break",
      advice: "go to 2.8.3 or later",
      until: "2.8.3",
      affects: everyRelease,
    },
    {
      // helm-controller v1.5.0 and v1.5.4, internal/action/install.go
      change: "post-renderers patch the chart's hooks too",
      advice: "go to 2.8.6 or later, which leaves hooks alone again",
      until: "2.8.6",
      affects: releasesWhere(test.hasPostRenderersAndHooks),
    },
  ],
  "2.8.8": [
    {
      // helm-controller v1.5.5, go.mod, which brings Helm v4.2.0, pkg/chart/common/util/coalesce.go
      change: "a null in the chart's defaults or valuesFiles is dropped, and no longer removes a subchart's default",
      advice: "move each null that has to remove a default into spec.values",
      affects: releasesWhere(test.dependsOnDefaultNulls),
    },
  ],
  "2.9": [
    {
      // helm-controller v1.6.0, internal/action/post_render.go
      change: "post-renderers patch the chart's hooks too",
      advice: "postRenderStrategy: nohooks keeps the old behaviour",
      affects: releasesWhere(test.hasPostRenderersAndHooks, test.usesHelm4Defaults, leavesUnset("postRenderStrategy")),
    },
    {
      // helm-controller v1.6.3, CHANGELOG.md
      change: "blank lines can vanish from what a chart renders",
      advice: "go to 2.9.3 or later",
      until: "2.9.3",
      affects: everyRelease,
    },
    {
      // kustomize-controller v1.9.0, internal/features/features.go
      change: "a variable that is not set fails the build, and Git does not show whether all of these are set",
      advice: "check the substituteFrom objects in the cluster, or give each variable a default",
      affects: kustomizationsWhere(test.mayLackVariables),
    },
  ],
  "2.9.3": [
    {
      // kustomize-controller v1.9.4, CHANGELOG.md
      change:
        "a Kustomization's images entry is merged into that of its kustomization file, so the image changes with no commit",
      advice: "give both the name and the tag in the Kustomization",
      affects: kustomizationsWhere(test.overridesImageInPart),
    },
  ],
};
