import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test } from "vitest";
import { fleet, object, yaml } from "../support/fleet.js";
import { BLOCKED, bumpChart, editChart, gitAs, PASSED, publish } from "../support/hooks.js";
import { copyProject, WITHOUT_NPM_RUN } from "../support/project-copy.js";
import { createRepository, PROJECT_ROOT } from "../support/repository.js";

const home = fs.mkdtempSync(path.join(os.tmpdir(), "test-preflux-"));
const env = { ...WITHOUT_NPM_RUN, PRE_COMMIT_HOME: path.join(home, "store"), NO_COLOR: "1" };
let config: string;

beforeAll(() => {
  const project = copyProject(path.join(home, "preflux"));
  const manual = fs.readFileSync(path.join(PROJECT_ROOT, "docs/hooks.md"), "utf8");
  config = /```yaml\n(.*?)```/s
    .exec(manual)[1]
    .replace(/repo: .*/, `repo: ${project.root}`)
    .replace(/rev: .*/, `rev: ${project.git("rev-parse", "HEAD")}`);
});
afterAll(() => fs.rmSync(home, { recursive: true, force: true }));

async function preCommit(repository, ...args: string[]) {
  const { exitCode, all } = await execa("pre-commit", args, { cwd: repository.root, env, all: true, reject: false });
  return { passed: exitCode === 0, output: all };
}

async function hooked(files = fleet(), published = ["main"]) {
  const repository = publish(createRepository({ ...files, ".pre-commit-config.yaml": config }), ...published);
  expect(await preCommit(repository, "install", "--install-hooks")).toEqual(PASSED);
  return repository;
}

const git = (repository, ...args: string[]) => gitAs(repository, args, env);

test("the hooks come from the installed package", async () => {
  await hooked();
  const files = fs.readdirSync(env.PRE_COMMIT_HOME, { recursive: true });
  const bin = files.find((name) => /node_env-[^/]+\/bin\/preflux$/.test(name));
  expect(fs.realpathSync(path.join(env.PRE_COMMIT_HOME, bin))).toContain("node_modules/preflux/dist/cli.js");
});

test("the unbumped edit is blocked at commit and at push, and the bumped one goes through", async () => {
  const repository = editChart((await hooked()).branch());
  expect(await git(repository, "commit", "-am", "Edit")).toEqual(BLOCKED);
  await git(repository, "commit", "--no-verify", "-am", "Edit");
  expect(await git(repository, "push", "origin", "change")).toEqual(BLOCKED);
  expect(await git(bumpChart(repository), "commit", "-am", "Bump")).toEqual(PASSED);
  expect(await git(repository, "push", "origin", "change")).toEqual(PASSED);

  expect(await git(editChart(repository, "three"), "commit", "-am", "Edit again")).toEqual(PASSED);
  expect(await git(repository, "push", "origin", "change", "change:main")).toEqual(PASSED);
  await git(editChart(repository, "four"), "commit", "--no-verify", "-am", "Edit after the merge");
  repository.git("checkout", "--quiet", "main");
  expect(await git(repository, "push", "origin", "change:main")).toEqual(BLOCKED);
});

test("a commit that only deletes is judged, and its warning is shown although it passes", async () => {
  const spec = { accessModes: ["ReadWriteOnce"], resources: { requests: { storage: "5Gi" } } };
  const claim = yaml(object("v1", "PersistentVolumeClaim", "apps/uploads", { spec }));
  const repository = await hooked({ ...fleet(), "apps/claim.yaml": claim });
  repository.git("rm", "--quiet", "apps/claim.yaml");
  expect(await git(repository, "commit", "-m", "Delete")).toEqual({
    passed: true,
    output: expect.stringContaining("warning[data-loss]"),
  });
});

test("a push of a root commit is judged", async () => {
  const repository = await hooked({ ...fleet(), "apps/bad.yaml": "a: [\n" }, []);
  expect(await git(repository, "push", "origin", "main")).toEqual({
    passed: false,
    output: expect.stringContaining("error[yaml-invalid]"),
  });
});

test("`pre-commit run` judges the branch, or the given range", async () => {
  const repository = editChart((await hooked()).branch());
  await git(repository, "commit", "--no-verify", "-am", "Edit");
  expect(await preCommit(repository, "run", "--all-files")).toEqual(BLOCKED);
  expect(await preCommit(repository, "run", "--all-files", "--hook-stage", "pre-push")).toEqual(BLOCKED);
  await git(bumpChart(repository), "commit", "--no-verify", "-am", "Bump");
  expect(await preCommit(repository, "run", "--all-files")).toEqual(PASSED);
  expect(await preCommit(repository, "run", "--from-ref", "origin/main", "--to-ref", "HEAD~")).toEqual(BLOCKED);
});
