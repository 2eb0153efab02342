import fs from "node:fs";
import path from "node:path";
import { describe, expect, test } from "vitest";
import { fleet, ORIGIN, object, yaml } from "../support/fleet.js";
import { BLOCKED, bumpChart, editChart, gitAs, PASSED, publish } from "../support/hooks.js";
import { createRepository, PROJECT_ROOT, scratchDirectory, TestRepository } from "../support/repository.js";

/** Installs the hook as the manual has it. */
function install(repository: TestRepository, name: string) {
  const manual = fs.readFileSync(path.join(PROJECT_ROOT, "docs/hooks.md"), "utf8");
  const [script] = new RegExp(`^#!/bin/sh\nexec preflux hook ${name}.*\n`, "m").exec(manual);
  fs.mkdirSync(path.join(repository.root, ".git/hooks"), { recursive: true });
  fs.writeFileSync(path.join(repository.root, ".git/hooks", name), script, { mode: 0o755 });
  return repository;
}

function emptyRepository() {
  const repository = new TestRepository(scratchDirectory());
  repository.git("init", "--quiet", "--initial-branch=main");
  repository.git("remote", "add", "origin", ORIGIN);
  return repository;
}

/** A fleet whose cluster follows `live`, which is not the default branch, with `live` checked out and pushed. */
function followingLive() {
  const repository = createRepository(fleet());
  repository.replace("clusters/production/flux-system/gotk-sync.yaml", "branch: main", "branch: live").commit();
  return publish(repository.branch("live"), "main", "live");
}

describe("the pre-commit hook", () => {
  const hooked = (files = fleet()) => install(publish(createRepository(files), "main"), "pre-commit");
  const commit = (repository, ...args: string[]) => gitAs(repository, ["commit", "-m", "Change", ...args]);

  test("judges what is being committed, whichever index holds it", async () => {
    const repository = bumpChart(editChart(hooked().branch()));
    repository.git("add", "charts/web/values.yaml");
    expect(await commit(repository)).toEqual(BLOCKED);
    repository.git("add", "--all");
    expect(await commit(repository, "charts/web/values.yaml")).toEqual(BLOCKED);
    repository.git("restore", "--staged", "charts/web/Chart.yaml");
    expect(await commit(repository, "-a")).toEqual(PASSED);
  });

  test("finds the index of `commit -a` when the checkout is reached through a symlink", async () => {
    const link = path.join(scratchDirectory(), "link");
    fs.symlinkSync(editChart(hooked()).root, link);
    expect(await commit(new TestRepository(link), "-a")).toEqual(BLOCKED);
  });

  test("works in a linked worktree", async () => {
    const linked = new TestRepository(path.join(scratchDirectory(), "linked"));
    hooked().git("worktree", "add", "--quiet", linked.root);
    expect(await commit(editChart(linked), "-a")).toEqual(BLOCKED);
    expect(await commit(bumpChart(linked), "-a")).toEqual(PASSED);
  });

  test("counts a bump until it is pushed to the default branch", async () => {
    const repository = hooked();
    expect(await commit(bumpChart(repository), "-a")).toEqual(PASSED);
    expect(await commit(editChart(repository), "-a")).toEqual(PASSED);
    repository.git("push", "--quiet");
    expect(await commit(editChart(repository, "three"), "-a")).toEqual(BLOCKED);
  });

  test("counts a bump that is pushed to an unmerged branch, unless a cluster follows that branch", async () => {
    for (const [repository, expected] of [
      [publish(createRepository(fleet()).branch("live"), "main"), PASSED],
      [followingLive(), BLOCKED],
    ] as const) {
      bumpChart(repository).write({ "README.md": "Work goes on live.\n" }).commit();
      repository.git("push", "--quiet", "origin", "live");
      expect(await commit(editChart(install(repository, "pre-commit")), "-a")).toEqual(expected);
    }
  });

  test("does not hold an earlier commit's finding against this one", async () => {
    const repository = editChart(hooked().branch());
    await commit(repository, "-a", "--no-verify");
    expect(await commit(repository.append("apps/web.yaml", "# a remark\n"), "-a")).toEqual(PASSED);
    expect(await commit(repository, "--allow-empty")).toEqual(PASSED);
  });

  test("stops a commit that takes back the bump which shipped an earlier edit", async () => {
    const repository = bumpChart(editChart(hooked().branch()));
    expect(await commit(repository, "-a")).toEqual(PASSED);
    repository.git("checkout", "main", "--", "charts/web/Chart.yaml");
    expect(await commit(repository)).toEqual(BLOCKED);
  });

  test("judges a first commit", async () => {
    const repository = install(emptyRepository(), "pre-commit").write({ ...fleet(), "apps/bad.yaml": "a: [\n" });
    repository.git("add", "--all");
    expect(await commit(repository)).toEqual({ passed: false, output: expect.stringContaining("yaml-invalid") });
    repository.git("rm", "--quiet", "--force", "apps/bad.yaml");
    expect(await commit(repository)).toEqual(PASSED);
  });

  test("passes commits before the first Flux object, but not one that removes the last", async () => {
    const fresh = install(emptyRepository(), "pre-commit");
    for (const files of [{ "README.md": "Soon\n" }, { "ns.yaml": yaml(object("v1", "Namespace", "apps")) }]) {
      fresh.write(files).git("add", "--all");
      expect(await commit(fresh)).toEqual({ passed: true, output: expect.stringContaining("No Flux objects here") });
    }
    const emptied = hooked().write({ clusters: null, apps: null });
    expect(await commit(emptied, "-a")).toEqual({ passed: false, output: expect.stringContaining("no Flux objects") });
  });

  test("lets PREFLUX_ACCEPT stand in for the trailer", async () => {
    const repository = hooked().append("apps/web.yaml", "  releaseName: other\n");
    expect(await commit(repository, "-a")).toEqual({
      passed: false,
      output: expect.stringContaining("PREFLUX_ACCEPT"),
    });
    const accepted = await gitAs(repository, ["commit", "-am", "Rename"], { PREFLUX_ACCEPT: "release-reinstall:web" });
    expect(accepted).toEqual({ passed: true, output: expect.stringContaining("release-reinstall") });
  });
});

describe("the pre-push hook", () => {
  const hooked = () => install(publish(createRepository(fleet()), "main"), "pre-push");
  const push = (repository, ...args: string[]) => gitAs(repository, ["push", "origin", ...args]);

  test("judges every pushed ref, and not the working tree", async () => {
    const repository = hooked();
    editChart(repository.branch("edited")).commit();
    bumpChart(repository.branch("bumped")).commit();
    expect(await push(repository, "bumped", "edited")).toEqual(BLOCKED);
    repository.write({ "apps/bad.yaml": "a: [\n" });
    expect(await push(repository, "bumped")).toEqual(PASSED);
    expect(await push(repository, "--delete", "bumped")).toEqual(PASSED);
  });

  test("counts a bump from an earlier push to an unmerged branch", async () => {
    const repository = bumpChart(hooked().branch());
    repository.commit();
    expect(await push(repository, "change")).toEqual(PASSED);
    editChart(repository).commit();
    expect(await push(repository, "change")).toEqual(PASSED);
  });

  test.each([
    ["main", hooked],
    ["live", () => install(followingLive(), "pre-push")],
  ])("does not count a bump that Flux has seen on %s", async (branch, create) => {
    const repository = bumpChart(create());
    repository.commit();
    expect(await push(repository, branch)).toEqual(PASSED);
    editChart(repository).commit();
    expect(await push(repository, `HEAD:${branch}`)).toEqual(BLOCKED);
  });

  test("judges the merge into a default branch that has taken the same version", async () => {
    const repository = hooked();
    editChart(bumpChart(repository.branch())).commit();
    repository.git("checkout", "--quiet", "main");
    bumpChart(repository).commit("Take 1.0.1");
    repository.git("push", "--quiet", "--no-verify", "origin", "main");
    expect(await push(repository, "change")).toEqual(BLOCKED);
  });

  describe("over a bump that was never fetched", () => {
    function behindRemote() {
      const repository = hooked();
      const other = new TestRepository(scratchDirectory());
      other.git("clone", "--quiet", "--branch=main", repository.git("remote", "get-url", "--push", "origin"), ".");
      bumpChart(other).commit("Take 1.0.1");
      other.git("push", "--quiet");
      editChart(bumpChart(repository)).commit();
      return { repository, theirs: other.git("rev-parse", "HEAD") };
    }

    test("fetches it, and blocks a force-push that reuses its version", async () => {
      const { repository } = behindRemote();
      const refs = repository.git("for-each-ref");
      expect(await push(repository, "--force", "main")).toEqual(BLOCKED);
      expect(repository.git("for-each-ref")).toBe(refs);
    });

    test("asks for a fetch when it is offline", async () => {
      const { repository, theirs } = behindRemote();
      const input = `main ${repository.git("rev-parse", "HEAD")} refs/heads/main ${theirs}\n`;
      const url = repository.git("remote", "get-url", "--push", "origin");
      const result = await repository.cli(["hook", "pre-push", "--offline", "origin", url], { input });
      expect(result).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("git fetch") });
    });

    test("asks the remote under pre-commit, which names an older commit", async () => {
      const { repository } = behindRemote();
      const env = {
        PRE_COMMIT: "1",
        PRE_COMMIT_FROM_REF: repository.git("rev-parse", "HEAD^"),
        PRE_COMMIT_TO_REF: repository.git("rev-parse", "HEAD"),
        PRE_COMMIT_REMOTE_BRANCH: "refs/heads/main",
        PRE_COMMIT_REMOTE_NAME: "origin",
        PRE_COMMIT_REMOTE_URL: repository.git("remote", "get-url", "--push", "origin"),
      };
      expect((await repository.cli(["hook", "pre-push"], { env })).stdout).toEqual(BLOCKED.output);
    });
  });

  test("takes a fork's default branch for one that Flux has not seen", async () => {
    const repository = hooked();
    repository.git("remote", "set-url", "origin", "https://git.example.com/someone/fleet.git");
    repository.git("remote", "add", "upstream", ORIGIN);
    repository.git("update-ref", "refs/remotes/upstream/main", bumpChart(repository).commit());
    editChart(repository).commit();
    expect(await push(repository, "main")).toEqual(BLOCKED);
  });

  test("is silent about commits that the remote has", async () => {
    const repository = hooked();
    editChart(repository).commit();
    await push(repository, "--no-verify", "main");
    repository.git("tag", "--annotate", "--message", "One", "v1");
    expect(await push(repository, "v1", "main:refs/heads/copy")).toEqual({
      passed: true,
      output: expect.not.stringContaining("cluster"),
    });
  });

  test("reports no old finding for a push that changes no file", async () => {
    const repository = createRepository({ ...fleet(), "apps/bad.yaml": "a: [\n" });
    install(publish(repository, "main"), "pre-push").commit();
    expect(await push(repository, "main")).toEqual(PASSED);
  });

  test("judges a root commit", async () => {
    const repository = install(publish(createRepository({ ...fleet(), "apps/bad.yaml": "a: [\n" })), "pre-push");
    expect(await push(repository, "main")).toEqual({ passed: false, output: expect.stringContaining("yaml-invalid") });
    repository.write({ "apps/bad.yaml": null }).commit();
    expect(await push(repository, "main")).toEqual(PASSED);
  });
});
