import { isEditable } from "../../build/declared/editable.js";
import type { ProblemLocation } from "../../build/declared/locations.js";
import type { Release } from "../../build/helm/release.js";
import { manifestOf } from "../../build/origins/origin.js";
import { describeObject } from "../../flux/kube-object.js";
import { sameJson, stringAt } from "../../lib/json.js";
import { listOf } from "../../lib/phrases.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { annotationOf, awaitedSource, isRequested } from "../../plan/releases/decide.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import type { Repair } from "../../plan/repair.js";
import { annotate, RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { howToRetry } from "../shared/retry-advice.js";

function pathOf(name: string): string[] {
  return ["metadata", "annotations", `reconcile.fluxcd.io/${name}`];
}

function locationOf({ object }: Release, name: string): ProblemLocation {
  return { object, path: pathOf(name), label: "" };
}

/** No patch, transformer or variable changes the annotation. */
function isAsWritten(release: Release, name: string): boolean {
  return stringAt(manifestOf(release.object)?.written.body, ...pathOf(name)) === annotationOf(release, name);
}

/** The repair is safe only if there is one value, Flux has not handled it yet, and nothing patches the annotations. */
function setRequestedAt(base: Release, head: Release, names: readonly string[]): Repair | undefined {
  const [token, ...otherTokens] = new Set(names.map((name) => annotationOf(head, name)));
  if (token === undefined || otherTokens.length > 0 || token === annotationOf(base, "requestedAt")) return undefined;
  return isEditable(head.declared, head.object) && [...names, "requestedAt"].every((name) => isAsWritten(head, name))
    ? { kind: "set-field", object: head.object, path: pathOf("requestedAt"), value: token }
    : undefined;
}

function loneRequest(head: Release): ProblemDetails {
  const subject = head.object;
  const howToForce = head.declared.behaviours.hasForceAndReset ? "to upgrade once, give forceAt the same value; " : "";
  return {
    severity: "notice",
    subject,
    detail: "requestedAt",
    message: `a new requestedAt on ${describeObject(subject)} only queues a reconcile: it neither upgrades nor retries`,
    help: howToForce + howToRetry(head),
    locations: [locationOf(head, "requestedAt")],
  };
}

function unmatchedRequest(base: Release, head: Release, names: readonly string[]): ProblemDetails {
  const subject = head.object;
  const lead = `${listOf(names)} on ${describeObject(subject)} ${names.length > 1 ? "do" : "does"} nothing`;
  const isOwn = names.some((name) => isAsWritten(head, name));
  const shared = {
    subject,
    detail: names.join(),
    // One line of `commonAnnotations` gives many releases the same token.
    cause: isOwn ? undefined : names.map((name) => `${name}=${annotationOf(head, name)}`).join(),
    locations: names.map((name) => locationOf(head, name)),
  } as const;
  if (!head.declared.behaviours.hasForceAndReset)
    return { ...shared, message: `${lead}: this needs Flux 2.2 or later`, help: howToRetry(head) };
  return {
    ...shared,
    message: `${lead}: Flux acts only when requestedAt changes to the same value`,
    help: `set reconcile.fluxcd.io/requestedAt to the same new value in the same commit; ${howToRetry(head)}`,
    repair: setRequestedAt(base, head, names),
  };
}

function racingForce(base: Release, head: Release): ProblemDetails {
  const subject = describeObject(head.object);
  const awaited = awaitedSource(base, head);
  const isInherited =
    awaited === "HelmChart" && head.request?.holder === head.object && sameJson(base.spec.chart, head.spec.chart);
  return {
    subject: head.object,
    detail: "race",
    message: `forceAt on ${subject} may be lost, because its ${awaited} changes too${isInherited ? ": it inherits spec.interval" : ""}`,
    notes: [
      `helm-controller may have to wait for the ${awaited}, and that reconciliation marks requestedAt as handled without upgrading`,
    ],
    help: "use two commits: merge the other edit first, and set forceAt and requestedAt once Flux has applied it",
    locations: [locationOf(head, "forceAt")],
  };
}

function ignoredRequests({ base, head, helmAction }: ReleasePlan): ProblemDetails[] {
  if (!base || !head) return [];
  if (helmAction?.isForceAtRisk) return [racingForce(base, head)];
  const isEdited = (name: string): boolean =>
    annotationOf(head, name) !== undefined && annotationOf(head, name) !== annotationOf(base, name);
  const requests = ["forceAt", "resetAt"].filter(isEdited);
  if (requests.length === 0) return isEdited("requestedAt") && helmAction?.type === "none" ? [loneRequest(head)] : [];
  const lost = requests.filter((name) => !head.declared.behaviours.hasForceAndReset || !isRequested(name, base, head));
  return lost.length > 0 ? [unmatchedRequest(base, head, lost)] : [];
}

export default defineRule({
  id: "force-ignored",
  category: "Will not take effect",
  severity: "warning",
  summary: "forceAt, resetAt or requestedAt changes in a way that forces nothing",
  why: "From Flux 2.2, `forceAt` and `resetAt` act once, and only when `requestedAt` has the same, new value.",
  firesWhen:
    "`forceAt` or `resetAt` changes without a matching `requestedAt`, or `forceAt` is merged with an edit to the HelmChart, which can make Flux miss it. A notice when `requestedAt` changes alone, which neither upgrades nor retries.",
  safeWay: "Give both annotations the same new quoted value in one commit; `preflux fix` adds `requestedAt`.",
  examples: {
    invalid: {
      change: [annotate(RELEASE, 'reconcile.fluxcd.io/forceAt: "1"')],
      at: "apps/web.yaml:5",
      names: "forceAt",
    },
    valid: {
      when: "with both",
      instead: [annotate(RELEASE, 'reconcile.fluxcd.io/forceAt: "1"', 'reconcile.fluxcd.io/requestedAt: "1"')],
    },
  },
  plan: ({ releases }) => releases.flatMap(ignoredRequests),
});
