import { isMadeElsewhere } from "../../build/declared/made-elsewhere.js";
import { isHidden, type ValuesReference } from "../../build/declared/release-values.js";
import { ChartUnavailable } from "../../build/helm/charts/chart.js";
import type { Release } from "../../build/helm/release.js";
import { isChart, type ResolvedChart } from "../../build/helm/resolving/resolved-chart.js";
import {
  differingPaths,
  type FieldPath,
  type Json,
  type JsonObject,
  objectAt,
  sameJson,
  stringAt,
  valueAt,
} from "../../lib/json.js";
import { withBuildMetadata } from "../../lib/semver.js";
import { because, type Unknown, type UnknownCode, unknown } from "../../lib/unknown.js";
import type { Settings } from "../../load/config/settings.js";

/** A release on one side, with what is known of its chart. */
export interface ReleaseState {
  readonly release: Release;
  readonly chart: ResolvedChart;
}

/** What the two controllers do with a healthy release. Neither looks at a chart's files or at what it renders. */
export interface Decision {
  readonly action: "reinstall" | "install" | "upgrade" | "unknown" | "none";
  readonly reason: string;
  readonly code?: UnknownCode;
  /** source-controller builds the chart anew. */
  readonly rebuilds: boolean;
  /** The only trigger is a new commit under `Revision`. */
  readonly isRevisionOnly?: boolean;
  /** Nothing but `forceAt` is sure to ask for an upgrade, and helm-controller may drop that request. */
  readonly isForceAtRisk?: boolean;
  /** For a new identity: the field of the spec that brings it, or `chart` for the chart's name. */
  readonly identityField?: string;
}

type Change =
  | { readonly is: "same" }
  | {
      readonly is: "different" | "unknown";
      readonly reason: string;
      readonly code?: UnknownCode;
      readonly isRevisionOnly?: boolean;
      readonly isForceAtRisk?: boolean;
    };

export const EVERY_COMMIT = "reconcileStrategy: Revision upgrades on every commit";

const SAME: Change = { is: "same" };
const different = (reason: string): Change => ({ is: "different", reason });
const undecided = (why: Unknown): Change => ({ is: "unknown", ...why });

export function annotationOf({ object }: Release, name: string): string | undefined {
  return stringAt(object.body, "metadata", "annotations", `reconcile.fluxcd.io/${name}`);
}

/** `forceAt` and `resetAt` count only when they equal `requestedAt`, and both are new. */
export function isRequested(name: string, base: Release, head: Release): boolean {
  const token = annotationOf(head, name);
  return (
    token !== undefined &&
    token === annotationOf(head, "requestedAt") &&
    token !== annotationOf(base, name) &&
    token !== annotationOf(base, "requestedAt")
  );
}

/**
 * The object whose new spec source-controller has to take in before helm-controller goes on, if there is one. The pass
 * that waits for it uses up `requestedAt` without acting on `forceAt`.
 */
export function awaitedSource(base: Release, head: Release): "HelmChart" | "OCIRepository" | undefined {
  const { request } = head;
  if (request?.isBuilt) return request.generationHash === base.request?.generationHash ? undefined : "HelmChart";
  if (request?.sourceRef.kind !== "OCIRepository") return undefined;
  const [old, now] = [base, head].map(({ declared }) => {
    const source = declared.index.find(request.sourceRef);
    return source && declared.api.defaulted(source).spec;
  });
  return sameJson(old, now) ? undefined : "OCIRepository";
}

/** Whether the version string that helm-controller compares moves: the chart's own, and Flux's suffix. */
function effectiveVersionChange(base: ReleaseState, head: ReleaseState): Change {
  const [old, now] = [base.chart, head.chart];
  const [hadFiles, hasFiles] = [base, head].map(({ release }) => Boolean(release.request?.valuesFiles.length));
  const isSuffixed = hasFiles || now.revision !== false;
  const bare = (version: string): string => (isSuffixed ? (withBuildMetadata(version, "") ?? version) : version);
  const areVersionsKnown = old.version !== undefined && now.version !== undefined;
  if (old.version !== undefined && now.version !== undefined && bare(old.version) !== bare(now.version)) {
    const isRespelt = old.version.replace(/^v/, "") === now.version.replace(/^v/, "");
    // A Helm repository answers either spelling with the chart that it has.
    if (isRespelt && !now.source && !hasFiles && !(isChart(old.built) && isChart(now.built)))
      return undecided(
        unknown(
          whyUnread(now, old).code,
          `${old.version} and ${now.version} may be the same chart, which could not be read`,
        ),
      );
    return different(`the chart moves from version ${old.version} to ${now.version}`);
  }
  if (hadFiles !== hasFiles)
    return different(
      `valuesFiles are ${hasFiles ? "added" : "removed"}, which changes the version that Flux gives the chart`,
    );
  if (hasFiles && base.release.request?.generationHash !== head.release.request?.generationHash) {
    return different("the HelmChart's spec changes, which with valuesFiles gives the chart a new version");
  }
  if ((old.revision === false) !== (now.revision === false))
    return different("Flux starts or stops putting the source's revision into the chart's version");
  if (old.revision && now.revision) {
    if (old.revision === now.revision) return SAME;
    const isCommit = head.release.request?.isBuilt && now.source?.relation === "delivers";
    return isCommit
      ? { is: "different", reason: EVERY_COMMIT, isRevisionOnly: true }
      : different("the chart's source moves to another revision");
  }
  if (old.selector === now.selector || (areVersionsKnown && now.revision === false)) return SAME;
  return undecided(because("whether the chart changes cannot be told", whyUnread(now, old)));
}

function whyUnread(...charts: ResolvedChart[]): Unknown {
  const error = charts.map(({ built }) => built).find((built) => built instanceof Error);
  if (error instanceof ChartUnavailable) return error.unknown;
  return unknown(error ? "build-failed" : "unsupported", error?.message ?? "it could not be read");
}

/** The placeholders and ciphertexts in a value. */
function unseenIn(value: Json | undefined): string {
  return String(JSON.stringify(value)?.match(/\$\{\w+|ENC\[AES256_GCM,data:[^,]*/g) ?? "");
}

/**
 * Moves whenever the layers that preflux cannot read may have. One that enters or leaves Git is taken at its word,
 * unless something else is known to make it on the side that lacks it.
 */
function hiddenLayersHash(release: Release, other: Release, settings: Settings): string {
  const isInGitThere = ({ ref }: ValuesReference): boolean =>
    other.values().references.some((each) => each.object && sameJson({ ...each.ref }, { ...ref }));
  const isAbsent = (each: ValuesReference): boolean =>
    !each.object && isInGitThere(each) && !isMadeElsewhere(release.declared.index, each.ref, settings);
  const hidden = release.values().references.filter((each) => isHidden(each) && !isAbsent(each));
  // Ciphertext that stays the same may move to a Secret of another name.
  return JSON.stringify(
    hidden.map(({ ref, key, targetPath, data }) => [data?.hash ?? [ref.kind, ref.name, key], targetPath]),
  );
}

function valuesChange(before: Release, after: Release, settings: Settings): Change {
  const [base, head] = [before.values(), after.values()];
  const [old, now] = [base.composed.values, head.composed.values];
  const unknowns = [...head.unknowns, ...base.unknowns];
  const hidesAlike = hiddenLayersHash(before, after, settings) === hiddenLayersHash(after, before, settings);
  const isCertain = (path: FieldPath): boolean => {
    const [a, b] = [valueAt(old, ...path), valueAt(now, ...path)];
    // A key that comes or goes may be moving into or out of a layer that preflux cannot read.
    if (a === undefined || b === undefined) return hidesAlike;
    // A text with an unseen part may equal whatever it replaces.
    return unknowns.length === 0 || unseenIn(a) === unseenIn(b);
  };
  const paths = differingPaths(old, now);
  if (paths.some(isCertain)) return different("its values change");
  const isSame = paths.length === 0 && hidesAlike && base.variablesHash === head.variablesHash;
  return isSame
    ? SAME
    : undecided(
        because(
          "whether its values change cannot be told",
          unknowns[0] ?? unknown("not-in-git", "some are not in Git"),
        ),
      );
}

/** The spec with its defaults, since spelling one out is no edit. */
function defaultedSpec({ declared, object, spec }: Release): JsonObject {
  return objectAt(declared.api.defaulted({ ...object, body: { spec } }), "spec") ?? {};
}

/** Suspending a release edits its spec too, but gives it nothing to wait for. */
function isSpecEdited(base: Release, head: Release): boolean {
  const suspension: JsonObject = head.spec.suspend === true ? { suspend: true } : {};
  return !sameJson({ ...defaultedSpec(base), ...suspension }, defaultedSpec(head));
}

function specChange(base: Release, head: Release): Change {
  const { behaviours } = head.declared;
  const differs = (field: string): boolean => {
    const [old, now] = [base, head].map(({ spec }) =>
      Object.keys(spec[field] ?? {}).length > 0 ? spec[field] : undefined,
    );
    return !sameJson(old, now);
  };
  if (behaviours.upgradesOnPostRenderers && differs("postRenderers")) return different("its postRenderers change");
  if (behaviours.upgradesOnCommonMetadata && differs("commonMetadata")) return different("its commonMetadata changes");
  if (behaviours.upgradesOnAnySpecEdit && isSpecEdited(base, head))
    return different("before Flux 2.2 any edit to the spec runs Helm");
  if (!behaviours.hasForceAndReset || !isRequested("forceAt", base, head)) return SAME;
  const awaited = awaitedSource(base, head);
  return awaited
    ? {
        is: "unknown",
        code: "race",
        reason: `forceAt requests an upgrade, which may be lost because the ${awaited} changes too`,
        isForceAtRisk: true,
      }
    : different("forceAt requests it");
}

/** The field that gives a release another identity, and how. */
function identityEdit(base: Release, head: Release): { field: string; reason: string } | undefined {
  const [old, now] = [base.identity, head.identity];
  if (old.name !== now.name) {
    const field = head.spec.releaseName === base.spec.releaseName ? "targetNamespace" : "releaseName";
    return { field, reason: `its release name changes from ${old.name} to ${now.name}` };
  }
  if (old.storageNamespace !== now.storageNamespace) {
    return {
      field: "storageNamespace",
      reason: `its storage namespace changes from ${old.storageNamespace} to ${now.storageNamespace}`,
    };
  }
  const isMoved = old.namespace !== now.namespace && head.declared.behaviours.uninstallsOnIdentityChange;
  return isMoved
    ? { field: "targetNamespace", reason: `its namespace changes from ${old.namespace} to ${now.namespace}` }
    : undefined;
}

function identityChange(base: ReleaseState, head: ReleaseState): Omit<Decision, "rebuilds"> | undefined {
  const { spec, declared, destination } = head.release;
  const uninstalls = declared.behaviours.uninstallsOnIdentityChange;
  if (base.release.destination !== destination) {
    const reason = "its kubeConfig leads to another cluster, and the old release stays where it is";
    return { action: "install", reason, identityField: "kubeConfig" };
  }
  const edit = identityEdit(base.release, head.release);
  if (edit && uninstalls) return { action: "reinstall", reason: edit.reason, identityField: edit.field };
  if (edit)
    return { action: "install", reason: `${edit.reason}, and the old release stays`, identityField: edit.field };

  const [oldName, name] = [base.chart.name, head.chart.name];
  if (oldName === undefined || name === undefined || oldName === name) return undefined;
  const reason = `its chart's name changes from ${oldName} to ${name}`;
  if (!uninstalls || stringAt(spec, "upgrade", "chartNameChangeStrategy") === "InPlaceUpdate")
    return { action: "upgrade", reason };
  if (base.chart.isNameCertain && head.chart.isNameCertain)
    return { action: "reinstall", reason, identityField: "chart" };
  // The same URL holds the same chart, even if only one side could be read.
  if (base.chart.url !== undefined && base.chart.url === head.chart.url) return undefined;
  return {
    action: "unknown",
    code: whyUnread(head.chart, base.chart).code,
    reason: `its chart moves from ${oldName} to ${name}, which is a reinstall if the name in Chart.yaml changes too`,
  };
}

/** `isRetrying` says that source-controller's last build of the chart failed, so that it tries again with each commit. */
export function decide(base: ReleaseState, head: ReleaseState, isRetrying: boolean, settings: Settings): Decision {
  const version = isRetrying
    ? different("its chart did not build before, so Flux builds it again")
    : effectiveVersionChange(base, head);
  const rebuilds =
    version.is !== "same" || base.release.request?.generationHash !== head.release.request?.generationHash;
  const identity = identityChange(base, head);
  if (identity) return { ...identity, rebuilds: rebuilds || base.chart.name !== head.chart.name };

  const changes = [version, valuesChange(base.release, head.release, settings), specChange(base.release, head.release)];
  const triggers = changes.flatMap((change) => (change.is === "different" ? [change] : []));
  const doubt = changes.find((change) => change.is === "unknown");
  const real = triggers.filter(({ isRevisionOnly }) => !isRevisionOnly);
  if (triggers.length > 0) {
    const reason = (real.length > 0 ? real : triggers).map((trigger) => trigger.reason).join(", and ");
    return { action: "upgrade", reason, rebuilds, isRevisionOnly: real.length === 0 && !doubt };
  }
  const isForceAtRisk = changes.some((change) => change.is === "unknown" && change.isForceAtRisk);
  return doubt && "reason" in doubt
    ? { action: "unknown", code: doubt.code, reason: doubt.reason, rebuilds, isForceAtRisk }
    : { action: "none", reason: "nothing that Flux compares changes", rebuilds };
}
