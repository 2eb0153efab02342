// A new cluster usually starts as a copy of another. The change did not cause the problems that the two share.
import { declare } from "../../../build/declared/declare.js";
import type { ClusterRoot } from "../../../build/declared/model.js";
import { discoverRoots } from "../../../build/discovery/discover.js";
import type { ClusterScope } from "../../../build/fleet.js";
import { baseName, childPath, isWithin } from "../../../lib/paths.js";
import { countOf } from "../../../lib/phrases.js";
import { newProblems, type Problem } from "../../../plan/problem.js";
import { checkChange } from "../../../rules/engine/check-change.js";
import { checkCluster } from "../../../rules/engine/check-cluster.js";
import type { Review } from "../../../rules/rule.js";

/** The cluster at the base whose directory is most like the new one's: by file names, and more so by content. */
async function originalOf({ workspace, base, head }: Review, copy: ClusterRoot): Promise<ClusterRoot | undefined> {
  const files = [...head.subtree(copy.path).files];
  const scored = (await discoverRoots(workspace, base)).map((root) => {
    const points = files.map(([path, { id }]): number => {
      const old = base.files.get(childPath(root.path, path));
      return old ? (old.id === id ? 2 : 1) : 0;
    });
    return { root, score: points.reduce((sum, each) => sum + each, 0) };
  });
  return scored.filter(({ score }) => score > 0).sort((a, b) => b.score - a.score)[0]?.root;
}

/** The problems that would be reported if a change added the original cluster, as it is at the base. */
async function problemsOf(review: Review, clusterRoot: ClusterRoot, scope: ClusterScope): Promise<Problem[]> {
  const { workspace, base: tree } = review;
  const without = tree.filter((path) => !isWithin(path, clusterRoot.path));
  const revision = { tree, id: "base", otherTree: without };
  const settings = scope.settingsOf(clusterRoot.name);
  const head = await declare({ workspace, clusterRoot, revision, settings, fetches: () => true });
  const pair = { base: undefined, head };
  const plan = await checkCluster(workspace, pair, { everything: false, baseCommit: undefined, pairs: [pair] });
  const changedPaths = tree.pathsUnder(clusterRoot.path);
  return checkChange({ ...review, plans: [plan], base: without, head: tree, changedPaths, removedClusters: [] });
}

/** A problem of the original as the copy would have it. Some are identified by a path that holds the cluster's name. */
function asInCopy(problem: Problem, original: ClusterRoot, copy: ClusterRoot): Problem[] {
  const moved = (text: string): string =>
    text
      .replaceAll(`${original.path}/`, `${copy.path}/`)
      .replaceAll(`/${baseName(original.path)}/`, `/${baseName(copy.path)}/`);
  const { kind, namespace, name } = problem.subject;
  const same = { ...problem, cluster: copy.name };
  return [same, { ...same, subject: { kind, namespace, name: moved(name) }, detail: moved(problem.detail ?? "") }];
}

/** The old cluster may run on what it applied earlier, but a new one has nothing, so a failure is always reported. */
function mayBeInherited({ rule, isFatal, stops }: Problem): boolean {
  return !isFatal && stops === undefined && rule !== "not-checked";
}

/** Leaves out the problems that each new cluster shares with the one that it was copied from. */
export async function withoutInherited(review: Review, scope: ClusterScope): Promise<Review> {
  if (review.everything) return review;
  const inherited = new Set<Problem>();
  const notes: string[] = [];
  for (const { clusterRoot: copy } of review.plans.flatMap(({ base, head }) => (base ? [] : head))) {
    const own = review.problems.filter((each) => each.cluster === copy.name && mayBeInherited(each));
    const original = own.length > 0 && (await originalOf(review, copy));
    if (!original) continue;
    const known = (await problemsOf(review, original, scope)).flatMap((each) => asInCopy(each, original, copy));
    const fresh = new Set(newProblems(known, own));
    const shared = own.filter((each) => !fresh.has(each));
    for (const each of shared) inherited.add(each);
    const count = countOf(shared.length, "problem");
    if (shared.length > 0)
      notes.push(`The new cluster ${copy.name} shares ${count} with ${original.name}, which only --all reports.`);
  }
  return { ...review, problems: review.problems.filter((each) => !inherited.has(each)), notes };
}
