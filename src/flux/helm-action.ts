// The decision table: what source-controller and helm-controller do when a healthy release is edited. Neither looks
// at a chart's files or at what it renders. Each entry names the upstream code that it follows.

import { type JsonObject, sameJson, stringAt } from "../lib/json.js";
import type { UnknownCode } from "../lib/unknown.js";
import type { Behaviours } from "./versions/behaviours.js";

/** What Helm knows a release by. */
export interface ReleaseIdentity {
  readonly name: string;
  readonly namespace: string;
  readonly storageNamespace: string;
}

/** A release before or after the change. */
export interface ReleaseFacts {
  readonly spec: JsonObject;
  readonly identity: ReleaseIdentity;
  readonly destination: string;
  readonly chart: { readonly name: string | undefined; readonly isNameCertain: boolean; readonly url?: string };
}

/** A difference that makes Helm run. */
export interface Trigger {
  readonly reason: string;
  /** Set if preflux cannot tell whether the difference exists. */
  readonly code?: UnknownCode;
  /** The difference is only a new commit under `reconcileStrategy: Revision`. */
  readonly isRevisionOnly?: boolean;
  /** `forceAt` asks for an upgrade, but helm-controller may drop that request. */
  readonly isForceAtRisk?: boolean;
}

/** The differences that take more than the two specs to work out. */
export interface ReleaseEdits {
  readonly version: Trigger | undefined;
  readonly values: Trigger | undefined;
  readonly force: Trigger | undefined;
  isSpecEdited(): boolean;
  /** Why a chart's name is uncertain, if it is. */
  readonly unreadChart: UnknownCode;
}

export interface HelmAction extends Trigger {
  readonly type: "reinstall" | "install" | "upgrade" | "unknown" | "none";
  /** For a new identity: the field of the spec that causes it, or `chart` for the chart's name. */
  readonly identityField?: string;
}

/** helm-controller v0.37.0, internal/action/verify.go, ReleaseTargetChanged. v0.36.2 has no such check. */
function identityAction(base: ReleaseFacts, head: ReleaseFacts, uninstalls: boolean): HelmAction | undefined {
  if (base.destination !== head.destination) {
    const reason = "its kubeConfig points to another cluster, and the old release keeps running";
    return { type: "install", reason, identityField: "kubeConfig" };
  }
  const nameField = head.spec.releaseName === base.spec.releaseName ? "targetNamespace" : "releaseName";
  const parts = [
    { part: "name", label: "release name", identityField: nameField },
    { part: "storageNamespace", label: "storage namespace", identityField: "storageNamespace" },
    { part: "namespace", label: "namespace", identityField: "targetNamespace" },
  ] as const;
  const edit = parts.find(({ part }) => base.identity[part] !== head.identity[part]);
  if (!edit || (edit.part === "namespace" && !uninstalls)) return undefined;
  const { part, label, identityField } = edit;
  const reason = `its ${label} changes from ${base.identity[part]} to ${head.identity[part]}`;
  return uninstalls
    ? { type: "reinstall", reason, identityField }
    : { type: "install", reason: `${reason}, and the old release stays`, identityField };
}

/** ReleaseTargetChanged as above; helm-controller v1.6.0, api/v2/helmrelease_types.go, GetChartNameChangeStrategy. */
function chartNameAction(
  base: ReleaseFacts,
  head: ReleaseFacts,
  uninstalls: boolean,
  code: UnknownCode,
): HelmAction | undefined {
  const [old, now] = [base.chart, head.chart];
  if (old.name === undefined || now.name === undefined || old.name === now.name) return undefined;
  const reason = `its chart's name changes from ${old.name} to ${now.name}`;
  if (!uninstalls || stringAt(head.spec, "upgrade", "chartNameChangeStrategy") === "InPlaceUpdate")
    return { type: "upgrade", reason };
  if (old.isNameCertain && now.isNameCertain) return { type: "reinstall", reason, identityField: "chart" };
  // The same URL holds the same chart, even if it could be read at only one revision.
  if (old.url !== undefined && old.url === now.url) return undefined;
  const move = `its chart moves from ${old.name} to ${now.name}`;
  return { type: "unknown", code, reason: `${move}, which is a reinstall if the name in Chart.yaml changes too` };
}

function specTrigger(base: JsonObject, head: JsonObject, edits: ReleaseEdits, flux: Behaviours): Trigger | undefined {
  const orUnset = (spec: JsonObject, field: string): JsonObject[string] | undefined =>
    Object.keys(spec[field] ?? {}).length > 0 ? spec[field] : undefined;
  const differs = (field: string): boolean => !sameJson(orUnset(base, field), orUnset(head, field));
  // helm-controller v1.0.0, internal/reconcile/state.go, DetermineReleaseState
  if (flux.upgradesOnPostRenderers && differs("postRenderers")) return { reason: "its postRenderers change" };
  // helm-controller v1.4.0, internal/reconcile/state.go, DetermineReleaseState
  if (flux.upgradesOnCommonMetadata && differs("commonMetadata")) return { reason: "its commonMetadata changes" };
  // helm-controller v0.36.2, internal/controller/helmrelease_controller.go, reconcileRelease
  if (flux.upgradesOnAnySpecEdit && edits.isSpecEdited())
    return { reason: "before Flux 2.2 any edit to the spec runs Helm" };
  // helm-controller v0.37.0, api/v2beta2/annotations.go, ShouldHandleForceRequest
  return flux.hasForceAndReset ? edits.force : undefined;
}

export function helmActionFor(
  base: ReleaseFacts,
  head: ReleaseFacts,
  edits: ReleaseEdits,
  flux: Behaviours,
): HelmAction {
  const uninstalls = flux.uninstallsOnIdentityChange;
  const renamed = identityAction(base, head, uninstalls) ?? chartNameAction(base, head, uninstalls, edits.unreadChart);
  if (renamed) return renamed;

  // Version and values: helm-controller v0.37.0, internal/action/verify.go, VerifyRelease
  const triggers = [edits.version, edits.values, specTrigger(base.spec, head.spec, edits, flux)].flatMap(
    (each) => each ?? [],
  );
  const [certain, uncertain] = [triggers.filter(({ code }) => !code), triggers.filter(({ code }) => code)];
  const edited = certain.filter(({ isRevisionOnly }) => !isRevisionOnly);
  if (certain.length > 0) {
    const reason = (edited.length > 0 ? edited : certain).map((trigger) => trigger.reason).join(", and ");
    return { type: "upgrade", reason, isRevisionOnly: edited.length + uncertain.length === 0 };
  }
  return uncertain[0]
    ? { ...uncertain[0], type: "unknown", isForceAtRisk: uncertain.some(({ isForceAtRisk }) => isForceAtRisk) }
    : { type: "none", reason: "nothing that Flux compares changes" };
}
