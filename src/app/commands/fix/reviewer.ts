import { declare } from "../../../build/declared/declare.js";
import type { Declared } from "../../../build/declared/model.js";
import { discoverRoots } from "../../../build/discovery/discover.js";
import { type ClusterScope, declareAll } from "../../../build/fleet.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject } from "../../../flux/kube-object.js";
import { lazy, remember, unique } from "../../../lib/collections.js";
import type { Tree } from "../../../lib/git/tree.js";
import type { Version } from "../../../lib/version.js";
import { makeSettings } from "../../../load/config/settings.js";
import type { Problem } from "../../../plan/problem.js";
import { groupProblems } from "../../../report/findings/merge.js";
import { isAccepted, suppressionsIn } from "../../../report/findings/suppressions.js";
import type { Review } from "../../../rules/rule.js";
import type { Disk } from "../../fix/disk.js";
import { fieldsLostOn, supersededApis } from "../../fix/migration/wanted.js";
import type { Reviewer } from "../../fix/prove.js";
import { reportOn } from "../check/assemble-report.js";
import { reviewForFix } from "../check/merge-into-tip.js";
import { requestedComparison } from "../check/review.js";

/** Builds the clusters of `scope`, and also those that --path leaves out. */
async function buildEvery(workspace: Workspace, tree: Tree, scope: ClusterScope): Promise<Declared[]> {
  const chosen = await declareAll(workspace, { tree, scope });
  if (!scope.paths?.length) return chosen;
  const request = { workspace, revision: { tree, id: "head" }, fetches: () => true };
  const others = (await discoverRoots(workspace, tree))
    .filter(({ path, parts }) => !parts && !chosen.some(({ clusterRoot }) => clusterRoot.path === path))
    .map((clusterRoot) => declare({ ...request, clusterRoot, settings: scope.settingsOf(clusterRoot.name) }));
  return [...chosen, ...(await Promise.all(others))];
}

/** `scope` without `--cluster`. `--flux-version` applies to the chosen clusters, and to others with no version of their own. */
async function widened(workspace: Workspace, scope: ClusterScope, chosen: readonly string[]): Promise<ClusterScope> {
  const { options, settings, revisions } = workspace;
  const wide = { ...scope, clusters: undefined };
  if (options.fluxVersion === undefined) return wide;
  const withoutFlag = await makeSettings({ ...options, fluxVersion: undefined }, settings.source);
  const clusters = await buildEvery(workspace, revisions.head.tree, { ...wide, settingsOf: withoutFlag.forCluster });
  const keepsOwn = (name: string): boolean =>
    !chosen.includes(name) && clusters.some(({ clusterRoot, flux }) => clusterRoot.name === name && flux !== null);
  return { ...wide, settingsOf: (name) => (keepsOwn(name) ? withoutFlag : settings).forCluster(name) };
}

async function tipsOf({ options, settings, revisions }: Workspace): Promise<Tree[]> {
  const { repository, defaultBranch, target } = revisions;
  const branch = options.base ?? settings.targetBranch ?? defaultBranch;
  if (!repository || !branch) return [];
  const refs = [branch, `refs/remotes/origin/${branch}`, `${branch}@{upstream}`];
  const commits = await Promise.all(refs.map((ref) => repository.commitOf(ref)));
  return Promise.all(
    unique([...commits, target?.commit]).flatMap((commit) => (commit ? [repository.treeAt(commit)] : [])),
  );
}

/** The findings that have a repair, and the migrations that `check` does not report yet. */
function repairableIn({ problems, plans, everything, workspace }: Review, to: Version | undefined): Problem[] {
  const upcoming = plans.flatMap(({ head }) => [
    ...(everything ? supersededApis(head) : []),
    ...(to ? fieldsLostOn(head, to) : []),
  ]);
  return [
    ...problems.filter(({ repair }) => repair),
    ...upcoming.filter(({ rule, cluster }) => workspace.settings.severityOf(rule, cluster) !== "off"),
  ];
}

/** `to` is a later Flux version to prepare for. */
export async function reviewerFor(workspace: Workspace, disk: Disk, to: Version | undefined): Promise<Reviewer> {
  const requested = requestedComparison(workspace);
  const first = await reviewForFix(workspace, requested);
  // A run that started with no change checks everything, and must keep doing so once the fixes make one.
  const reviewIn = (scope: ClusterScope, tree: Tree, base = requested.base): Promise<Review> =>
    reviewForFix(workspace, { ...requested, base, head: { ...requested.head, tree }, scope, all: first.everything });
  const chosen = first.plans.map(({ name }) => name);
  const wideScope = lazy(async () =>
    first.hasEveryCluster ? requested.scope : widened(workspace, requested.scope, chosen),
  );
  const accepted = lazy(() => suppressionsIn(workspace));
  const reviews = new WeakMap([[first.head, Promise.resolve(first)]]);
  const wideReviews = new WeakMap<Tree, Promise<Review>>();
  const builds = new WeakMap<Tree, Promise<Declared[]>>();
  const review = (tree: Tree): Promise<Review> => remember(reviews, tree, () => reviewIn(requested.scope, tree));
  const reviewAll = (tree: Tree): Promise<Review> =>
    first.hasEveryCluster ? review(tree) : remember(wideReviews, tree, async () => reviewIn(await wideScope(), tree));
  const unsuppressed = async ({ plans }: Review, problems: readonly Problem[]): Promise<Problem[]> => {
    const shown = groupProblems(problems, workspace.settings, plans).groups.flat();
    const suppressions = shown.length > 0 ? await accepted() : [];
    return shown.filter((each) => !isAccepted(each, suppressions));
  };
  return {
    unsuppressed,
    review,
    reviewAll: async (tree, base) =>
      base && requested.base ? reviewIn(await wideScope(), tree, { ...requested.base, tree: base }) : reviewAll(tree),
    buildAll: (tree) => remember(builds, tree, async () => buildEvery(workspace, tree, await wideScope())),
    tips: lazy(() => tipsOf(workspace)),
    requireWritable: (file) => void disk.original(file),
    toRepair: (reviewed) => unsuppressed(reviewed, repairableIn(reviewed, to)),
    async describe(tree: Tree, problem: Problem): Promise<string> {
      const { findings } = await reportOn({ ...(await reviewAll(tree)), problems: [problem] });
      return findings[0]?.message ?? describeObject(problem.subject);
    },
  };
}
