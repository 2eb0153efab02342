import { describe, expect, test } from "vitest";
import { readWorkflowJob } from "../../src/app/forges/workflow-job.js";
import { Checkout } from "../../src/load/revisions/checkout.js";
import { findBase } from "../../src/load/revisions/ci-base.js";
import type { CiEvent } from "../../src/load/revisions/ci-event.js";
import { git, HostedRepository } from "../support/hosted-repository.js";

/** A pull request of three commits, since whose start main has moved, both before the test merge and after it. */
function history() {
  const hosted = new HostedRepository({ a: "1" });
  const forkPoint = hosted.commit("main", { a: "2" });
  const [, , head] = ["1", "2", "3"].map((text) => hosted.commit("topic", { b: text }, `Topic ${text}`));
  const mergedInto = hosted.commit("main", { a: "3" });
  const merge = hosted.testMerge("topic");
  hosted.commit("main", { a: "4" });
  const event: CiEvent = {
    kind: "pull_request",
    number: 7,
    targetBranch: "main",
    headCommit: head,
    staleBaseCommit: forkPoint,
  };
  const baseIn = (workspace: string, given?: string, ofEvent: CiEvent = event) =>
    findBase(
      { ...readWorkflowJob({}), event: ofEvent, commit: merge },
      git(workspace, "rev-parse", "HEAD"),
      new Checkout(workspace),
      given,
    );
  return { hosted, forkPoint, head, mergedInto, merge, baseIn };
}

function cutOff(workspace: string): string {
  git(workspace, "remote", "set-url", "origin", `${workspace}/gone`);
  return workspace;
}

describe("a pull request", () => {
  test("is compared with the test merge's first parent, and its own commits become readable", async () => {
    const { hosted, mergedInto, merge, baseIn } = history();
    const workspace = hosted.checkout(merge);
    const refs = git(workspace, "for-each-ref");
    expect(await baseIn(workspace)).toEqual({ commit: mergedInto });
    expect(git(workspace, "log", "--no-merges", "--format=%s", `${mergedInto}..HEAD`)).toBe(
      "Topic 3\nTopic 2\nTopic 1",
    );
    expect(git(workspace, "for-each-ref")).toBe(refs);
  });

  test.each([1, 0])("is compared with the merge base when its own head is checked out at depth %i", async (depth) => {
    const { hosted, forkPoint, head, baseIn } = history();
    const workspace = hosted.checkout(head, depth);
    expect(await baseIn(workspace)).toMatchObject({ commit: forkPoint });
    if (depth === 0) expect(git(workspace, "rev-parse", "--is-shallow-repository")).toBe("false");
  });

  test("is not blamed for what it merged from main", async () => {
    const { hosted, baseIn } = history();
    git(hosted.origin, "switch", "topic");
    git(hosted.origin, "merge", "--no-edit", "main");
    expect(await baseIn(hosted.checkout(hosted.tip("topic")))).toMatchObject({ commit: hosted.tip("main") });
  });

  test("has no base when the target branch was checked out instead", async () => {
    const { hosted, baseIn } = history();
    expect(await baseIn(hosted.checkout(hosted.tip("main")))).toEqual({
      commit: null,
      why: expect.stringContaining("base itself"),
    });
  });

  test("needs no fetch at depth 2, and says what to do when it needs one that fails", async () => {
    const { hosted, mergedInto, merge, baseIn } = history();
    expect(await baseIn(cutOff(hosted.checkout(merge, 2)))).toEqual({ commit: mergedInto });
    expect(await baseIn(cutOff(hosted.checkout(merge)))).toEqual({
      commit: null,
      why: expect.stringMatching(/fatal.*fetch-depth/),
    });
  });
});

test("the first push of a branch is compared with where it left the default branch", async () => {
  const { hosted, forkPoint, head, baseIn } = history();
  const push: CiEvent = { kind: "push", baseCommit: undefined, defaultBranch: "main" };
  expect(await baseIn(hosted.checkout(head), undefined, push)).toMatchObject({ commit: forkPoint });
  expect(await baseIn(hosted.checkout(hosted.tip("main")), undefined, push)).toMatchObject({ commit: null });
});

test("the first push of a branch needs no fetch in a full clone, and says what to do in a shallow one", async () => {
  const { hosted, forkPoint, head, baseIn } = history();
  const push: CiEvent = { kind: "push", baseCommit: undefined, defaultBranch: "main" };
  expect(await baseIn(cutOff(hosted.checkout(head, 0)), undefined, push)).toMatchObject({ commit: forkPoint });
  expect(await baseIn(cutOff(hosted.checkout(head)), undefined, push)).toEqual({
    commit: null,
    why: expect.stringMatching(/no merge base with main.*fetch-depth/),
  });
});

test("a force push whose previous commit is gone is compared with where its branch left the default one", async () => {
  const { hosted, forkPoint, head, baseIn } = history();
  const push: CiEvent = { kind: "push", baseCommit: "1".repeat(40), defaultBranch: "main" };
  expect(await baseIn(hosted.checkout(head), undefined, push)).toMatchObject({ commit: forkPoint });
});

describe("the base input", () => {
  test.each(["main", "origin/main", "HEAD~3"])("%s is fetched into a shallow clone", async (ref) => {
    const { hosted, forkPoint, head, baseIn } = history();
    expect(await baseIn(hosted.checkout(head), ref, { kind: "other", name: "schedule" })).toMatchObject({
      commit: forkPoint,
    });
  });

  test.each(["mian", "--all", "main:written"])("%s is an error", async (ref) => {
    const { hosted, head, baseIn } = history();
    await expect(baseIn(hosted.checkout(head), ref)).rejects.toThrow(`the input base is "${ref}"`);
  });
});

test.each([
  [1, 3],
  [4, 6],
  [0, 9],
])("deepening a clone of depth %i by two leaves %i commits", async (depth, expected) => {
  const hosted = new HostedRepository({ a: "0" });
  for (let index = 0; index < 8; index++) hosted.commit("main", {});
  const workspace = hosted.checkout(hosted.tip("main"), depth);
  await new Checkout(workspace).deepen([hosted.tip("main")], 2);
  expect(Number(git(workspace, "rev-list", "--count", "HEAD"))).toBe(expected);
});
