import { countReleases } from "../../../build/declared/count-releases.js";
import { type Declared, isFromChart } from "../../../build/declared/model.js";
import type { Secrets } from "../../../build/secrets/secrets.js";
import type { Workspace } from "../../../build/workspace.js";
import { directionOfImages, jumpOfChart } from "../../../flux/version-jumps.js";
import { sortedBy, uniqueBy } from "../../../lib/collections.js";
import { type Problem, SEVERITIES } from "../../../plan/problem.js";
import { Differ } from "../../../report/findings/differ.js";
import { learnSecrets } from "../../../report/findings/learn-secrets.js";
import { toLocation } from "../../../report/findings/location.js";
import { groupProblems, toFinding } from "../../../report/findings/merge.js";
import { policyEdits } from "../../../report/findings/policy-edits.js";
import { suppressionsIn } from "../../../report/findings/suppressions.js";
import type { ClusterSummary, Finding, ObjectResult, ReleaseResult, Report } from "../../../report/report.js";
import type { ReportedCluster } from "../../../report/reported-cluster.js";
import { skippedItemsOf } from "../../../report/skipped.js";
import type { Change, Review } from "../../../rules/rule.js";
import { notesOn } from "./notes.js";

export function summaryOf(declared: Declared): ClusterSummary {
  const { clusterRoot, flux, kube, owners } = declared;
  return {
    name: clusterRoot.name,
    path: clusterRoot.path || ".",
    fluxVersion: flux?.text ?? null,
    kubeVersion: kube?.text ?? null,
    kustomizations: [...owners.values()].filter(
      ({ kind, manifest }) => kind === "Kustomization" && manifest && !isFromChart(manifest),
    ).length,
    helmReleases: countReleases(declared),
  };
}

function releaseResults({ name, releases }: ReportedCluster, differ: Differ, secrets: Secrets): ReleaseResult[] {
  return releases
    .filter(({ verdict }) => verdict !== "unchanged")
    .map((release) => {
      const { object, verdict, reason, deploys, notDeployed, isRoutine, charts, commits = [] } = release;
      const [deployed, ignored] = [differ.ofRenders(deploys), differ.ofRenders(notDeployed)];
      const { values, images } = isRoutine ? { values: [], images: [] } : differ.ofValues(release);
      const isUnrendered = !deploys && ["install", "upgrade", "reinstall"].includes(verdict);
      const shipped = isUnrendered ? images : deployed.images;
      const versionJump =
        (verdict === "upgrade" || verdict === "reinstall") &&
        (jumpOfChart(object.name, charts?.base, charts?.head)?.direction ?? directionOfImages(shipped));
      return {
        cluster: name,
        namespace: object.namespace ?? "default",
        name: object.name,
        verdict,
        reason: secrets.hide(reason),
        diff: deployed.text,
        ignoredDiff: ignored.text,
        images: shipped,
        ...(versionJump && { versionJump }),
        values,
        objects: deployed.objects,
        ignoredObjects: ignored.objects,
        routine: isRoutine ?? false,
        commits: commits.map(({ commit, date, subject }) => ({ commit, date, subject: secrets.hide(subject) })),
      };
    });
}

function objectResults({ name, objects, base, head }: ReportedCluster, differ: Differ): ObjectResult[] {
  return [...(objects?.changes.values() ?? [])].flatMap((change) => {
    const object = change.after ?? change.before;
    // What a chart renders is shown in the diff of its release.
    if (!object || isFromChart(object)) return [];
    return [
      {
        cluster: name,
        kind: object.kind,
        namespace: object.namespace,
        name: object.name,
        change: change.change,
        ...differ.ofObject(change, object, base, head),
      },
    ];
  });
}

export function keyOfRelease({ cluster, namespace, name }: ReleaseResult): string {
  return [cluster, namespace, name].join("\0");
}

export function orderOf({ severity, locations: [first], rule, message }: Finding): string {
  // This warning says that nothing will deploy, so it goes before every other finding.
  const rank = rule === "build-failed" && severity === "warning" ? "" : SEVERITIES.indexOf(severity);
  return [rank, first?.file, String(first?.line).padStart(7, "0"), rule, message].join("\0");
}

interface Results {
  readonly clusters: readonly ReportedCluster[];
  readonly problems: readonly Problem[];
  readonly notes?: readonly string[];
  /** Absent for `audit` and `upgrade`, which look at one revision. */
  readonly change?: Change;
}

export function reportOn(review: Review, more: readonly string[] = []): Promise<Report> {
  const notes = [...(review.notes ?? []), ...more];
  return assembleReport(review.workspace, { clusters: review.plans, problems: review.problems, notes, change: review });
}

export async function assembleReport(workspace: Workspace, results: Results): Promise<Report> {
  const { clusters, problems, notes = [], change } = results;
  const { revisions, settings } = workspace;
  const head = change?.head ?? revisions.head.tree;
  const edits = change ? await policyEdits(change) : [];
  const { groups, silenced } = groupProblems(problems, settings, clusters);
  const [secrets, accepted] = await Promise.all([
    learnSecrets(workspace, clusters, problems),
    groups.length > 0 ? suppressionsIn(workspace) : [],
  ]);
  const differ = new Differ(secrets);
  const base = change?.changedPaths.length ? change.base : undefined;
  const context = { base, head, secrets, differ, accepted };
  const skipped = uniqueBy(skippedItemsOf(clusters, problems, change), (each) => JSON.stringify(each)).map((each) => ({
    ...each,
    reason: secrets.hide(each.reason),
  }));
  const releases = clusters.flatMap((cluster) => releaseResults(cluster, differ, secrets));
  const findings = groups.map((group) => toFinding(group, context));
  return {
    schemaVersion: 1,
    base: revisions.base?.commit ?? null,
    head: revisions.headName,
    scope: change && !change.everything ? "change" : "all",
    clusters: clusters.map((cluster) => summaryOf(cluster.head)),
    releases: sortedBy(releases, keyOfRelease),
    objects: sortedBy(
      clusters.flatMap((cluster) => objectResults(cluster, differ)),
      ({ cluster, kind, namespace, name }) => [cluster, kind, namespace, name].join("\0"),
    ),
    findings: sortedBy(findings, orderOf),
    skipped: sortedBy(skipped, ({ cluster, subject, reason }) => [cluster, subject, reason].join("\0")),
    silenced,
    notes: [...notesOn(workspace, clusters, head), ...notes],
    policyEdits: edits.map(({ span, label, weakens }) => ({ ...toLocation(span, label, context), weakens })),
  };
}
