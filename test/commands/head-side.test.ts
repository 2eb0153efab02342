import path from "node:path";
import { beforeEach, describe, expect, onTestFinished, test, vi } from "vitest";
import { audit } from "../../src/app/commands/audit/audit.js";
import { build } from "../../src/app/commands/build/build.js";
import { values } from "../../src/app/commands/values/values.js";
import { configMap, fleet, gitRepository, kustomization, yaml } from "../support/fleet.js";
import { createRepository, scratchDirectory, TestRepository } from "../support/repository.js";

const PLATFORM = {
  "clusters/production/platform.yaml": yaml(
    gitRepository("platform", { url: "http://127.0.0.1:1/platform.git" }),
    kustomization("platform", "./", { sourceRef: { kind: "GitRepository", name: "platform" } }),
  ),
};

/** A config that maps the source `platform` to a directory outside the repository. */
function outsideConfig() {
  const outside = new TestRepository(scratchDirectory()).write({ "a.yaml": yaml(configMap("apps/outside", {})) });
  return { ".prefluxrc": yaml({ sources: { "GitRepository/platform": outside.root } }) };
}

/** A clone of the tips of `main` and `change`, without the commit that they share. */
function shallowClone(change) {
  const origin = createRepository({ ...fleet(), ...PLATFORM });
  origin.branch().write(change).commit();
  origin.git("checkout", "--quiet", "main");
  origin.commit("Move on");
  const clone = new TestRepository(path.join(scratchDirectory(), "clone"));
  origin.git("clone", "--depth=1", "--no-single-branch", "--branch=change", `file://${origin.root}`, clone.root);
  return clone;
}

async function buildsOutside({ root }, options = {}) {
  const { objects } = await build({ repo: root, offline: true, ...options });
  return objects.some(({ object }) => object.metadata.name === "outside");
}

describe("in CI", () => {
  beforeEach(() => {
    vi.stubEnv("CI", "true");
    onTestFinished(() => void vi.unstubAllEnvs());
  });

  test("build, values and audit work in a clone that stops before the merge base, where check cannot", async () => {
    const clone = shallowClone({});
    const options = { repo: clone.root, offline: true };
    expect((await build({ ...options, name: "web" })).objects).toHaveLength(1);
    expect((await values({ ...options, release: "web" })).releases[0].values).toEqual({ replicas: 1, tag: "one" });
    expect((await audit(options)).base).toBeNull();
    await expect(clone.check()).rejects.toThrow("no commit in common in this shallow clone");
  });

  test("a directory outside is read if the base's config names it", async () => {
    const repository = createRepository({ ...fleet(), ...PLATFORM, ...outsideConfig() });
    repository.branch().commit();
    expect(await buildsOutside(repository)).toBe(true);
    expect(await audit({ repo: repository.root, offline: true })).toMatchObject({ base: null, skipped: [] });
  });

  test("a directory outside is not read on the word of the change alone", async () => {
    const repository = createRepository({ ...fleet(), ...PLATFORM });
    repository.branch().write(outsideConfig()).commit();
    expect(await buildsOutside(repository)).toBe(false);
    const reports = [
      await audit({ repo: repository.root, offline: true }),
      await repository.check({ baseCommit: null, all: true }),
    ];
    for (const { skipped } of reports)
      expect(skipped.map(({ subject }) => subject)).toContain("Kustomization flux-system/platform");
  });

  test.each([{}, { staged: true }])("nor when the base is out of reach (%o)", async (options) => {
    expect(await buildsOutside(shallowClone(outsideConfig()), options)).toBe(false);
  });
});

test("an audit says why it left a remote source out", async () => {
  const { skipped } = await audit({ repo: createRepository({ ...fleet(), ...PLATFORM }).root, offline: true });
  expect(skipped.map(({ reason }) => reason)).toEqual([expect.stringContaining("an audit reads only this repository")]);
});
