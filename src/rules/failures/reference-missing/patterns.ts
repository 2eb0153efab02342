// References that name no single object: an Alert's `*`, and a health check that nothing can match.

import { nameLocation } from "../../../build/declared/locations.js";
import type { Declared, Resource } from "../../../build/declared/model.js";
import { type Reference, referencesIn } from "../../../build/references/references.js";
import { describeObject } from "../../../flux/kube-object.js";
import { builtInKinds } from "../../../flux/tables/built-in-kinds.js";
import { fluxKinds } from "../../../flux/tables/lifecycle.js";
import { unique } from "../../../lib/collections.js";
import { objectAt, stringAt } from "../../../lib/json.js";
import { nearest } from "../../../lib/nearest.js";
import { listOf } from "../../../lib/phrases.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import { hasUnseenOwner, unreadOwner } from "../../shared/checked-resources.js";
import { missingReference } from "./problems.js";

/** A health check or an autoscaler that names a kind that its group does not have, or a pattern. */
export function impossibleTarget(reference: Reference): ProblemDetails | undefined {
  const { ref, object, path, field } = reference;
  if (!["healthChecks", "scaleTargetRef"].includes(field)) return undefined;
  const kinds = [...builtInKinds().values(), ...fluxKinds()];
  const inGroup = kinds.filter(({ group }) => group === ref.group).map(({ kind }) => kind);
  const isGroupKnown = inGroup.length > 0 && stringAt(object.body, ...path, "apiVersion");
  const [home, meant] = [kinds.find(({ kind }) => kind === ref.kind), nearest(ref.kind, inGroup)];
  if (isGroupKnown && !inGroup.includes(ref.kind) && (home || meant)) {
    const nameOf = (group: string): string => (group ? `the group ${group}` : "the core group");
    const help = home ? `${ref.kind} is in ${nameOf(home.group)}: correct the apiVersion` : `did you mean ${meant}?`;
    const problem = missingReference(reference, `cannot exist: ${nameOf(ref.group)} has no kind ${ref.kind}`, help);
    return {
      ...problem,
      locations: [{ object, path: [...path, home ? "apiVersion" : "kind"], label: "no such kind" }],
    };
  }
  if (!ref.name.includes("*")) return undefined;
  const help =
    field === "healthChecks" ? "name each object, or set wait: true to check all of them" : "name one object";
  return missingReference(reference, "cannot exist: a name here is not a pattern", help);
}

function watches({ ref, object, path }: Reference, each: Resource): boolean {
  const labels = Object.entries(objectAt(object.body, ...path, "matchLabels") ?? {});
  if (each.kind !== ref.kind || each.namespace !== ref.namespace || each.target !== ref.target) return false;
  if (ref.name !== "*") return each.name === ref.name;
  // Flux labels what it applies with its owner.
  const has = ([key, value]: (typeof labels)[number]): boolean =>
    key.includes("toolkit.fluxcd.io/") || stringAt(each.body, "metadata", "labels", key) === value;
  return labels.every(has);
}

function eventSourcesOf(declared: Declared, alert: Resource): Reference[] {
  return referencesIn(declared, alert).filter(({ field }) => field === "eventSources");
}

/** Whether the event source matches an object, or may: bootstrap and Flux itself create some outside Git. */
function mayMatch(declared: Declared, source: Reference): boolean {
  const { ref } = source;
  const roots = [...declared.owners.values()].filter(({ manifest }) => !manifest);
  const isRoot = roots.some(
    (root) => root.namespace === ref.namespace && [root.kind, root.source?.ref.kind].includes(ref.kind),
  );
  if (isRoot || ref.kind === "HelmChart" || ref.kind === "ExternalArtifact" || ref.kind === "FluxInstance") return true;
  return declared.index.ofKind(ref.kind, ref.group).some((each) => watches(source, each));
}

/**
 * An event source with `*` that matches nothing, while no Alert watches the objects of that kind that exist. Alerts
 * often list every kind, so beside a source that matches, only HelmReleases and Kustomizations are worth a finding.
 */
export function emptyEventSource(declared: Declared, source: Reference): ProblemDetails[] {
  const { ref, object: alert, path } = source;
  if (source.field !== "eventSources" || mayMatch(declared, source) || unreadOwner(declared)) return [];
  const isMain = ref.kind === "HelmRelease" || ref.kind === "Kustomization";
  if (!isMain && eventSourcesOf(declared, alert).some((each) => mayMatch(declared, each))) return [];
  const existing = declared.index.ofKind(ref.kind, ref.group).filter(({ target }) => target === ref.target);
  const sources = declared.index.ofKind(alert.kind, alert.group).flatMap((each) => eventSourcesOf(declared, each));
  const isWatched = (each: Resource): boolean => sources.some((other) => watches(other, each));
  const [first] = existing;
  if (!first || existing.some(isWatched) || [alert, ...existing].some((each) => hasUnseenOwner(declared, each)))
    return [];
  const namespaces = unique(existing.flatMap(({ namespace }) => namespace ?? []));
  const hasWrongLabels = namespaces.includes(ref.namespace ?? "");
  const why = hasWrongLabels
    ? "none in that namespace has the labels in matchLabels"
    : `they are all in ${listOf(namespaces)}`;
  return [
    {
      severity: "warning",
      subject: alert,
      detail: ref.key,
      message: `${describeObject(alert)} watches no ${ref.kind} in the namespace ${ref.namespace}: ${why}`,
      help: hasWrongLabels
        ? "correct matchLabels, or label the objects"
        : "add an event source with a namespace for each; without one, a source means the Alert's own namespace",
      notes: [`no Alert reports the failure of a ${ref.kind}`],
      locations: [
        { object: alert, path: [...path, "kind"], label: "matches nothing" },
        nameLocation(first, "not watched"),
      ],
      object: alert,
    },
  ];
}
