import type { ClusterPair } from "../cluster/fleet.js";
import { objectKey } from "../cluster/object-index.js";
import type { Workspace } from "../cluster/workspace.js";
import { groupBy, remember } from "../core/collections.js";
import { describeObject } from "../core/kube-object.js";
import type { RuleId } from "../core/rule-ids.js";
import { releasesOf } from "../helm/release.js";
import { findFaults } from "./faults/find.js";
import { missingReference, type Reference } from "./faults/references.js";
import { applierHold, branchHold, gatekeepersOf, type Hold } from "./holds.js";
import { type ObjectPlan, ObjectPlanner } from "./objects/changes.js";
import { pinnedEdits } from "./objects/pinned-edits.js";
import type { Gates } from "./objects/pruning.js";
import { type Fault, identityOf, nameSite, wordsOf } from "./observation.js";
import { inspectFresh } from "./releases/inspect.js";
import { planReleases, type ReleasePlan } from "./releases/plans.js";
import { editedValueSites } from "./releases/values-edit.js";

/** What one cluster's Flux will do with a change. */
export interface ClusterPlan extends ClusterPair {
  readonly name: string;
  /** The appliers whose output or spec the change touches; all of them when everything is wanted. */
  readonly examined: ReadonlySet<string>;
  readonly objects: ObjectPlan;
  readonly releases: readonly ReleasePlan[];
  readonly faults: { readonly base: readonly Fault[]; readonly head: readonly Fault[] };
  /** References to objects that are not in Git, with nothing to show that they are wrong. */
  readonly unverified: readonly Reference[];
  /** What could not be checked about each release that was looked at, by the key of its object. */
  readonly releaseSkips: ReadonlyMap<string, readonly string[]>;
}

export interface PlanOptions {
  /** Look at everything at the head, and not only at what the change touches. */
  readonly everything: boolean;
  readonly baseCommit: string | undefined;
}

function gatesFor(pair: ClusterPair, clusterHold: Hold | undefined, newFaults: readonly Fault[]): Gates {
  const failing = new Set(newFaults.flatMap(({ stops }) => stops ?? []));
  const holds = new Map<string, Hold | undefined>();
  return {
    holdOn: (id) => clusterHold ?? remember(holds, id, () => applierHold(pair, id)),
    failureOn: (id) =>
      failing.size === 0
        ? undefined
        : gatekeepersOf(pair, id).find((each) => failing.has(each.id) || failing.has(each.manifest?.key ?? "")),
  };
}

/** References that held at the base, to objects that the change deletes. */
function deletedReferences(dangling: readonly Reference[], objects: ObjectPlan): Fault[] {
  return dangling.flatMap((reference) => {
    const { change, before } = objects.changes.get(objectKey(reference.ref)) ?? {};
    if (change !== "delete" || !before) return [];
    const fault = missingReference(
      reference,
      "this change deletes it",
      `keep ${describeObject(before)}, or change the reference in the same merge`,
    );
    return {
      ...fault,
      cause: before.key,
      notes: fault.notes?.slice(0, 1),
      sites: [nameSite(before, "deleted"), ...fault.sites],
    };
  });
}

export async function planCluster(
  workspace: Workspace,
  pair: ClusterPair,
  { everything, baseCommit }: PlanOptions,
): Promise<ClusterPlan> {
  const { settings } = workspace;
  const found = await findFaults(pair, settings, everything);
  const old = new Set(found.base.map((fault) => `${identityOf(fault)}|${fault.isFatal}`));
  const isNew = (fault: Fault): boolean => !old.has(`${identityOf(fault)}|${fault.isFatal}`);
  const clusterHold = branchHold(pair, settings.targetBranch);
  const gates = gatesFor(pair, clusterHold, found.head.filter(isNew));
  const planned = new ObjectPlanner(pair, gates).plan();
  const objects = {
    changes: planned.changes,
    withheld: new Map([...(await pinnedEdits(workspace, pair)), ...planned.withheld]),
  };

  const deleted = deletedReferences(found.dangling, objects);
  const superseded = new Set(deleted.map(identityOf));
  const clusterFaults = [...found.head.filter((fault) => !superseded.has(identityOf(fault))), ...deleted];
  const fatal = groupBy(
    clusterFaults.filter(({ isFatal }) => isFatal),
    ({ object }) => object?.key,
  );
  const fatalFaultsOf = (key: string): { fault: Fault; isNew: boolean }[] =>
    (fatal.get(key) ?? []).map((fault) => ({ fault, isNew: isNew(fault) }));
  const releases = await planReleases({ workspace, pair, baseCommit, objects, gates, clusterHold, fatalFaultsOf });

  const releaseSkips = new Map(releases.map(({ object, skips }) => [object.key, skips ?? []]));
  const head = [...clusterFaults, ...releases.flatMap(faultsToReport)];
  const base = [...found.base];
  for (const plan of releases) {
    if (plan.base && faultsToReport(plan).length > 0) base.push(...(await inspectFresh(workspace, plan.base)).faults);
  }
  if (everything) {
    const judged = new Set(
      releases.filter((plan) => plan.verdict === "fail" || plan.ignoredEdit).map(({ object }) => object.key),
    );
    const rest = [...releasesOf(pair.head)].filter(([key]) => !judged.has(key) && !fatal.has(key));
    for (const [key, { faults, skips }] of await Promise.all(
      rest.map(async ([key, release]) => [key, await inspectFresh(workspace, release)] as const),
    )) {
      head.push(...faults);
      releaseSkips.set(key, skips);
    }
  }
  const blamed = new Set(
    clusterFaults
      .filter(({ rule }) => rule === "reference-missing")
      .map(({ object, detail }) => `${object?.key} ${detail}`),
  );
  const unverified = found.dangling.filter(({ holder, ref }) => !blamed.has(`${holder.key} ${objectKey(ref)}`));
  return {
    ...pair,
    name: pair.head.entry.name,
    examined: found.examined,
    objects,
    releases,
    faults: { base, head },
    unverified,
    releaseSkips,
  };
}

const FROM_VALUES: ReadonlySet<RuleId> = new Set([
  "render-failed",
  "immutable-field",
  "label-invalid",
  "api-not-served",
]);

/** A values file that is gone is reported at once, though Flux notices only at the next rebuild. */
function faultsToReport({ faults = [], ignoredEdit, base, head }: ReleasePlan): Fault[] {
  const missing = (ignoredEdit?.latent ?? []).filter(({ rule }) => rule === "values-file-missing");
  const notes = [
    "Flux keeps the chart that it has stored for now, and fails at the next rebuild, which a restart can bring",
  ];
  const located = faults.map((fault) =>
    FROM_VALUES.has(fault.rule)
      ? { ...fault, sites: [...fault.sites, ...editedValueSites(base, head, wordsOf(fault))] }
      : fault,
  );
  return [...located, ...missing.map((fault) => ({ ...fault, notes }))];
}
