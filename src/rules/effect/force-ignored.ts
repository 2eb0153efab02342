import { describeObject } from "../../core/kube-object.js";
import { annotationOf, isRequested } from "../../plan/decide.js";
import type { Observation } from "../../plan/observation.js";
import type { ReleasePlan } from "../../plan/release-plans.js";
import { inEachPlan } from "../rule.js";
import { howToRevive } from "./retries.js";

function observe({ base, head, object, decision }: ReleasePlan): Observation[] {
  if (!base || !head) return [];
  const isEdited = (name: string): boolean =>
    annotationOf(head, name) !== undefined && annotationOf(head, name) !== annotationOf(base, name);
  const subject = describeObject(object);
  const at = (name: string): Pick<Observation, "rule" | "subject" | "detail" | "sites"> => ({
    rule: "force-ignored",
    subject,
    detail: name,
    sites: [{ object, path: ["metadata", "annotations", `reconcile.fluxcd.io/${name}`], label: "" }],
  });
  const isSupported = head.cluster.behaviours.hasForceAndReset;
  const requests = ["forceAt", "resetAt"].filter(isEdited);
  if (requests.length === 0) {
    const message = `a new requestedAt on ${subject} only queues a reconcile: it neither upgrades nor retries`;
    const help = `${isSupported ? "to upgrade once, give forceAt the same value; " : ""}${howToRevive(head)}`;
    return isEdited("requestedAt") && decision?.action === "none"
      ? [{ ...at("requestedAt"), severity: "notice", message, help }]
      : [];
  }
  return requests
    .filter((name) => !isSupported || !isRequested(name, base, head))
    .map((name) => ({
      ...at(name),
      message: `${name} on ${subject} does nothing: ${isSupported ? "it needs an equal, new requestedAt" : "Flux reads it only from 2.2"}`,
      help: `${isSupported ? `set reconcile.fluxcd.io/requestedAt to the same value in the same commit; ` : ""}${howToRevive(head)}`,
    }));
}

export const forceIgnored = inEachPlan(({ releases }) => releases.flatMap(observe));
