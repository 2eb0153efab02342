import { stringAt, valueAt } from "../../lib/json.js";
import {
  type AffectedResources,
  dependsOnDefaultNulls,
  hasCrds,
  hasOptionalSubchartCrds,
  hasOutdatedCommitTemplate,
  hasPostRenderers,
  kustomizationsWhere,
  mayLackVariables,
  objectsWhere,
  overridesImageInPart,
  postRendererMeetsHooks,
  providerMisfitsUrl,
  releasesWhere,
  reliesOnAutoLogin,
  sets,
  targetPathMeetsInlineValue,
  usesHelm4Defaults,
} from "./affected-resources.js";

/** Something that Flux does differently from one version on. What an API server refuses is no hazard but a blocker. */
export interface BreakingChange {
  readonly change: string;
  readonly advice?: string;
  /** The version that takes the change back. */
  readonly until?: string;
  readonly exposed: AffectedResources;
}

const everyRelease = releasesWhere(() => true);

/** By the version that brings them. */
export const BREAKING_CHANGES: Readonly<Record<string, readonly BreakingChange[]>> = {
  "2.2": [
    {
      change: "an edit to a HelmRelease runs Helm only if it changes the chart version or the values",
      advice: "use flux reconcile helmrelease --force where an edit of the spec used to serve",
      exposed: everyRelease,
    },
    {
      change: "a new release name, target namespace, storage namespace or chart name uninstalls the old release",
      exposed: everyRelease,
    },
    {
      change: "an edit to postRenderers is ignored until something else upgrades the release",
      advice: "go on to 2.3, which deploys such edits again",
      until: "2.3",
      exposed: releasesWhere(hasPostRenderers),
    },
    {
      change: "an upgrade creates the CRDs that are new in the chart's crds/",
      advice: "set upgrade.crds: Skip to keep them out",
      exposed: releasesWhere((release, chart) => hasCrds(release, chart) && !valueAt(release.spec, "upgrade", "crds")),
    },
    {
      change: "install.skipCRDs is no longer read",
      advice: "write install.crds: Skip",
      exposed: releasesWhere(sets("install", "skipCRDs")),
    },
    {
      change: "Helm keeps 5 revisions of a release, not 10",
      advice: "set maxHistory to keep more",
      exposed: releasesWhere(({ spec }) => spec.maxHistory === undefined),
    },
    {
      change: "the DetectDrift feature gate gives way to a field of each release",
      advice: "set spec.driftDetection",
      exposed: releasesWhere(
        ({ declared, spec }) =>
          declared.install.featureGate("helm-controller", "DetectDrift") === true && !spec.driftDetection,
      ),
    },
    {
      change: "an optional valuesFrom entry that lacks its key is skipped, where it used to stop the release",
      exposed: releasesWhere(({ values }) =>
        values().references.some(({ state, isOptional }) => isOptional && state === "key-missing"),
      ),
    },
  ],
  "2.4": [
    {
      change: "a valuesFrom targetPath can beat an inline value, so the release may upgrade with no commit",
      advice: "set the value in one place only; preflux values shows the winner",
      exposed: releasesWhere(targetPathMeetsInlineValue),
    },
    {
      change:
        "Helm takes over objects that already exist, and a failing uninstall blocks the deletion of its HelmRelease",
      advice: "from 2.5, disableTakeOwnership under install and upgrade turns the first off",
      exposed: everyRelease,
    },
  ],
  "2.5": [
    {
      change: "the CRDs of a disabled subchart are no longer applied",
      exposed: releasesWhere(hasOptionalSubchartCrds),
    },
  ],
  "2.6": [
    {
      change: "a provider that does not fit the registry's URL is an error",
      advice: "correct the provider, or remove it",
      exposed: objectsWhere("OCIRepository", providerMisfitsUrl),
    },
  ],
  "2.7": [
    {
      change: "commit templates that use .Updated or .Changed.ImageResult fail",
      advice: "rewrite them with .Changed",
      exposed: objectsWhere("ImageUpdateAutomation", hasOutdatedCommitTemplate),
    },
    {
      change: "the autologin flags of image-reflector-controller are gone",
      advice: "remove the flags, and set spec.provider",
      exposed: objectsWhere("ImageRepository", reliesOnAutoLogin),
    },
  ],
  "2.8": [
    {
      change: "Helm 4 judges readiness by kstatus, so an upgrade that used to pass may time out",
      advice: "waitStrategy.name: legacy, or the UseHelm3Defaults feature gate, keeps the old way",
      exposed: releasesWhere(
        (release) =>
          usesHelm4Defaults(release) &&
          !release.spec.waitStrategy &&
          valueAt(release.spec, "upgrade", "disableWait") !== true,
      ),
    },
    {
      change: "a release that is installed afresh uses server-side apply, under which upgrade.force does nothing",
      exposed: releasesWhere(
        (release, chart) => usesHelm4Defaults(release) && sets("upgrade", "force")(release, chart),
      ),
    },
    {
      change: "once a release is installed afresh, its upgrades overwrite existing CRDs with those in crds/",
      advice: "set upgrade.crds: Skip if something else manages them",
      exposed: releasesWhere(
        (release, chart) =>
          usesHelm4Defaults(release) &&
          hasCrds(release, chart) &&
          (stringAt(release.spec, "upgrade", "crds") ?? "Create") === "Create",
      ),
    },
    { change: "rollback.recreate has no effect", exposed: releasesWhere(sets("rollback", "recreate")) },
    {
      change: "some charts with --- inside their content break",
      advice: "go to 2.8.3 or later",
      until: "2.8.3",
      exposed: everyRelease,
    },
    {
      change: "post-renderers patch the chart's hooks too",
      advice: "go to 2.8.6 or later, which leaves hooks alone again",
      until: "2.8.6",
      exposed: releasesWhere(postRendererMeetsHooks),
    },
  ],
  "2.8.8": [
    {
      change: "a null in the chart's defaults or valuesFiles is dropped, and no longer removes a subchart's default",
      advice: "move a null that must count into spec.values",
      exposed: releasesWhere(dependsOnDefaultNulls),
    },
  ],
  "2.9": [
    {
      change: "post-renderers patch the chart's hooks too",
      advice: "postRenderStrategy: nohooks keeps the old way",
      exposed: releasesWhere(
        (release, chart) =>
          postRendererMeetsHooks(release, chart) && usesHelm4Defaults(release) && !release.spec.postRenderStrategy,
      ),
    },
    {
      change: "blank lines can vanish from what a chart renders",
      advice: "go to 2.9.3 or later",
      until: "2.9.3",
      exposed: everyRelease,
    },
    {
      change: "a variable that is not set fails the build, and Git does not show whether all of these are set",
      advice: "check the substituteFrom objects in the cluster, or give each variable a default",
      exposed: kustomizationsWhere(mayLackVariables),
    },
  ],
  "2.9.3": [
    {
      change:
        "a Kustomization's images entry is merged into that of its kustomization file, so the image changes with no commit",
      advice: "give both the name and the tag in the Kustomization",
      exposed: kustomizationsWhere(overridesImageInPart),
    },
  ],
};
