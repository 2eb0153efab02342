import { declare } from "../../../build/declared/declare.js";
import type { Declared } from "../../../build/declared/model.js";
import { discoverRoots } from "../../../build/discovery/discover.js";
import { declareAll } from "../../../build/fleet.js";
import type { Workspace } from "../../../build/workspace.js";
import { describeObject } from "../../../flux/kube-object.js";
import { lazy, remember, unique } from "../../../lib/collections.js";
import type { Tree } from "../../../lib/git/tree.js";
import type { Version } from "../../../lib/version.js";
import { makeSettings, type Settings } from "../../../load/config/settings.js";
import type { Problem } from "../../../plan/problem.js";
import { groupProblems } from "../../../report/findings/merge.js";
import { acceptancesIn, isAccepted } from "../../../report/findings/suppressions.js";
import type { ReviewedTree } from "../../fix/attempt.js";
import type { Disk } from "../../fix/disk.js";
import { fieldsLostOn, supersededApis } from "../../fix/migration/wanted.js";
import type { Reviewer } from "../../fix/prove.js";
import { assembleReport } from "../check/assemble-report.js";
import { reviewForFix } from "../check/merge-into-tip.js";
import { type Review, revisionOf } from "../check/review.js";

/** The workspace as it would be with other files in the working tree. */
function at(workspace: Workspace, tree: Tree): Workspace {
  const { revisions } = workspace;
  return { ...workspace, revisions: { ...revisions, head: { ...revisions.head, tree } } };
}

/** Builds all clusters, including those that --path leaves out. */
async function buildEvery(workspace: Workspace, tree: Tree): Promise<Declared[]> {
  const revision = revisionOf({ tree, commit: undefined }, "head");
  const chosen = await declareAll(workspace, revision);
  if (!workspace.options.paths?.length) return chosen;
  const unnamed = { ...workspace, options: { ...workspace.options, paths: undefined } };
  const others = (await discoverRoots(unnamed, tree)).filter(
    ({ path, parts }) => !parts && !chosen.some(({ clusterRoot }) => clusterRoot.path === path),
  );
  return [
    ...chosen,
    ...(await Promise.all(
      others.map((clusterRoot) => declare({ workspace, clusterRoot, revision, fetches: () => true })),
    )),
  ];
}

/** `--flux-version` applies to the selected clusters. The others keep their own version, if they have one. */
async function settingsForAll(workspace: Workspace, chosen: readonly string[]): Promise<Settings> {
  const { options, settings, revisions } = workspace;
  if (options.fluxVersion === undefined) return settings;
  const withoutFlag = await makeSettings({ ...options, fluxVersion: undefined }, settings.config);
  const clusters = await buildEvery({ ...workspace, settings: withoutFlag }, revisions.head.tree);
  const keepsOwn = (name: string): boolean =>
    !chosen.includes(name) && clusters.some(({ clusterRoot, flux }) => clusterRoot.name === name && flux !== null);
  return { ...settings, forCluster: (name) => (keepsOwn(name) ? withoutFlag : settings).forCluster(name) };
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

export interface FixReviewer extends Reviewer {
  /** The result of `check` with the user's flags. */
  review(tree: Tree): Promise<Review>;
}

/** The findings that have a repair, and the migrations that `check` does not report yet. */
function repairableIn({ problems, plans, everything, workspace }: Review, to: Version | undefined): Problem[] {
  const upcoming = plans.flatMap(({ head }) => [
    ...(everything ? supersededApis(head) : []),
    ...(to ? fieldsLostOn(head, to) : []),
  ]);
  return [
    ...problems.filter(({ repair }) => repair),
    ...upcoming.filter(({ rule }) => workspace.settings.config.rules?.[rule] !== "off"),
  ];
}

/** `to` is a later Flux version to prepare for. */
export async function reviewerFor(given: Workspace, disk: Disk, to: Version | undefined): Promise<FixReviewer> {
  const first = await reviewForFix(given);
  // A run that started with no change checks everything, and must keep doing so once the fixes make one.
  const workspace = { ...given, options: { ...given.options, all: first.everything } };
  const isPartial = Boolean(given.options.clusters?.length || given.options.paths?.length);
  const forAll = lazy(async (): Promise<Workspace> => {
    const wide = { ...workspace, options: { ...workspace.options, clusters: undefined } };
    const chosen = first.plans.map(({ name }) => name);
    return isPartial ? { ...wide, settings: await settingsForAll(wide, chosen) } : workspace;
  });
  const accepted = lazy(() => acceptancesIn(workspace));
  const reviews = new WeakMap([[first.head, Promise.resolve(first)]]);
  const wideReviews = new WeakMap<Tree, Promise<Review>>();
  const builds = new WeakMap<Tree, Promise<Declared[]>>();
  const review = (tree: Tree): Promise<Review> => remember(reviews, tree, () => reviewForFix(at(workspace, tree)));
  const reviewAll = (tree: Tree): Promise<Review> =>
    isPartial ? remember(wideReviews, tree, async () => reviewForFix(at(await forAll(), tree))) : review(tree);
  const unsuppressed = async ({ plans }: ReviewedTree, problems: readonly Problem[]): Promise<Problem[]> => {
    const shown = groupProblems(problems, workspace.settings, plans).groups.flat();
    const acceptances = shown.length > 0 ? await accepted() : [];
    return shown.map(({ problem }) => problem).filter((each) => !isAccepted(each, acceptances));
  };
  return {
    unsuppressed,
    review,
    reviewAll,
    buildAll: (tree) => remember(builds, tree, async () => buildEvery(at(await forAll(), tree), tree)),
    tips: lazy(() => tipsOf(workspace)),
    requireWritable: (file) => void disk.original(file),
    async findings(tree: Tree): Promise<{ outcome: Review; wanted: Problem[] }> {
      const outcome = await review(tree);
      return { outcome, wanted: await unsuppressed(outcome, repairableIn(outcome, to)) };
    },
    async describe(tree: Tree, problem: Problem): Promise<string> {
      const { findings } = await assembleReport({ ...(await reviewAll(tree)), problems: [problem] });
      return findings[0]?.message ?? describeObject(problem.subject);
    },
  };
}
