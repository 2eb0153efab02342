import fs from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { describe, expect, it } from "vitest";
import { Disk } from "../../src/app/fix/disk.js";
import { Tree } from "../../src/lib/git/tree.js";
import { configMap, fleet, secret, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, scratchDirectory } from "../support/repository.js";
import { fixIn, fixOnce, reasonsOf, release } from "./fixing.js";

const WEB = "apps/web.yaml";
const old = (files = {}) => createRepository({ ...fleet(), [WEB]: release("v2beta1"), ...files });
const isPosix = process.platform !== "win32";

describe("what is fixed", () => {
  it("is what the change brings, unless all is asked for", async () => {
    const repository = old().write({ "apps/db.yaml": release("v2beta1", "db") });
    expect((await fixOnce(repository)).files).toEqual(["apps/db.yaml"]);
    expect((await fixOnce(repository, { all: true })).files).toEqual([WEB]);
  });

  it.each([
    ["silenced", { [WEB]: release("v2beta1").replace("# keep", "# preflux-ignore: api-deprecated") }, {}],
    ["excluded", { ".prefluxrc": "exclude: [apps]\n" }, {}],
    ["switched off", { ".prefluxrc": "rules: {api-deprecated: off}\n" }, {}],
    ["accepted", {}, { accept: ["api-deprecated:web"] }],
  ])("is never a finding that is %s", async (_, files, options) => {
    expect(await fixIn(old(files), { all: true, ...options })).toMatchObject({ files: [], notFixed: [] });
  });

  it("is never a finding that a trailer accepts", async () => {
    const repository = createRepository(fleet())
      .branch()
      .write({ [WEB]: release("v2beta1") });
    repository.commit("Go back\n\nPreflux-Accept: api-deprecated");
    expect((await fixIn(repository)).files).toEqual([]);
  });

  it.each([{ staged: true }, { head: "HEAD" }])("is in the working tree, so %j is refused", async (options) => {
    await expect(fixIn(old(), options)).rejects.toThrow(/edits the working tree, so it cannot take --(staged|head)/);
  });
});

describe("the small repairs", () => {
  it("keep the name of a release", async () => {
    const moved = (name) => `${release("v2")}  targetNamespace: apps\n${name}`;
    const repository = createRepository({ ...fleet(), [WEB]: release("v2") }).write({ [WEB]: moved("") });
    expect(findingsOf((await fixOnce(repository)).remaining)).toEqual([]);
    expect(repository.read(WEB)).toBe(moved("  releaseName: web\n"));
  });

  it("list a forgotten file, and then migrate it", async () => {
    const listing = (more) => `resources:\n  # all\n  - ./namespace.yaml\n${more}  - ./web.yaml\n`;
    const repository = createRepository({ ...fleet(), "apps/kustomization.yaml": listing("") });
    await fixOnce(repository.write({ "apps/queue.yaml": release("v2beta1", "queue") }));
    expect(repository.read("apps/kustomization.yaml")).toBe(listing("  - ./queue.yaml\n"));
    expect(repository.read("apps/queue.yaml")).toBe(release("v2", "queue"));
  });

  it("list no file that would break the build", async () => {
    const repository = createRepository({ ...fleet(), "apps/kustomization.yaml": "resources: [web.yaml]\n" });
    const result = await fixOnce(
      repository.write({ "apps/a.yaml": yaml(configMap("bare", {})), "apps/b.yaml": yaml(configMap("apps/b", {})) }),
    );
    expect(repository.read("apps/kustomization.yaml")).toBe("resources: [web.yaml, b.yaml]\n");
    expect(reasonsOf(result)).toEqual([expect.stringMatching(/^file-not-applied: .*new error, namespace-missing/)]);
  });

  it("aim a patch at the version that its object has", async () => {
    const patched = (version) =>
      `resources: [web.yaml]\npatches:\n  - target: {kind: HelmRelease, name: web, version: "${version}"}\n    patch: '[{"op": "add", "path": "/spec/maxHistory", "value": 3}]'\n`;
    const repository = createRepository({ ...fleet(), "apps/kustomization.yaml": patched("v2beta1") });
    await fixOnce(repository, { all: true });
    expect(repository.read("apps/kustomization.yaml")).toBe(patched("v2"));
  });
});

describe("a dry run", () => {
  it("prints a patch that Git applies, and nothing else on stdout", async () => {
    const name = "apps/wé b.yaml";
    const withCrlfAndBom = (version) => `\uFEFF${release(version, "db").trimEnd().replaceAll("\n", "\r\n")}`;
    const repository = old({ [name]: withCrlfAndBom("v2beta1") });
    const run = await repository.cli(["fix", "--dry-run", "--offline"], { stripFinalNewline: false });
    expect(run).toMatchObject({ exitCode: 0, stderr: expect.stringContaining("Would make 2 fixes in 2 files.") });
    expect(repository.git("status", "--short")).toBe("");
    await execa("git", ["-c", "core.autocrlf=false", "apply"], { cwd: repository.root, input: run.stdout });
    expect([repository.read(name), repository.read(WEB)]).toEqual([withCrlfAndBom("v2"), release("v2")]);
  });

  it("has less context where a Secret is near", async () => {
    const before = (version) => `${yaml(secret("apps/db", { pin: "42" }))}---\n${release(version)}`;
    const repository = old({ [WEB]: before("v2beta1") });
    const { patch } = await fixIn(repository, { dryRun: true });
    expect(patch).not.toContain("42");
    await execa("git", ["apply"], { cwd: repository.root, input: patch });
    expect(repository.read(WEB)).toBe(before("v2"));
  });

  it("leaves out a file whose hunk cannot do without a secret", async () => {
    const repository = old({
      "apps/secret.yaml": yaml(secret("apps/db", { word: "hunter2-hunter2" })),
      [WEB]: release("v2beta1").replace("# keep", "# hunter2-hunter2"),
    });
    const result = await fixIn(repository, { dryRun: true });
    expect(result).toMatchObject({ patch: "", withheld: [WEB] });
    expect(JSON.stringify(result)).not.toContain("hunter2");
  });
});

describe("the exit code", () => {
  it("goes by what is left", async () => {
    const repository = old({ "apps/bare.yaml": yaml(configMap("bare", {})) });
    const run = await repository.cli(["fix", "--all", "--offline", "--format", "json"]);
    expect([run.exitCode, JSON.parse(run.stdout).files]).toEqual([1, [WEB]]);
    const again = await repository.cli(["fix", "--all", "--offline", "--fail-on", "never"]);
    expect(again.exitCode).toBe(0);
    expect(again.stdout).toMatch(/not fixed, because .*\n {2}error\[namespace-missing\]/);
  });
});

describe("writing", () => {
  it("keeps the line ends that Git checked out, and the mode", async () => {
    const repository = old({ ".gitattributes": "*.yaml text eol=crlf\n" }).write({ [WEB]: null });
    repository.git("checkout", "--", WEB);
    const file = path.join(repository.root, WEB);
    fs.chmodSync(file, 0o640);
    const { mode } = fs.statSync(file);
    await fixIn(repository, { all: true });
    expect(repository.read(WEB)).toBe(release("v2").replaceAll("\n", "\r\n"));
    expect(fs.statSync(file).mode).toBe(mode);
    expect(fs.readdirSync(path.dirname(file))).toEqual(["namespace.yaml", "web.yaml"]);
  });

  function scratchDisk() {
    const root = scratchDirectory();
    for (const name of ["a", "b"]) fs.writeFileSync(path.join(root, name), "old\n");
    const treeOf = (text) => Tree.fromContents(["a", "b", "link", "linked/a"].map((name) => [name, text]));
    const disk = new Disk(root, treeOf("old\n"));
    return { root, disk, changes: (...files) => disk.changesTo(treeOf("new\n"), files) };
  }

  it("changes no file if one of them changed meanwhile", () => {
    const { root, disk, changes } = scratchDisk();
    const planned = changes("a", "b");
    fs.writeFileSync(path.join(root, "b"), "mine\n");
    expect(() => disk.write(planned)).toThrow("b changed while preflux was working");
    const contents = fs.readdirSync(root).map((name) => fs.readFileSync(path.join(root, name), "utf8"));
    expect(contents).toEqual(["old\n", "mine\n"]);
  });

  it.runIf(isPosix)("never goes through a symlink", () => {
    const { root, changes } = scratchDisk();
    fs.symlinkSync("a", path.join(root, "link"));
    fs.symlinkSync(".", path.join(root, "linked"));
    for (const file of ["link", "linked/a"])
      expect(() => changes(file)).toThrow("is a symlink, or is in a symlinked directory");
  });
});
