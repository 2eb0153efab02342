// What Flux's controllers have written about their objects. It changes too often for a snapshot.

import type { KubeObject } from "../../flux/kube-object.js";
import { type Json, listAt, objectAt, stringAt, valueAt } from "../../lib/json.js";

export interface Condition {
  readonly reason: string;
  /** Left out where it may quote a rendered value, and so a Secret's. */
  readonly message: string | undefined;
}

/** A release in Helm's storage. Times are in milliseconds since 1970. */
export interface DeployedRelease {
  readonly chartVersion: string;
  readonly deployedAt: number;
  /** The API path of the Secret that holds it. */
  readonly storagePath: string;
}

/** A Kustomization, a HelmRelease or a source, as the cluster has it. */
export interface FluxStatus {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
  readonly isSuspended: boolean;
  /** It has a mark that keeps its Kustomization from updating it. */
  readonly isLeftAlone: boolean;
  /** Its controller is working on it, or has yet to see its latest spec. */
  readonly isInProgress: boolean;
  /** Set if it is not ready. */
  readonly failure: Condition | undefined;
  /** Set for a release that has used up its retries. */
  readonly stalled: Condition | undefined;
  /** What a source or a HelmChart has in storage, and since when. */
  readonly artifact: { readonly revision: string; readonly storedAt: number } | undefined;
  readonly url: string | undefined;
  /** What a Kustomization reads, and the revision of it that it last applied. */
  readonly path: string;
  readonly source: { readonly kind: string; readonly namespace: string | null; readonly name: string };
  readonly isForOtherCluster: boolean;
  readonly appliedRevision: string | undefined;
  readonly deployed: DeployedRelease | undefined;
}

export const RECONCILE = "kustomize.toolkit.fluxcd.io/reconcile";
/** The controllers fill these messages with nothing but names and counts. */
const REASONS_WITH_PLAIN_MESSAGES = ["DependencyNotReady", "RetriesExceeded", "AccessDenied"];
/** How Flux 2.0 and 2.1 say that a release has stalled. */
const EXHAUSTED = /^(install|upgrade) retries exhausted$/;

function conditionOf(status: Json | undefined, type: string, value: string): Condition | undefined {
  const found = listAt(status, "conditions").find(
    (each) => stringAt(each, "type") === type && stringAt(each, "status") === value,
  );
  const [reason = "", message = ""] = [stringAt(found, "reason"), stringAt(found, "message")];
  const isPlain = REASONS_WITH_PLAIN_MESSAGES.includes(reason) || EXHAUSTED.test(message);
  return found ? { reason, message: isPlain ? message : undefined } : undefined;
}

function deployedIn(status: Json | undefined): DeployedRelease | undefined {
  const history = listAt(status, "history");
  const release = history.find((each) => stringAt(each, "status") === "deployed");
  if (!release) return undefined;
  const namespace = encodeURIComponent(stringAt(status, "storageNamespace") ?? "");
  const secret = encodeURIComponent(`sh.helm.release.v1.${stringAt(release, "name")}.v${valueAt(release, "version")}`);
  return {
    chartVersion: stringAt(release, "chartVersion") ?? "",
    deployedAt: Date.parse(stringAt(release, "lastDeployed") ?? ""),
    storagePath: `/api/v1/namespaces/${namespace}/secrets/${secret}`,
  };
}

export function statusOf({ kind, namespace, name, body }: KubeObject): FluxStatus {
  const [spec, status] = [objectAt(body, "spec"), objectAt(body, "status")];
  const failure = conditionOf(status, "Ready", "False");
  const stalled = conditionOf(status, "Stalled", "True");
  const isStalled = stalled?.reason === "RetriesExceeded" || stalled?.reason === "MissingRollbackTarget";
  const revision = stringAt(status, "artifact", "revision");
  const storedAt = Date.parse(stringAt(status, "artifact", "lastUpdateTime") ?? "");
  const observed = Number(valueAt(status, "observedGeneration"));
  const isBehind = observed > 0 && observed < Number(valueAt(body, "metadata", "generation"));
  return {
    kind,
    namespace,
    name,
    isSuspended: spec?.suspend === true,
    isLeftAlone: ["labels", "annotations"].some(
      (field) => stringAt(body, "metadata", field, RECONCILE)?.toLowerCase() === "disabled",
    ),
    isInProgress: isBehind || conditionOf(status, "Ready", "Unknown") !== undefined,
    failure,
    stalled: isStalled ? stalled : EXHAUSTED.test(failure?.message ?? "") ? failure : undefined,
    artifact: revision === undefined ? undefined : { revision, storedAt },
    url: stringAt(spec, "url"),
    path: stringAt(spec, "path") ?? "",
    source: {
      kind: stringAt(spec, "sourceRef", "kind") ?? "",
      namespace: stringAt(spec, "sourceRef", "namespace") || namespace,
      name: stringAt(spec, "sourceRef", "name") ?? "",
    },
    isForOtherCluster: spec?.kubeConfig !== undefined,
    appliedRevision: stringAt(status, "lastAppliedRevision"),
    deployed: deployedIn(status),
  };
}

/** The commit in a revision such as `main@sha1:1a2b…`. */
export function commitIn(revision: string | undefined): string | undefined {
  return /[:/]([0-9a-f]{40}|[0-9a-f]{64})$/.exec(revision ?? "")?.[1];
}

/** `RetriesExceeded: Failed to upgrade after 1 attempt(s)` */
export function describeCondition({ reason, message }: Condition): string {
  return message ? `${reason}: ${message}` : reason;
}
