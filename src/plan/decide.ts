import type { ReleaseValues } from "../cluster/release-values.js";
import { differingPaths, sameJson, stringAt, valueAt } from "../core/json.js";
import type { Release } from "../helm/release.js";
import type { ResolvedChart } from "../helm/resolve-chart.js";
import { withBuildMetadata } from "../remote/range.js";

/** A release on one side, with what is known of its chart. */
export interface ReleaseState {
  readonly release: Release;
  readonly chart: ResolvedChart;
}

/** What the two controllers do with a healthy release. Neither looks at a chart's files or at what it renders. */
export interface Decision {
  readonly action: "reinstall" | "install" | "upgrade" | "unknown" | "none";
  readonly reason: string;
  /** source-controller builds the chart anew. */
  readonly rebuilds: boolean;
  /** The only trigger is a new commit under `Revision`. */
  readonly isRevisionOnly?: boolean;
  /** For a new identity: the field of the spec that brings it, or `chart` for the chart's name. */
  readonly identityField?: string;
}

type Change =
  | { readonly is: "same" }
  | { readonly is: "different" | "unknown"; readonly reason: string; readonly isRevisionOnly?: boolean };

const SAME: Change = { is: "same" };
const different = (reason: string): Change => ({ is: "different", reason });
const unknown = (reason: string): Change => ({ is: "unknown", reason });

export const annotationOf = ({ object }: Release, name: string): string | undefined =>
  stringAt(object.body, "metadata", "annotations", `reconcile.fluxcd.io/${name}`);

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

/** Whether the version string that helm-controller compares moves: the chart's own, and Flux's suffix. */
function effectiveVersionChange(base: ReleaseState, head: ReleaseState): Change {
  const [old, now] = [base.chart, head.chart];
  const [hadFiles, hasFiles] = [base, head].map(({ release }) => Boolean(release.request?.valuesFiles.length));
  const isSuffixed = hasFiles || now.revision !== false;
  const bare = (version: string): string => (isSuffixed ? (withBuildMetadata(version, "") ?? version) : version);
  const areVersionsKnown = old.version !== undefined && now.version !== undefined;
  if (old.version !== undefined && now.version !== undefined && bare(old.version) !== bare(now.version)) {
    return different(`the chart moves from version ${old.version} to ${now.version}`);
  }
  if (hadFiles !== hasFiles)
    return different(
      `valuesFiles are ${hasFiles ? "added" : "removed"}, which changes the version that Flux gives the chart`,
    );
  if (hasFiles && base.release.request?.generationMark !== head.release.request?.generationMark) {
    return different("the HelmChart's spec changes, which with valuesFiles gives the chart a new version");
  }
  if ((old.revision === false) !== (now.revision === false))
    return different("Flux starts or stops putting the source's revision into the chart's version");
  if (old.revision && now.revision) {
    if (old.revision === now.revision) return SAME;
    const isCommit = head.release.request?.isBuilt && now.source?.relation === "delivers";
    return isCommit
      ? { is: "different", reason: "reconcileStrategy: Revision upgrades on every commit", isRevisionOnly: true }
      : different("the chart's source moves to another revision");
  }
  if (old.selector === now.selector || (areVersionsKnown && now.revision === false)) return SAME;
  const why = [now.built, old.built].find((built) => built instanceof Error)?.message ?? "it could not be read";
  return unknown(`whether the chart changes cannot be told: ${why}`);
}

function valuesChange(base: ReleaseValues, head: ReleaseValues, hasUnknowns: boolean): Change {
  const [old, now] = [base.composed.values, head.composed.values];
  const unseenIn = (value: unknown): string =>
    String(JSON.stringify(value)?.match(/\$\{\w+|ENC\[AES256_GCM,data:[^,]*/g) ?? "");
  // A text with an unseen part may equal whatever it replaces. So may a key that moves into or out of an unseen layer.
  const isCertain = (path: readonly (string | number)[]): boolean => {
    const [a, b] = [valueAt(old, ...path), valueAt(now, ...path)];
    if (a === undefined || b === undefined)
      return (
        base.unknownsMark === head.unknownsMark ||
        unseenIn(a ?? b) !== "" ||
        !head.references.concat(base.references).some(({ state }) => state === "encrypted" || state === "not-in-git")
      );
    return !hasUnknowns || unseenIn(a) === unseenIn(b);
  };
  const paths = differingPaths(old, now);
  if (paths.some(isCertain)) return different("its values change");
  if (paths.length === 0 && base.unknownsMark === head.unknownsMark) return SAME;
  return unknown(`whether its values change cannot be told: ${head.unknowns[0] ?? base.unknowns[0]}`);
}

function specChange(base: Release, head: Release): Change {
  const { behaviours } = head.cluster;
  const differs = (field: string): boolean => {
    const [old, now] = [base, head].map(({ spec }) =>
      Object.keys(spec[field] ?? {}).length > 0 ? spec[field] : undefined,
    );
    return !sameJson(old, now);
  };
  if (behaviours.upgradesOnPostRenderers && differs("postRenderers")) return different("its postRenderers change");
  if (behaviours.upgradesOnCommonMetadata && differs("commonMetadata")) return different("its commonMetadata changes");
  if (behaviours.upgradesOnAnySpecEdit && !sameJson(base.spec, head.spec))
    return different("before Flux 2.2 any edit to the spec runs Helm");
  return behaviours.hasForceAndReset && isRequested("forceAt", base, head) ? different("forceAt requests it") : SAME;
}

function identityChange(base: ReleaseState, head: ReleaseState): Omit<Decision, "rebuilds"> | undefined {
  const [old, now] = [base.release.identity, head.release.identity];
  const { spec, cluster } = head.release;
  const { uninstallsOnIdentityChange } = cluster.behaviours;
  if (base.release.destination !== head.release.destination) {
    return {
      action: "install",
      reason: "its kubeConfig leads to another cluster, and the old release stays where it is",
      identityField: "kubeConfig",
    };
  }
  const namedBy = spec.releaseName === base.release.spec.releaseName ? "targetNamespace" : "releaseName";
  const [identityField, what] =
    (old.name !== now.name && [namedBy, `its release name changes from ${old.name} to ${now.name}`]) ||
    (old.storageNamespace !== now.storageNamespace && [
      "storageNamespace",
      `its storage namespace changes from ${old.storageNamespace} to ${now.storageNamespace}`,
    ]) ||
    (old.namespace !== now.namespace &&
      uninstallsOnIdentityChange && [
        "targetNamespace",
        `its namespace changes from ${old.namespace} to ${now.namespace}`,
      ]) ||
    [];
  if (what)
    return uninstallsOnIdentityChange
      ? { action: "reinstall", reason: what, identityField }
      : { action: "install", reason: `${what}, and the old release stays`, identityField };
  const [oldName, name] = [base.chart.name, head.chart.name];
  if (oldName === undefined || name === undefined || oldName === name) return undefined;
  const reason = `its chart's name changes from ${oldName} to ${name}`;
  if (!uninstallsOnIdentityChange || stringAt(spec, "upgrade", "chartNameChangeStrategy") === "InPlaceUpdate")
    return { action: "upgrade", reason };
  if (base.chart.isNameCertain && head.chart.isNameCertain)
    return { action: "reinstall", reason, identityField: "chart" };
  return {
    action: "unknown",
    reason: `its chart moves from ${oldName} to ${name}, which is a reinstall if the name in Chart.yaml changes too`,
  };
}

export function decide(base: ReleaseState, head: ReleaseState): Decision {
  const version = effectiveVersionChange(base, head);
  const rebuilds =
    version.is !== "same" || base.release.request?.generationMark !== head.release.request?.generationMark;
  const identity = identityChange(base, head);
  if (identity) return { ...identity, rebuilds: rebuilds || base.chart.name !== head.chart.name };
  const [oldValues, values] = [base.release.values(), head.release.values()];
  const changes = [
    version,
    valuesChange(oldValues, values, oldValues.unknowns.length + values.unknowns.length > 0),
    specChange(base.release, head.release),
  ];
  const triggers = changes.flatMap((change) => (change.is === "different" ? [change] : []));
  const doubt = changes.find((change) => change.is === "unknown");
  const real = triggers.filter(({ isRevisionOnly }) => !isRevisionOnly);
  if (triggers.length > 0) {
    const reason = (real.length > 0 ? real : triggers).map((trigger) => trigger.reason).join(", and ");
    return { action: "upgrade", reason, rebuilds, isRevisionOnly: real.length === 0 && !doubt };
  }
  return doubt && "reason" in doubt
    ? { action: "unknown", reason: doubt.reason, rebuilds }
    : { action: "none", reason: "nothing that Flux compares changes", rebuilds };
}
