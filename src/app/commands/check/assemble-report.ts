import type { Declared } from "../../../build/declared/model.js";
import { isFromChart } from "../../../build/declared/model.js";
import type { Secrets } from "../../../build/secrets/secrets.js";
import { sortedBy, uniqueBy } from "../../../lib/collections.js";
import type { ClusterPlan } from "../../../plan/cluster-plan.js";
import { SEVERITIES } from "../../../plan/problem.js";
import { Differ } from "../../../report/findings/differ.js";
import { learnSecrets } from "../../../report/findings/learn-secrets.js";
import { toLocation } from "../../../report/findings/location.js";
import { groupProblems, toFinding } from "../../../report/findings/merge.js";
import { acceptancesIn, policyEdits } from "../../../report/findings/suppressions.js";
import type { ClusterSummary, Finding, ObjectResult, ReleaseResult, Report } from "../../../report/report.js";
import { skippedIn } from "../../../report/skipped.js";
import { notesOn } from "./notes.js";
import type { Review } from "./review.js";

export function summaryOf({ clusterRoot, flux, kube, owners, index }: Declared): ClusterSummary {
  return {
    name: clusterRoot.name,
    path: clusterRoot.path || ".",
    fluxVersion: flux?.text ?? null,
    kubeVersion: kube?.text ?? null,
    kustomizations: [...owners.values()].filter(
      ({ kind, manifest }) => kind === "Kustomization" && manifest && !isFromChart(manifest),
    ).length,
    helmReleases: index.ofKind("HelmRelease").filter((object) => !isFromChart(object)).length,
  };
}

function releaseResults({ name, releases }: ClusterPlan, differ: Differ, secrets: Secrets): ReleaseResult[] {
  return releases
    .filter(({ verdict }) => verdict !== "unchanged")
    .map(({ object, verdict, reason, deploys, notDeployed, isRoutine, commits = [] }) => {
      const { text, images } = differ.ofRenders(deploys);
      return {
        cluster: name,
        namespace: object.namespace ?? "default",
        name: object.name,
        verdict,
        reason: secrets.hide(reason),
        diff: text,
        ignoredDiff: differ.ofRenders(notDeployed).text,
        images,
        routine: isRoutine ?? false,
        commits: commits.map(({ commit, date, subject }) => ({ commit, date, subject: secrets.hide(subject) })),
      };
    });
}

function objectResults({ name, objects, base, head }: ClusterPlan, differ: Differ): ObjectResult[] {
  return [...objects.changes.values()].flatMap((change) => {
    const object = change.after ?? change.before;
    // What a chart renders is shown in the diff of its release.
    if (!object || isFromChart(object)) return [];
    const { text, images } = differ.ofObject(change, base, head);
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

export function orderOf({ severity, locations: [first], rule, message }: Finding): string {
  // That nothing will deploy comes before anything else that is wrong with the change.
  const rank = rule === "build-failed" && severity === "warning" ? "" : SEVERITIES.indexOf(severity);
  return [rank, first?.file, String(first?.line).padStart(7, "0"), rule, message].join("\0");
}

export async function assembleReport(review: Review, moreNotes: readonly string[] = []): Promise<Report> {
  const { workspace, plans, base, head, changedPaths, everything } = review;
  const { revisions, settings } = workspace;
  const { groups, silenced } = groupProblems(review.problems, settings, plans);
  const [secrets, accepted] = await Promise.all([
    learnSecrets(workspace, plans, review.problems),
    groups.length > 0 ? acceptancesIn(workspace) : [],
  ]);
  const differ = new Differ(secrets);
  const context = {
    base: changedPaths.length > 0 ? base : undefined,
    head,
    secrets,
    differ,
    accepted,
  };
  const skipped = uniqueBy(plans.flatMap(skippedIn), (each) => JSON.stringify(each)).map((each) => ({
    ...each,
    reason: secrets.hide(each.reason),
  }));
  return {
    schemaVersion: 1,
    base: revisions.base?.commit ?? null,
    head: revisions.headName,
    scope: everything ? "all" : "change",
    clusters: plans.map((plan) => summaryOf(plan.head)),
    releases: sortedBy(
      plans.flatMap((plan) => releaseResults(plan, differ, secrets)),
      ({ cluster, namespace, name }) => [cluster, namespace, name].join("\0"),
    ),
    objects: sortedBy(
      plans.flatMap((plan) => objectResults(plan, differ)),
      ({ cluster, kind, namespace, name }) => [cluster, kind, namespace, name].join("\0"),
    ),
    findings: sortedBy(
      groups.map((group) => toFinding(group, context)),
      orderOf,
    ),
    skipped: sortedBy(skipped, ({ cluster, subject, reason }) => [cluster, subject, reason].join("\0")),
    silenced,
    notes: [...notesOn(review), ...moreNotes],
    policyEdits: policyEdits(base, head, changedPaths).map(({ span, label }) => toLocation(span, label, context)),
  };
}
