import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { ciScope } from "../../src/app/commands/ci-scope.js";
import { readJob } from "../../src/app/forges/job.js";
import { bootstrap } from "../support/fleet.js";
import { branchPipeline, mergeRequestPipeline, runnerClone } from "../support/gitlab.js";
import { git, HostedRepository } from "../support/hosted-repository.js";

/** A branch of three commits, since whose start main has moved. */
function history(files = {}) {
  const hosted = new HostedRepository({ a: "1", ...files });
  const forkPoint = hosted.commit("main", { a: "2" });
  const [, previous, head] = ["1", "2", "3"].map((text) => hosted.commit("topic", { b: text }));
  const tip = hosted.commit("main", { a: "3" });
  return { hosted, forkPoint, previous, head, tip };
}

const scopeIn = (repo: string, env: object, options = {}) => ciScope(readJob({ ...env }), { repo, ...options });

describe("a GitLab merge request", () => {
  test.each([1, 20])("in a detached pipeline of depth %i has the merge base, and the target's tip", async (depth) => {
    const { hosted, forkPoint, head, tip } = history();
    const clone = runnerClone(hosted, head, depth);
    expect(await scopeIn(clone, mergeRequestPipeline(hosted))).toMatchObject({
      baseCommit: forkPoint,
      mergeInto: { name: "main", commit: tip },
      targetBranch: "main",
    });
    expect(git(clone, "for-each-ref", "--format=%(refname)")).toBe("refs/pipelines/1");
  });

  test("in a merged results pipeline or a merge train has the commit that it was merged into", async () => {
    const { hosted, forkPoint, head, tip } = history();
    const merged = (commit: string, type: string, target: string) =>
      scopeIn(runnerClone(hosted, commit, 1), {
        ...mergeRequestPipeline(hosted),
        CI_COMMIT_SHA: commit,
        CI_MERGE_REQUEST_EVENT_TYPE: type,
        CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: head,
        CI_MERGE_REQUEST_TARGET_BRANCH_SHA: target,
      });
    const [merge, squash] = [hosted.testMerge("topic"), hosted.squash("topic", "Title")];
    hosted.commit("main", { a: "4" });
    expect(await merged(merge, "merged_result", tip)).toMatchObject({ baseCommit: tip, mergeInto: undefined });
    expect(await merged(merge, "merge_train", forkPoint)).toMatchObject({ baseCommit: tip });
    expect(await merged(squash, "merge_train", tip)).toMatchObject({ baseCommit: tip, mergeInto: undefined });
  });

  test("in a fork is not compared with the fork's own stale main", async () => {
    const { hosted, forkPoint, head, tip } = history();
    const fork = path.join(hosted.root, "fork");
    git(hosted.root, "clone", "--bare", "--no-local", "--single-branch", "--branch=topic", hosted.origin, fork);
    git(fork, "branch", "main", `${forkPoint}~1`);
    fs.symlinkSync(hosted.origin, `${hosted.origin}.git`);
    const inFork = (parent: string) =>
      scopeIn(runnerClone(hosted, head, 20, fork), {
        ...mergeRequestPipeline(hosted),
        CI_PROJECT_ID: "6",
        CI_MERGE_REQUEST_PROJECT_URL: pathToFileURL(parent).href,
      });
    expect(await inFork(hosted.origin)).toMatchObject({ baseCommit: forkPoint, mergeInto: { commit: tip } });
    expect(await inFork(path.join(hosted.root, "private"))).toMatchObject({ baseCommit: forkPoint });
  });

  test("that is empty, or has been merged since, still has a base", async () => {
    const { hosted, forkPoint, head } = history();
    const env = mergeRequestPipeline(hosted);
    const empty = await scopeIn(runnerClone(hosted, forkPoint), { ...env, CI_COMMIT_SHA: forkPoint });
    expect(empty).toMatchObject({ baseCommit: forkPoint, all: false });
    git(hosted.origin, "merge", "--no-edit", "topic");
    expect(await scopeIn(runnerClone(hosted, head), env)).toMatchObject({ baseCommit: forkPoint });
  });

  test("offline uses the base that the clone has, and is an error without one", async () => {
    const { hosted, forkPoint, head } = history();
    const [env, shallow] = [mergeRequestPipeline(hosted), runnerClone(hosted, head, 1)];
    expect(await scopeIn(runnerClone(hosted, head), env, { offline: true })).toMatchObject({ baseCommit: forkPoint });
    await expect(scopeIn(shallow, env, { offline: true })).rejects.toThrow(
      /cannot be checked.*--offline.*GIT_DEPTH: 0/,
    );
    git(shallow, "remote", "set-url", "origin", `${shallow}/gone`);
    await expect(scopeIn(shallow, env)).rejects.toThrow(/cannot be checked.*fatal/);
    expect(await scopeIn(shallow, env, { all: true })).toMatchObject({ baseIsOptional: true });
  });

  test("gives way to the flags, and says nothing about another repository", async () => {
    const { hosted, previous, head } = history();
    const [env, clone] = [mergeRequestPipeline(hosted), runnerClone(hosted, head, 1)];
    expect(await scopeIn(clone, env, { base: "HEAD~1" })).toMatchObject({
      baseCommit: previous,
      targetBranch: undefined,
    });
    for (const options of [{ staged: true }, { head: previous }, { base: "mian" }])
      expect(await scopeIn(clone, env, options)).toBeUndefined();
    expect(await scopeIn(new HostedRepository({ other: "1" }).origin, env)).toBeUndefined();
  });
});

describe("a GitLab branch pipeline", () => {
  test("checks a branch as a whole, and the default branch push by push", async () => {
    const { hosted, forkPoint, previous, head, tip } = history();
    const baseOf = async (commit: string, branch: string, before?: string) =>
      (await scopeIn(runnerClone(hosted, commit, 1), branchPipeline(commit, branch, before))).baseCommit;
    expect(await baseOf(head, "topic")).toBe(forkPoint);
    expect(await baseOf(head, "topic", previous)).toBe(forkPoint);
    expect(await baseOf(tip, "main", forkPoint)).toBe(forkPoint);
    expect(await baseOf(tip, "main")).toBe(tip);
    await expect(baseOf(tip, "main", "1".repeat(40))).rejects.toThrow("1111111 could not be fetched");
  });

  test("checks a branch that Flux syncs push by push", async () => {
    const synced = Object.entries(bootstrap("staging")).map(([file, text]) => [
      file,
      `${text}`.replace("branch: main", "branch: topic"),
    ]);
    const { hosted, previous, head } = history(Object.fromEntries(synced));
    const scope = await scopeIn(runnerClone(hosted, head), branchPipeline(head, "topic", previous), {
      configFrom: "base",
    });
    expect(scope.baseCommit).toBe(previous);
  });
});

test("GitLab's squash does not lose a trailer, in a merge train or after the merge", async () => {
  const { hosted, tip } = history();
  const source = hosted.commit("topic", { b: "4" }, "Edit\n\nPreflux-Accept: data-loss");
  git(hosted.origin, "update-ref", "refs/merge-requests/7/head", source);
  const commit = hosted.squash("topic", "Title\n\nSee merge request shop/fleet!7");
  const train = {
    ...mergeRequestPipeline(hosted),
    CI_COMMIT_SHA: commit,
    CI_MERGE_REQUEST_EVENT_TYPE: "merge_train",
    CI_MERGE_REQUEST_SOURCE_BRANCH_SHA: source,
    CI_MERGE_REQUEST_TARGET_BRANCH_SHA: tip,
  };
  for (const env of [train, branchPipeline(commit, "main", tip)])
    expect(await scopeIn(runnerClone(hosted, commit), env)).toMatchObject({ baseCommit: tip, accept: ["data-loss"] });
});

describe("a workflow that runs the CLI", () => {
  test("on GitHub has the first parent of the test merge, and no base for a schedule", async () => {
    const { hosted, tip } = history();
    const merge = hosted.testMerge("topic");
    const env = { GITHUB_ACTIONS: "true", GITHUB_SHA: merge };
    const pullRequest = { GITHUB_EVENT_NAME: "pull_request", GITHUB_REF: "refs/pull/7/merge", GITHUB_BASE_REF: "main" };
    expect(await scopeIn(hosted.checkout(merge), { ...env, ...pullRequest })).toMatchObject({ baseCommit: tip });
    expect(await scopeIn(hosted.checkout(merge), { ...env, GITHUB_EVENT_NAME: "schedule" })).toBeUndefined();
  });

  test("on Forgejo does not take a branch that merged its target for a test merge", async () => {
    const { hosted, tip } = history();
    git(hosted.origin, "switch", "topic");
    git(hosted.origin, "merge", "--no-edit", "main");
    const commit = hosted.tip("topic");
    const env = {
      FORGEJO_ACTIONS: "true",
      FORGEJO_SHA: commit,
      FORGEJO_REF: "refs/pull/7/head",
      FORGEJO_BASE_REF: "main",
    };
    expect(await scopeIn(hosted.checkout(commit), env)).toMatchObject({ baseCommit: tip });
  });

  test.each([
    [{ GITHUB_ACTIONS: "true" }, "GitHub", "GITHUB_TOKEN"],
    [{ GITHUB_ACTIONS: "true", GITEA_ACTIONS: "true" }, "Gitea", "GITEA_TOKEN"],
    [{ GITHUB_ACTIONS: "true", GITEA_ACTIONS: "true", FORGEJO_ACTIONS: "true" }, "Forgejo", "FORGEJO_TOKEN"],
    [{ GITHUB_ACTIONS: "true", GITHUB_API_URL: "https://git.example.com/api/v1" }, "Forgejo", "FORGEJO_TOKEN"],
  ])("with %j is on %s", (env, title, variable) => {
    const { forge } = readJob(env);
    expect([forge.title, forge.tokenVariables[0]]).toEqual([title, variable]);
  });
});
