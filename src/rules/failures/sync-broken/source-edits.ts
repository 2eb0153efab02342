// Edits to the root source. Once Flux has applied one that stops it from fetching, no later commit can undo that.

import { declare } from "../../../build/declared/declare.js";
import { knownObject } from "../../../build/declared/known-objects.js";
import { isMadeElsewhere } from "../../../build/declared/made-elsewhere.js";
import type { Declared } from "../../../build/declared/model.js";
import { objectKey } from "../../../build/declared/resource-index.js";
import { discoverRoots } from "../../../build/discovery/discover.js";
import { preloadYaml } from "../../../lib/git/tree.js";
import { sameJson, stringAt } from "../../../lib/json.js";
import { describeRef, type FollowedRef, findLocally, followedRef } from "../../../load/sources/git-ref.js";
import { repositoryIdentity } from "../../../load/sources/git-url.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { CheckedCluster } from "../../rule.js";
import { type SyncSettings, secretOf } from "./sync-settings.js";

export type SyncProblem = Omit<ProblemDetails, "subject">;

export interface SyncEdit {
  readonly plan: CheckedCluster;
  readonly old: SyncSettings;
  readonly now: SyncSettings;
}

const urlOf = ({ source }: SyncSettings): string => stringAt(source, "url") ?? "";
const usesSsh = (settings: SyncSettings): boolean => urlOf(settings).startsWith("ssh://");

function ofUrl({ plan, old, now }: SyncEdit): SyncProblem | undefined {
  const [from, to] = [old, now].map((each) => repositoryIdentity(urlOf(each)));
  const remotes = plan.head.request.workspace.revisions.remotes.map(({ url }) => repositoryIdentity(url));
  if (!from || !to || from === to || remotes.includes(to) || now.isUnknown(urlOf(now))) return undefined;
  // Git says nothing about which artifact or bucket a merge is published to.
  const isGit = now.sourceKind === "GitRepository";
  const leavesThisRepository = isGit && remotes.includes(from);
  return {
    severity: leavesThisRepository ? "error" : isGit ? "warning" : "notice",
    detail: "url",
    message: `Flux will sync ${to} instead of ${from}${leavesThisRepository ? ", which is this repository" : ""}`,
    help: "correct the URL; if the repository moves, first push this commit there and give Flux's credentials access to it",
    locations: now.locate("url", "the root source"),
  };
}

/** Why Flux would not stay on a ref that this clone has. */
async function flawAt(head: Declared, commit: string, ref: FollowedRef): Promise<string | undefined> {
  const { workspace } = head.request;
  const { path } = head.clusterRoot;
  const tree = await workspace.revisions.repository?.treeAt(commit);
  if (!tree) return undefined;
  if (!tree.isDirectory(path)) return `which has no ${path}`;
  await preloadYaml(tree);
  const clusterRoot = (await discoverRoots(workspace, tree)).find((each) => each.path === path);
  if (!clusterRoot) return undefined;
  const request = { workspace, clusterRoot, revision: { tree, id: commit }, settings: head.settings };
  const there = (await declare({ ...request, fetches: () => false, only: new Set() })).sources.rootFollows;
  return there && !sameJson({ ...there }, { ...ref })
    ? `where the same settings say ${describeRef(there)}, so Flux will keep switching between the two`
    : undefined;
}

async function ofRef({ plan: { head }, old, now }: SyncEdit): Promise<SyncProblem | undefined> {
  if (now.sourceKind !== "GitRepository" || !old.source || !now.source) return undefined;
  const [from, to] = [followedRef(old.source), followedRef(now.source)];
  const { revisions, settings } = head.request.workspace;
  const target = settings.targetBranch ?? revisions.defaultBranch;
  // A cluster that follows a tag or a commit gets this edit in some other way than by the merge.
  if (from.type !== "branch" || now.isUnknown(to.value) || old.isUnknown(from.value)) return undefined;
  if (to.type === "branch" && (to.value === from.value || to.value === target)) return undefined;
  const commit = revisions.repository && (await findLocally(revisions.repository, to));
  const flaw = commit ? await flawAt(head, commit, to) : "which this clone does not have";
  if (!flaw) return undefined;
  return {
    detail: "ref",
    message: `Flux will stop following ${describeRef(from)} and follow ${describeRef(to)}, ${flaw}`,
    help: `correct the ref, or first create it from a commit that has this edit${commit ? "" : "; if it exists, fetch it"}`,
    notes: commit ? [] : [`if it does not exist, no later commit to ${from.value} can repair this`],
    locations: now.locate("ref", "the root source"),
  };
}

function ofCredentials({ plan, old, now }: SyncEdit): SyncProblem | undefined {
  const [from, to] = [secretOf(old), secretOf(now)];
  const common = { detail: "credentials", locations: now.locate("secretRef", "the root source") };
  if (!to) {
    const usesCloudIdentity = (stringAt(now.source, "provider") ?? "generic") !== "generic";
    if (usesCloudIdentity || now.source?.serviceAccountName || (!from && (!usesSsh(now) || usesSsh(old))))
      return undefined;
    const consequence = usesSsh(now) ? "which an ssh URL needs" : "so Flux can fetch it only if it is public";
    return {
      ...common,
      severity: usesSsh(now) ? "error" : "warning",
      message: `the root source has no ${now.secretField} after this change, ${consequence}`,
      help: `set ${now.secretField} to ${from ? `the Secret ${from}, which it uses now` : "a Secret with an ssh key"}`,
    };
  }
  if (now.isUnknown(to)) return undefined;
  const { head, objects, brought } = plan;
  const ref = { target: "", kind: "Secret", namespace: now.namespace, name: to };
  const change = objects.changes.get(objectKey(ref))?.change;
  const [root] = head.owners.values();
  if (brought.some(({ rule, subject }) => rule === "reference-missing" && subject === root?.source?.object))
    return undefined;
  const isKnown = (): boolean =>
    isMadeElsewhere(head.index, ref, head.facts) || typeof knownObject(head, { ...ref, group: "" }) === "object";
  if (change === "delete" && !isKnown())
    return {
      ...common,
      message: `Flux will delete the Secret ${to}, which the root source needs to fetch`,
      help: "keep the Secret, or first merge the annotation kustomize.toolkit.fluxcd.io/prune: disabled on it",
    };
  // An ssh URL works only with a Secret, so if the base names none, it does not show the one in use.
  if (!from && usesSsh(old)) return undefined;
  if (from !== to && !head.index.find(ref) && !isKnown())
    return {
      ...common,
      severity: "warning",
      message: `the root source will fetch with the Secret ${to}${from ? ` instead of ${from}` : ""}, and Git does not show that it exists`,
      help: "create the Secret in the cluster before the merge, and list it under external in .prefluxrc",
    };
  if (from !== to || change || usesSsh(old) === usesSsh(now)) return undefined;
  return {
    detail: "credentials",
    severity: "warning",
    message: `the root source changes to ${usesSsh(now) ? "ssh" : "https"}, which needs other keys in the Secret ${to} than it uses now`,
    help: `before the merge, add ${usesSsh(now) ? "identity and known_hosts" : "a username and password"} to the Secret`,
    locations: now.locate("url", "the root source"),
  };
}

/** A move to another kind of source changes the URL, the ref and the credentials on purpose, so it is not judged. */
export async function sourceProblems(edit: SyncEdit): Promise<SyncProblem[]> {
  const { old, now } = edit;
  if (!old.source || !now.source || old.sourceKind !== now.sourceKind) return [];
  const problem = ofUrl(edit) ?? (await ofRef(edit)) ?? ofCredentials(edit);
  return problem ? [problem] : [];
}
