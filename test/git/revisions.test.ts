import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { describe, expect, test } from "vitest";
import { changedPaths } from "../../src/lib/git/tree.js";
import { sha256 } from "../../src/lib/hash.js";
import { readRevisions } from "../../src/load/revisions/revisions.js";
import { fleet } from "../support/fleet.js";
import { editChart } from "../support/hooks.js";
import { createRepository, findingsOf, scratchDirectory, TestRepository } from "../support/repository.js";

const FILES = { "a.yaml": "a: 1\n", "dir/b.yaml": "b: 1\n", ".gitignore": "ignored*\n" };
const IGNORED_EDIT = ["chart-edit-ignored charts/web/values.yaml:2"];

const read = (repository: TestRepository, options = {}) => readRevisions({ repo: repository.root, ...options });

async function changed(repository: TestRepository, options = {}) {
  const { base, head } = await read(repository, options);
  return changedPaths(base.tree, head.tree);
}

function cloneOf(repository: TestRepository, ...flags: string[]) {
  const clone = new TestRepository(scratchDirectory());
  clone.git("clone", "--quiet", ...flags, pathToFileURL(repository.root).href, ".");
  return clone;
}

function initialised(...flags: string[]) {
  const repository = new TestRepository(scratchDirectory());
  repository.git("init", "--quiet", "--initial-branch=main", ...flags);
  return repository;
}

describe("the head", () => {
  test("is the working tree, the index or a commit", async () => {
    const repository = createRepository(FILES).branch();
    repository.write({ "committed.yaml": "" }).commit();
    repository.write({ "staged é.yaml": "s: 1\n" }).git("add", "--all");
    repository.write({ "untracked.yaml": "", "ignored.yaml": "", "a.yaml": null });
    expect(await changed(repository)).toEqual(["a.yaml", "committed.yaml", "staged é.yaml", "untracked.yaml"]);
    expect(await changed(repository, { staged: true })).toEqual(["committed.yaml", "staged é.yaml"]);
    expect(await changed(repository, { head: "change" })).toEqual(["committed.yaml"]);
  });

  test("leaves out of the index a file that is only intended to be added", async () => {
    const repository = createRepository(FILES).write({ "later.yaml": "a: 1\n", "empty.yaml": "" });
    repository.git("add", "--intent-to-add", "later.yaml");
    repository.git("add", "empty.yaml");
    expect(await changed(repository, { staged: true })).toEqual(["empty.yaml"]);
    expect((await read(repository)).head.tree.read("later.yaml").toString()).toBe("a: 1\n");
  });

  test("has the line ends that Git would commit", async () => {
    const repository = createRepository({ ...FILES, ".gitattributes": "*.bat -text\n" });
    repository.git("config", "core.autocrlf", "true");
    repository.write({ "a.yaml": "a: 1\r\n", "dir/b.yaml": "b: 2\r\n", "run.bat": "rem\r\n" });
    const { tree } = (await read(repository)).head;
    expect(await changed(repository)).toEqual(["dir/b.yaml", "run.bat"]);
    expect([tree.read("dir/b.yaml"), tree.read("run.bat")].map(String)).toEqual(["b: 2\n", "rem\r\n"]);
    repository.git("config", "core.autocrlf", "false");
    expect(await changed(repository)).toContain("a.yaml");
  });

  test("has what Git's clean filters make of a file, and writes no object", async () => {
    const repository = createRepository({ ...FILES, ".gitattributes": "*.yaml filter=local\n" });
    repository.git("config", "filter.local.clean", "sed /local/d");
    const objects = repository.git("count-objects");
    repository.write({ "a.yaml": "a: 1\nlocal: x\n", 'new "one".yaml': "n: 1\nlocal: x\n" });
    expect(await changed(repository)).toEqual(['new "one".yaml']);
    expect(String((await read(repository)).head.tree.read('new "one".yaml'))).toBe("n: 1\n");
    expect(repository.git("count-objects")).toBe(objects);
  });

  test("is an error if a required filter fails", async () => {
    const repository = createRepository({ ...FILES, ".gitattributes": "new.yaml filter=broken\n" });
    repository.git("config", "filter.broken.clean", "false");
    repository.git("config", "filter.broken.required", "true");
    await expect(read(repository.write({ "new.yaml": "n: 1\n" }))).rejects.toThrow(/new\.yaml.*broken/);
  });

  test("of a blobless clone is fetched in one batch", async () => {
    const many = Object.fromEntries(Array.from({ length: 20 }, (_, index) => [`dir/${index}.yaml`, `n: ${index}\n`]));
    const origin = createRepository({ ...FILES, ...many });
    origin.git("config", "uploadpack.allowFilter", "true");
    const clone = cloneOf(origin, "--filter=blob:none", "--sparse");
    const packs = () => Number(/^packs: (\d+)/m.exec(clone.git("count-objects", "-v"))[1]);
    const before = packs();
    expect(String((await read(clone)).head.tree.read("dir/7.yaml"))).toBe("n: 7\n");
    await read(clone);
    expect(packs()).toBe(before + 1);
  });

  test("keeps the files that a sparse checkout leaves off the disk", async () => {
    const repository = createRepository(fleet());
    repository.git("sparse-checkout", "set", "--sparse-index", "charts");
    expect(fs.existsSync(path.join(repository.root, "apps"))).toBe(false);
    expect(findingsOf(await editChart(repository).check())).toEqual(IGNORED_EDIT);
  });

  test("holds a submodule as one entry, whatever its own state, and no nested clone", async () => {
    const repository = createRepository(FILES);
    repository.git("-c", "protocol.file.allow=always", "submodule", "add", createRepository(FILES).root, "vendor");
    repository.commit();
    repository.write({ "vendor/a.yaml": "a: 2\n", "nested/x.yaml": "" }).git("init", "--quiet", "nested");
    expect(await changed(repository)).toEqual([]);
    expect((await read(repository)).head.tree.files.get("vendor").type).toBe("submodule");
  });

  test("follows a file that became a directory, and not a directory that became a symlink", async () => {
    const outside = new TestRepository(scratchDirectory()).write({ "b.yaml": "b: outside\n" });
    const repository = createRepository(FILES).write({ "a.yaml": null, dir: null }).write({ "a.yaml/c": "" });
    fs.symlinkSync(outside.root, path.join(repository.root, "dir"));
    expect((await read(repository)).head.tree.paths).toEqual([".gitignore", "a.yaml/c", "dir"]);
  });
});

describe("the base", () => {
  test("is the merge base, so that later commits on main are no part of the change", async () => {
    const repository = createRepository(FILES);
    repository.git("branch", "change");
    repository.write({ "a.yaml": "a: 2\n" }).commit();
    repository.git("checkout", "--quiet", "change");
    expect(await changed(repository.write({ "new.yaml": "" }))).toEqual(["new.yaml"]);
  });

  test("includes what a merge in progress brings in", async () => {
    const repository = createRepository(FILES);
    repository.branch().write({ "mine.yaml": "" }).commit();
    repository.git("checkout", "--quiet", "main");
    repository.write({ "theirs.yaml": "t: 1\n" }).commit();
    repository.git("checkout", "--quiet", "change");
    repository.git("merge", "--no-commit", "main");
    expect(await changed(repository)).toEqual(["mine.yaml"]);
    expect(await changed(repository, { staged: true })).toEqual(["mine.yaml"]);
  });

  test("is the remote's default branch before a local main", async () => {
    const origin = createRepository(FILES);
    origin.branch("trunk").write({ "trunk.yaml": "" }).commit();
    const clone = cloneOf(origin);
    clone.git("branch", "main", "origin/main");
    clone.write({ "unpushed.yaml": "" }).commit();
    expect((await read(clone)).defaultBranch).toBe("trunk");
    expect(await changed(clone)).toEqual(["unpushed.yaml"]);
  });

  test("is main before master, and never a branch below either name", async () => {
    const repository = createRepository(FILES).branch("master/fix");
    repository.write({ "new.yaml": "" }).commit();
    expect((await read(repository)).defaultBranch).toBe("main");
    repository.git("branch", "--move", "main", "work");
    expect(await read(repository)).toMatchObject({
      defaultBranch: undefined,
      notes: [expect.stringContaining("--base")],
    });
  });

  test("may be a branch named like a file, or one that only origin has", async () => {
    const origin = createRepository(fleet());
    origin.git("branch", "charts");
    const clone = editChart(cloneOf(origin).branch("apps"));
    clone.commit();
    expect(findingsOf(await clone.check({ base: "charts", head: "apps" }))).toEqual(IGNORED_EDIT);
  });

  test("is --since on the default branch itself", async () => {
    const repository = createRepository(FILES);
    repository.write({ "new.yaml": "" }).commit();
    expect(await changed(repository, { since: "HEAD~" })).toEqual(["new.yaml"]);
    expect(await changed(repository, { since: "HEAD~", head: "HEAD" })).toEqual(["new.yaml"]);
  });

  test("is empty for a first commit, and absent before it", async () => {
    const repository = initialised().write(FILES);
    repository.git("add", "a.yaml");
    expect(await changed(repository, { staged: true })).toEqual(["a.yaml"]);
    expect(await read(repository)).toMatchObject({ base: undefined, notes: [] });
  });
});

describe("what cannot be read says what to do", () => {
  const refusal = (message: string, nextStep: string) => ({
    message: expect.stringContaining(message),
    nextStep: expect.stringContaining(nextStep),
  });

  test("a shallow clone without the merge base", async () => {
    const origin = createRepository(FILES);
    origin.branch().write({ "new.yaml": "" }).commit();
    origin.git("checkout", "--quiet", "main");
    const clone = cloneOf(origin, "--depth=1", "--no-single-branch", "--branch=change");
    await expect(read(clone)).rejects.toMatchObject(refusal("origin/main and the head", "--unshallow"));
    await expect(read(clone, { base: "HEAD~" })).rejects.toMatchObject(refusal("names no commit", "--unshallow"));
    clone.git("fetch", "--quiet", "--unshallow");
    expect(await changed(clone)).toEqual(["new.yaml"]);
  });

  test("a shallow clone without the default branch, where only uncommitted edits have a base", async () => {
    const clone = cloneOf(createRepository(FILES).branch(), "--depth=1", "--branch=change");
    clone.git("update-ref", "--no-deref", "-d", "refs/remotes/origin/HEAD");
    expect(await read(clone)).toMatchObject({ base: undefined, notes: [expect.stringContaining("--unshallow")] });
    expect(await changed(clone.write({ "a.yaml": "a: 2\n" }))).toEqual(["a.yaml"]);
  });

  test("a range, a repository without commits, a bare one, and --since beside --staged", async () => {
    const repository = createRepository(FILES);
    await expect(read(repository, { base: "main..HEAD" })).rejects.toMatchObject(refusal("main..HEAD", "--head"));
    await expect(read(initialised(), { head: "HEAD" })).rejects.toMatchObject(refusal("HEAD", "no commits yet"));
    await expect(read(cloneOf(repository, "--bare"))).rejects.toMatchObject(refusal("cannot open", "in a checkout"));
    await expect(read(repository, { staged: true, since: "HEAD" })).rejects.toMatchObject(refusal("--since", "one"));
  });

  test("a clone that another user owns", async () => {
    const repository = createRepository(FILES);
    const env = { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1", GIT_CONFIG_GLOBAL: os.devNull, GIT_CONFIG_NOSYSTEM: "1" };
    const { exitCode, stderr } = await repository.cli([], { env });
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining(`safe.directory ${repository.root}`)]);
  });

  test("a conflict in the index", async () => {
    const repository = createRepository(FILES);
    repository.branch().write({ "a.yaml": "a: 2\n" }).commit();
    repository.git("checkout", "--quiet", "main");
    repository.write({ "a.yaml": "a: 3\n" }).commit();
    expect(() => repository.git("merge", "change")).toThrow();
    await expect(read(repository, { staged: true })).rejects.toMatchObject(refusal("a.yaml has a merge", "Resolve"));
  });

  test("a ref that is unknown or looks like a flag, and a ref in a plain directory", async () => {
    for (const base of ["nowhere", "--output=x"])
      await expect(read(createRepository(FILES), { base })).rejects.toMatchObject(refusal("names no commit", "fetch"));
    const plain = new TestRepository(scratchDirectory());
    await expect(read(plain, { base: "main" })).rejects.toMatchObject(refusal("not in a Git repository", "--base"));
  });
});

describe("a whole check", () => {
  test.each(
    Object.entries({
      "from a subdirectory": () => new TestRepository(path.join(editChart(createRepository(fleet())).root, "apps")),
      "in a shallow clone": () => editChart(cloneOf(createRepository(fleet()), "--depth=1")),
      "in a SHA-256 repository": () => {
        const repository = initialised("--object-format=sha256").write(fleet());
        repository.commit();
        return editChart(repository);
      },
      "in a linked worktree whose path has spaces and accents": () => {
        const linked = new TestRepository(path.join(scratchDirectory(), "mon dépôt"));
        createRepository(fleet()).git("worktree", "add", "--quiet", "--detach", linked.root);
        return editChart(linked);
      },
    }),
  )("works %s", async (_, create) => {
    expect(findingsOf(await create().check())).toEqual(IGNORED_EDIT);
  });

  test("of a plain directory reports everything", async () => {
    const report = await new TestRepository(scratchDirectory())
      .write({ ...fleet(), "apps/bad.yaml": "a: [\n" })
      .check();
    expect([report.base, report.scope, findingsOf(report)]).toEqual([null, "all", ["yaml-invalid apps/bad.yaml:1"]]);
  });

  test("writes neither the checkout nor .git", async () => {
    const repository = editChart(createRepository(fleet()).branch());
    repository.commit();
    repository.write({ "apps/new.yaml": "# staged\n" }).git("add", "--all");
    // A touched file tempts Git to refresh the index.
    repository.write({ "apps/crlf.yaml": "# untracked\r\n", "apps/web.yaml": repository.read("apps/web.yaml") });
    const snapshot = () =>
      fs.readdirSync(repository.root, { recursive: true }).map((name) => {
        const file = path.join(repository.root, name);
        const stats = fs.statSync(file);
        return [name, stats.mtimeMs, stats.isFile() && sha256(fs.readFileSync(file))];
      });
    const before = snapshot();
    for (const options of [{}, { staged: true }, { head: "HEAD" }, { all: true }]) await repository.check(options);
    expect(snapshot()).toEqual(before);
  });
});

test("a committed file past every limit is refused by name in a 512 MB heap", async () => {
  const repository = createRepository(fleet()).branch();
  repository.write({ "clusters/production/huge.yaml": "- x\n".repeat(20 * 2 ** 20) }).commit();
  const env = { NODE_OPTIONS: "--max-old-space-size=512" };
  const { findings } = JSON.parse((await repository.cli(["--offline", "--format=json"], { env })).stdout);
  expect(findings).toMatchObject([{ message: expect.stringMatching(/huge\.yaml.*limit of 32 MiB/) }]);
});
