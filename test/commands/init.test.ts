import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { init } from "../../src/app/commands/init/init.js";
import { parseOrigin } from "../../src/app/forges/origin.js";
import { configMap, fleet, gitRepository, kustomization, yaml } from "../support/fleet.js";
import { startGitLab } from "../support/gitlab.js";
import { createRepository, scratchDirectory } from "../support/repository.js";

function hostedAt(url: string, files = {}) {
  const repository = createRepository({ ...fleet(), ...files });
  repository.git("remote", "set-url", "origin", url);
  return repository;
}

const setUp = ({ root }, options = {}) => init({ repo: root, offline: true, ...options });
const actionsOf = ({ files }) => files.map(({ action, file }) => `${action} ${file}`);

/** A cluster that syncs the root of the repository, which has no kustomization file. */
const scanned = (source = {}) => ({
  "flux-system/gotk-sync.yaml": yaml(gitRepository("flux-system", source), kustomization("flux-system", "./")),
  "settings.yaml": yaml(configMap("default/settings", { a: "1" })),
});

test.each([
  ["git@github.com:shop/fleet.git", ".github/workflows/preflux.yaml", "uses: shop/preflux@main", "config-from: base"],
  [
    "https://user:secret@gitlab.com/a/b/fleet",
    ".gitlab-ci.yml",
    "git+https://gitlab.com/a/b/preflux#main",
    "--config-from base",
  ],
  ["ssh://git@codeberg.org:22/shop/fleet", ".forgejo/workflows/preflux.yaml", "FORGEJO_TOKEN", "--config-from base"],
  ["https://gitea.example.com/shop/fleet.git", ".gitea/workflows/preflux.yaml", "GITEA_TOKEN", "--config-from base"],
])("for %s it writes %s, and nothing the second time", async (url, job, ...texts) => {
  const repository = hostedAt(url);
  const files = [".prefluxrc", ".pre-commit-config.yaml", job];
  expect(actionsOf(await setUp(repository))).toEqual(files.map((file) => `wrote ${file}`));
  for (const text of [...texts, "cache"]) expect(repository.read(job)).toContain(text);
  expect(repository.read(job)).not.toContain("secret@");
  expect(parse(repository.read(job))).toBeTypeOf("object");
  expect(parse(repository.read(".prefluxrc"))).toEqual({ rules: { "data-loss": "error", "ownership-race": "error" } });
  repository.commit();
  const again = await setUp(repository);
  expect([actionsOf(again), again.nextSteps]).toEqual([files.map((file) => `kept ${file}`), []]);
  expect(repository.git("status", "--porcelain")).toBe("");
});

test("it keeps what exists, and says what to add there", async () => {
  const repository = hostedAt("https://gitlab.com/shop/fleet", {
    ".prefluxrc": "rules: {}\n",
    ".pre-commit-config.yaml": "repos: []\n",
    ".gitlab-ci.yml": "stages: [.pre, lint, deploy]\n",
  });
  const { exitCode, stdout } = await repository.cli([
    "init",
    "--offline",
    "--from",
    "https://example.com/x/preflux#v1",
  ]);
  expect(exitCode).toBe(0);
  expect(stdout).toMatch(
    /^kept \.prefluxrc.*wrote \.gitlab\/preflux\.yml.*id: preflux.*local: \.gitlab\/preflux\.yml.*GITLAB_TOKEN/s,
  );
  expect(repository.git("status", "--porcelain")).toBe("?? .gitlab/");
  expect(parse(repository.read(".gitlab/preflux.yml")).preflux).toMatchObject({
    stage: "lint",
    script: [expect.stringMatching(/example\.com\/x\/preflux#v1$/), expect.stringContaining("preflux comment")],
  });
});

test("on Forgejo it joins the workflows that exist, which a new directory would switch off", async () => {
  const repository = hostedAt("https://codeberg.org/shop/fleet", { ".github/workflows/test.yaml": "on: push\n" });
  expect(actionsOf(await setUp(repository, { dryRun: true }))).toContain("wrote .github/workflows/preflux.yaml");
  expect(repository.git("status", "--porcelain")).toBe("");
});

test.each([
  ["forgejo", {}, [".forgejo/kustomization.yaml", ".forgejo/workflows/preflux.yaml"]],
  ["github", {}, [".github/workflows/preflux.yaml"]],
  ["github", { ignore: "*.md" }, [".github/kustomization.yaml", ".github/workflows/preflux.yaml"]],
  ["gitlab", {}, [".gitlab-ci.yml"]],
  ["gitlab", { ignore: "*.md" }, [".gitlab/kustomization.yaml", ".gitlab/preflux.yml"]],
])("on %s with a source of %j, a scan of the root applies what it did before", async (forge, source, files) => {
  const repository = createRepository(scanned(source));
  expect(actionsOf(await setUp(repository, { forge }))).toEqual([
    "wrote .prefluxrc",
    "skipped .pre-commit-config.yaml",
    ...[".git/hooks/pre-commit", ...files].map((file) => `wrote ${file}`),
  ]);
  expect(await repository.check()).toMatchObject({ scope: "change", findings: [], objects: [] });
  fs.accessSync(path.join(repository.root, ".git/hooks/pre-commit"), fs.constants.X_OK);
});

test("a cluster that only --path names goes into the config, and --fleet is refused", async () => {
  const repository = createRepository({ ...fleet(), "live/source.yaml": yaml(gitRepository("other")) });
  expect(() => setUp(repository, { fleet: "../fleet" })).toThrow("--fleet");
  await setUp(repository, { paths: ["live"], forge: "gitlab" });
  expect((await repository.check()).clusters).toMatchObject([{ path: "live" }, { path: "clusters/production" }]);
});

test("it hides no manifest that Flux applies", async () => {
  const repository = createRepository({ ...scanned(), ".forgejo/a.yaml": yaml(configMap("default/a", {})) });
  expect(actionsOf(await setUp(repository, { forge: "forgejo" })).at(-1)).toBe(
    "skipped .forgejo/workflows/preflux.yaml",
  );
});

test("a server with an ordinary name is asked what it is, unless offline", async () => {
  const server = await startGitLab();
  const repository = hostedAt(`${server.url}/shop/fleet.git`);
  expect(await setUp(repository)).toMatchObject({
    forge: null,
    nextSteps: [expect.anything(), expect.stringContaining("--forge")],
  });
  expect(server.requests).toEqual([]);
  expect(await setUp(repository, { offline: false })).toMatchObject({ forge: "gitlab" });
});

test("it refuses a repository without Flux, a symlinked directory and a --from that a shell would act on", async () => {
  await expect(setUp(createRepository({ "README.md": "" }))).rejects.toThrow("no Flux objects");
  const [repository, outside] = [hostedAt("https://github.com/shop/fleet"), scratchDirectory()];
  expect(() => setUp(repository, { from: "https://example.com/a/b#$(id)" })).toThrow("--from");
  fs.symlinkSync(outside, path.join(repository.root, ".github"));
  await expect(setUp(repository)).rejects.toThrow("its directory is a symlink");
  expect(fs.readdirSync(outside)).toEqual([]);
});

test.each([
  ["git@git.example.com:a/b/c.git", { server: "https://git.example.com", path: "a/b/c" }],
  ["ssh://git@ssh.github.com:443/a/b", { server: "https://github.com", path: "a/b" }],
  ["http://me:token@localhost:3000/a/b.git/", { server: "http://localhost:3000", path: "a/b" }],
  ["/srv/git/a/b.git", undefined],
  ["file:///srv/git/a/b.git", undefined],
  ["C:\\git\\fleet", undefined],
])("the origin %s is %j", (url, origin) => expect(parseOrigin(url)).toEqual(origin));
