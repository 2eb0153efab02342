import type { Cluster } from "../cluster/model.js";
import { CONFIG_FILE } from "../config/prefluxrc.js";
import { groupBy, sortedBy, unique, uniqueBy } from "../core/collections.js";
import { describeObject } from "../core/kube-object.js";
import { listOf } from "../core/phrases.js";
import type { ClusterSummary, Finding, ObjectResult, ReleaseResult, Report, Skipped } from "../core/report.js";
import type { Differ } from "../findings/differ.js";
import { learnSecrets } from "../findings/learn-secrets.js";
import { toLocation } from "../findings/location.js";
import { type FindingContext, groupSightings, SEVERITIES, toFinding } from "../findings/merge.js";
import { acceptancesIn, policyEdits } from "../findings/waivers.js";
import type { Tree } from "../git/tree.js";
import type { ClusterPlan } from "../plan/cluster-plan.js";
import { ruleOf } from "../rules/catalog.js";
import { newerThanTablesNote } from "../versions/detect.js";
import { compareMinors } from "../versions/version.js";
import type { Review } from "./review.js";

export function summaryOf({ entry, flux, kube, appliers, index }: Cluster): ClusterSummary {
  return {
    name: entry.name,
    path: entry.path || ".",
    fluxVersion: flux?.text ?? null,
    kubeVersion: kube?.text ?? null,
    kustomizations: [...appliers.values()].filter(({ kind, manifest }) => kind === "Kustomization" && manifest).length,
    helmReleases: index.ofKind("HelmRelease").length,
  };
}

function releaseResults({ name, releases }: ClusterPlan, differ: Differ): ReleaseResult[] {
  return releases
    .filter(({ verdict }) => verdict !== "unchanged")
    .map(({ object, verdict, reason, deploys, notDeployed, isRoutine, commits = [] }) => {
      const { text, images } = differ.ofRenders(deploys);
      return {
        cluster: name,
        namespace: object.namespace ?? "default",
        name: object.name,
        verdict,
        reason: differ.secrets.hide(reason),
        diff: text,
        ignoredDiff: differ.ofRenders(notDeployed).text,
        images,
        routine: isRoutine ?? false,
        commits: commits.map(({ commit, date, subject }) => ({ commit, date, subject: differ.secrets.hide(subject) })),
      };
    });
}

function objectResults({ name, objects }: ClusterPlan, differ: Differ, rendered: ReadonlySet<unknown>): ObjectResult[] {
  return [...objects.changes.values()].flatMap((change) => {
    const object = change.after ?? change.before;
    if (!object) return [];
    const { text, images } = differ.ofObject(
      change,
      [change.before, change.after].every((each) => !each || rendered.has(each)),
    );
    return [
      {
        cluster: name,
        kind: object.kind,
        namespace: object.namespace,
        name: object.name,
        change: change.change,
        diff: text ?? "",
        images,
      },
    ];
  });
}

function skippedIn({ name: cluster, head, base, releaseSkips, unverified, objects }: ClusterPlan): Skipped[] {
  const appliers = [...head.appliers.values()];
  const unseen =
    "its Kustomization is not in Git, so its namespace, variables, decryption and pruning were not checked";
  const targets = unique(appliers.filter(({ destination }) => destination !== "").map(describeObject));
  return [
    ...(appliers.some(({ isUnseen }) => isUnseen)
      ? [{ subject: `Entry ${head.entry.path || "."}`, reason: unseen }]
      : []),
    ...appliers.flatMap((applier) => applier.skips.map((reason) => ({ subject: describeObject(applier), reason }))),
    ...targets.map((subject) => ({ subject, reason: "it applies to another cluster, whose APIs are not known" })),
    ...[...releaseSkips].flatMap(([key, reasons]) => {
      const object = head.index.get(key) ?? base?.index.get(key);
      return object ? reasons.map((reason) => ({ subject: describeObject(object), reason })) : [];
    }),
    ...unverified.map(({ holder, ref, field }) => ({
      subject: describeObject(holder),
      reason: `${describeObject(ref)}, named in its ${field}, is not in Git`,
    })),
    ...[...objects.withheld.values()].flatMap(({ before, after, why }) => {
      const object = after ?? before;
      return object && "unknown" in why ? [{ subject: describeObject(object), reason: why.unknown }] : [];
    }),
  ].map((each) => ({ cluster, ...each }));
}

/** What was assumed, said once however many clusters it holds for. */
export function assumptionsOf(clusters: readonly Cluster[]): string[] {
  const assumptionOf = ({ flux, install, settings }: Cluster): string | undefined =>
    settings.flux
      ? newerThanTablesNote(flux)
      : (install.assumption ??
        (flux
          ? undefined
          : "No Flux version was found, so the newest is assumed; give one with --flux-version or in .prefluxrc."));
  return [...groupBy(clusters, assumptionOf)].flatMap(([assumption, group]) =>
    assumption
      ? [
          group.length === clusters.length
            ? assumption
            : `${listOf(group.map(({ entry }) => entry.name))}: ${assumption}`,
        ]
      : [],
  );
}

/** A given version hides a move in the repository from every rule. */
function overruledMoveNote({ name, base, head }: ClusterPlan): string[] {
  const [from, to, given] = [base?.install.version, head.install.version, head.settings.flux];
  if (!from || !to || !given || compareMinors(from, to) === 0 || compareMinors(given.version, to) === 0) return [];
  return [
    `The change moves the Flux of ${name} from ${from.text} to ${to.text}, but ${given.givenBy} says ${given.version.text}, so the move was not checked.`,
  ];
}

function misnamedConfigNote(head: Tree): string[] {
  const misnamed = ["yaml", "yml", "json"]
    .map((ending) => `${CONFIG_FILE}.${ending}`)
    .find((file) => head.isFile(file));
  return misnamed && !head.isFile(CONFIG_FILE) ? [`${misnamed} is not read; rename it to ${CONFIG_FILE}.`] : [];
}

function orderOf({ severity, locations: [first], rule, message }: Finding): string {
  return [SEVERITIES.indexOf(severity), first?.file, String(first?.line).padStart(7, "0"), rule, message].join("\0");
}

export async function assembleReport(review: Review, moreNotes: readonly string[] = []): Promise<Report> {
  const { workspace, plans, base, head, changedPaths, everything, removedClusters } = review;
  const { revisions, settings } = workspace;
  const { groups, silenced } = groupSightings(review.sightings, settings, plans);
  const [{ differ, secretFiles, rendered }, accepted] = await Promise.all([
    learnSecrets(workspace, plans, review.sightings),
    groups.length > 0 ? acceptancesIn(workspace) : [],
  ]);
  const { secrets } = differ;
  const isAcceptable: FindingContext["isAcceptable"] = (rule) =>
    ruleOf(rule).family === "Destroys" && rule !== "duplicate-owner";
  const context = {
    base: changedPaths.length > 0 ? base : undefined,
    head,
    secrets,
    secretFiles,
    differ,
    accepted,
    isAcceptable,
  };
  const skipped = uniqueBy(plans.flatMap(skippedIn), (each) => JSON.stringify(each)).map((each) => ({
    ...each,
    reason: secrets.hide(each.reason),
  }));
  const isCut = plans.some(({ releases }) => releases.some(({ stored }) => stored?.isHistoryCut));
  return {
    schemaVersion: 1,
    base: revisions.base?.commit ?? null,
    head: revisions.headName,
    scope: everything ? "all" : "change",
    clusters: plans.map((plan) => summaryOf(plan.head)),
    releases: sortedBy(
      plans.flatMap((plan) => releaseResults(plan, differ)),
      ({ cluster, namespace, name }) => [cluster, namespace, name].join("\0"),
    ),
    objects: sortedBy(
      plans.flatMap((plan) => objectResults(plan, differ, rendered)),
      ({ cluster, kind, namespace, name }) => [cluster, kind, namespace, name].join("\0"),
    ),
    findings: sortedBy(
      groups.map((group) => toFinding(group, context)),
      orderOf,
    ),
    skipped: sortedBy(skipped, ({ cluster, subject, reason }) => [cluster, subject, reason].join("\0")),
    silenced,
    notes: [
      ...revisions.notes,
      ...assumptionsOf(plans.map((plan) => plan.head)),
      ...plans.flatMap(overruledMoveNote),
      ...misnamedConfigNote(head),
      ...removedClusters.map(
        ({ name, path }) =>
          `The change removes the entry of cluster ${name} (${path}); what a Flux that still syncs it does was not checked.`,
      ),
      ...(isCut
        ? ["This clone is shallow, so earlier chart edits that Flux ignored may be missing from the diffs."]
        : []),
      ...moreNotes,
    ],
    policyEdits: policyEdits(base, head, changedPaths).map(({ place, label }) => toLocation(place, label, context)),
  };
}
