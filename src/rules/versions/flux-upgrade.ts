import type { Declared } from "../../build/declared/model.js";
import type { Release } from "../../build/helm/release.js";
import { chartSourceOf } from "../../build/helm/resolving/resolve-chart.js";
import { qualifiedName } from "../../flux/kube-object.js";
import { fluxReleaseOf } from "../../flux/tables/releases.js";
import { listOf } from "../../lib/phrases.js";
import { compareMinors, type Version } from "../../lib/version.js";
import { namedSubject } from "../../plan/problem.js";
import { ownReleases } from "../../plan/upgrade/affected-resources.js";
import type { BehaviourChange } from "../../plan/upgrade/breaking-changes.js";
import { behaviourChanges } from "../../plan/upgrade/breaking-changes.js";
import { directionOf, removedApis, routeOf } from "../../plan/upgrade/route.js";
import { describeApis, mayStrandReleases } from "../../plan/upgrade/steps.js";
import { append, replace } from "../examples/edits.js";
import { COMPONENTS } from "../examples/repository.js";
import { defineRule } from "../rule.js";
import { fluxVersionLocations } from "../shared/version-locations.js";

/** A notice is not worth fetching every chart for. */
async function hasChartHere(release: Release): Promise<boolean> {
  return (await chartSourceOf(release, false))?.artifact !== undefined;
}

/** A range such as 2.6.x runs the newest patch release. A version such as 2.6 in the config could be any patch. */
function isSameRelease(a: Version, b: Version, isGiven: boolean): boolean {
  if (a.patch !== null && b.patch !== null) return a.text === b.text;
  return compareMinors(a, b) === 0 && (isGiven || fluxReleaseOf(a) === fluxReleaseOf(b));
}

function breakingChangeNote({ version, change, exposed }: BehaviourChange): string {
  return `${version ? `${version}: ` : ""}${change} (${listOf(exposed.map((each) => each.slice(each.indexOf(" ") + 1)))})`;
}

function orderNotes(declared: Declared, from: Version, to: Version): string[] {
  const removed = removedApis(declared, from, to);
  const stored = describeApis(removed.filter(({ isStored }) => isStored));
  if (directionOf(from, to) === "downgrade")
    return stored ? [`Kubernetes will refuse the older CRDs, which lack what the cluster stores: ${stored}`] : [];
  const stops = routeOf(declared, from, to)
    .map(({ text }) => text)
    .slice(0, -1);
  const stopFirst = `upgrade to ${listOf(stops)} first, because ${to.text} does not serve what the cluster stores: ${stored}`;
  const migrateFirst = `run flux migrate in the cluster first, because the new CRDs drop ${describeApis(removed)}`;
  return [...(stops.length > 0 ? [stopFirst] : []), ...(removed.length > 0 ? [migrateFirst] : [])];
}

function releaseNotes(declared: Declared, from: Version): string[] {
  const names = ownReleases(declared).map(({ object }) => qualifiedName(object));
  if (names.length === 0) return [];
  const effect = mayStrandReleases(from)
    ? "these releases can be left not ready when the controllers restart"
    : "the new helm-controller takes over these releases";
  return [`${effect}: ${listOf(names.sort(), 5)}`];
}

export default defineRule({
  id: "flux-upgrade",
  category: "Versions and schemas",
  severity: "notice",
  summary: "The change upgrades or downgrades Flux itself",
  why: "New controllers may drop APIs, change defaults, and rebuild every stored chart.",
  firesWhen: "The change gives a cluster another Flux version.",
  safeWay: "Run `preflux upgrade --to VERSION` first, and take its steps in order.",
  examples: {
    invalid: {
      change: [replace(COMPONENTS, "# Flux Version: v2.6.4", "# Flux Version: v2.7.2")],
      at: "clusters/production/flux-system/gotk-components.yaml:1",
      names: "2.7.2",
    },
    valid: { when: "when the version stays", instead: [append(COMPONENTS, "# Reviewed.")] },
  },
  async plan({ base, head, name }) {
    const [from, to] = [base?.flux, head.flux];
    if (!base || !from || !to || isSameRelease(from, to, Boolean(base.settings.flux ?? head.settings.flux))) return [];
    const isBrief = compareMinors(from, to) === 0 && !mayStrandReleases(from);
    const changes = await behaviourChanges(head, from, to, hasChartHere);
    const notes = [
      ...orderNotes(base, from, to),
      ...(isBrief ? [] : releaseNotes(head, from)),
      ...changes.map(breakingChangeNote),
    ];
    const message = (): string => `this change moves Flux from ${from.text} to ${to.text}`;
    // Clusters share a finding only if what it says holds for each of them.
    const cause = [message(), ...notes].join("\n");
    const help = `preflux upgrade --to ${to.text} --flux-version ${from.text} gives the steps in order`;
    const locations = fluxVersionLocations(head, "");
    return [{ subject: namedSubject("Cluster", name), cause, message, help, notes, locations }];
  },
});
