import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { doctor } from "../../src/app/commands/doctor/doctor.js";
import { fleet, gitRepository, kustomization, object, yaml } from "../support/fleet.js";
import { createRepository, scratchDirectory } from "../support/repository.js";

const run = (repository, options = {}) => doctor({ repo: repository.root, ...options });

describe("doctor", () => {
  test("a helm that is named wrongly hides no other tool", async () => {
    vi.stubEnv("PREFLUX_HELM", path.join(scratchDirectory(), "helm"));
    onTestFinished(() => void vi.unstubAllEnvs());
    const { tools, problems } = await run(createRepository(fleet()), { fluxCliVersion: "2.6" });
    expect(tools).toMatchObject({ helm: [], kustomize: { major: 5 } });
    expect(problems.map(({ message }) => message)).toEqual([expect.stringContaining("PREFLUX_HELM")]);
  });

  test("a CLI need fit an optional controller only if something shows that it is there", async () => {
    const repository = createRepository(fleet());
    const problems = async () => (await run(repository, { fluxCliVersion: "2.7" })).problems;
    expect(await problems()).toEqual([]);
    repository.write({
      "apps/image.yaml": yaml(object("image.toolkit.fluxcd.io/v1beta2", "ImageRepository", "apps/web")),
    });
    expect(await problems()).toMatchObject([{ message: expect.stringContaining("ImageRepository v1") }]);
  });

  test("says what it found, and from where", async () => {
    const using = (name) => kustomization(name, "./other", { sourceRef: { kind: "GitRepository", name } });
    const repository = createRepository({
      ...fleet(),
      ".prefluxrc": "clusters: { production: { kubeVersion: 1.32 } }\n",
      "clusters/production/sources.yaml": yaml(
        gitRepository("stable", { ref: { tag: "v1" } }),
        gitRepository("team", { url: "https://git.example.com/team/apps.git" }),
        using("stable"),
        using("team"),
      ),
    });
    const report = await run(repository);
    expect(report.repository).toMatchObject({ base: repository.git("rev-parse", "HEAD"), config: ".prefluxrc" });
    expect(report.clusters).toMatchObject([
      {
        path: "clusters/production",
        fluxVersion: "2.6.4",
        fluxFrom: expect.stringContaining("gotk-components.yaml:1"),
        kubeFrom: "from .prefluxrc",
        helmReleases: 1,
        helm: { embedded: 3 },
        sources: [
          { source: "GitRepository flux-system/flux-system", relation: "delivers" },
          { source: "GitRepository flux-system/stable", relation: "pinned", follows: "tag v1" },
          { source: "GitRepository flux-system/team", relation: "elsewhere" },
        ],
      },
    ]);
  });

  test("names the CLI versions that fit when the given one does not", async () => {
    const repository = createRepository(fleet({ flux: "2.0.1" }));
    expect((await run(repository, { fluxCliVersion: "2.2" })).problems).toEqual([
      {
        severity: "warning",
        message: expect.stringContaining("HelmRelease v2beta2"),
        help: "Use a CLI of version 2.0 or 2.1 there.",
      },
    ]);
    expect((await run(repository, { fluxCliVersion: "2.1" })).problems).toEqual([]);
  });

  test("keeps going without a cluster, a base or a usable config", async () => {
    const empty = await run(createRepository({ "README.md": "hello\n" }));
    expect(empty.problems.map(({ message }) => message)).toEqual([expect.stringContaining("no Flux objects found")]);
    expect(empty.tools.kustomize).not.toBeNull();
    const baseless = await run(createRepository(fleet()), { base: "nowhere", fluxCliVersion: "2.6" });
    expect([baseless.clusters.length, baseless.problems.length]).toEqual([1, 1]);
    const misconfigured = await run(createRepository({ ...fleet(), ".prefluxrc": "clustres: {}\n" }));
    expect(misconfigured.problems.map(({ message }) => message)).toEqual([expect.stringContaining(".prefluxrc")]);
  });

  test.skipIf(process.platform === "win32")("installs nothing when the tools are missing", async () => {
    const [bin, cache] = [scratchDirectory(), scratchDirectory()];
    fs.symlinkSync(execFileSync("sh", ["-c", "command -v git"], { encoding: "utf8" }).trim(), path.join(bin, "git"));
    const env = { PATH: bin, PREFLUX_CACHE_DIR: cache };
    const { stdout, exitCode } = await createRepository(fleet()).cli(["doctor"], { env, extendEnv: false });
    expect(stdout).toMatch(
      /Cluster production[\s\S]*warning: kustomize was not found[\s\S]*warning: helm was not found/,
    );
    expect([exitCode, fs.existsSync(path.join(cache, "tools"))]).toEqual([0, false]);
  });
});
