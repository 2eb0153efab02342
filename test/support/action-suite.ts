// What the bundled Action must do on every version of Node.
import fs from "node:fs";
import path from "node:path";
import { beforeEach, expect, test } from "vitest";
import { gitRepository, kustomization, yaml } from "./fleet.js";
import { type GitHub, startGitHub, startProxy, TOKENS, WORKFLOW_BOT } from "./github.js";
import { git, HostedRepository } from "./hosted-repository.js";
import { pullRequest, runStep, SERVER_URL, type StepOptions, type Trigger } from "./workflow-step.js";

const chart = (version: string) => ({ "charts/web/Chart.yaml": `apiVersion: v2\nname: web\nversion: ${version}\n` });
const configMap = (name: string, value: string) =>
  `apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: ${name}\n  namespace: apps\ndata:\n  value: ${JSON.stringify(value)}\n`;

const FLEET = {
  "clusters/production/flux-system/gotk-sync.yaml": `\
apiVersion: source.toolkit.fluxcd.io/v1
kind: GitRepository
metadata: { name: flux-system, namespace: flux-system }
spec: { interval: 1m, url: "https://git.example.com/team/fleet", ref: { branch: main } }
---
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: { name: flux-system, namespace: flux-system }
spec:
  interval: 10m
  path: ./clusters/production
  prune: true
  sourceRef: { kind: GitRepository, name: flux-system }
`,
  "clusters/production/web.yaml": `\
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: { name: web, namespace: apps }
spec:
  interval: 10m
  chart:
    spec:
      chart: ./charts/web
      sourceRef: { kind: GitRepository, name: flux-system, namespace: flux-system }
`,
  ...chart("0.1.0"),
  "charts/web/values.yaml": "tag: v1\n",
  "charts/web/templates/config.yaml": configMap("web", "{{ .Values.tag }}"),
};
const UNBUMPED = { "charts/web/values.yaml": "tag: v2\n" };
const BROKEN = { "clusters/production/broken.yaml": "key: [\n" };

export function actionSuite(node: string) {
  let github: GitHub;
  let hosted: HostedRepository;
  beforeEach(async () => {
    github = await startGitHub();
    hosted = new HostedRepository(FLEET);
  });

  const run = (trigger: Trigger, options?: StepOptions) => runStep(node, github, hosted, trigger, options);
  const propose = (files: Record<string, string>, options?: StepOptions) => {
    hosted.commit("topic", files);
    return run(pullRequest(hosted), options);
  };

  test("reads a workspace that another user owns, as in a container job", async () => {
    // The switch also covers the directory that stands in for GitHub's side of a fetch.
    const config = path.join(hosted.root, "gitconfig");
    git(hosted.root, "config", "--file", config, "safe.directory", path.join(hosted.origin, ".git"));
    const env = { GIT_TEST_ASSUME_DIFFERENT_OWNER: "1", GIT_CONFIG_GLOBAL: config };
    const { exitCode, report } = await propose(UNBUMPED, { env });
    expect([exitCode, report.releases]).toMatchObject([1, [{ verdict: "ignored" }]]);
  });

  test("judges the merge into a target that took the same version, when the head itself is checked out", async () => {
    const commit = hosted.commit("topic", { ...UNBUMPED, ...chart("0.1.1") });
    hosted.commit("main", chart("0.1.1"));
    const { exitCode, report } = await run({ ...pullRequest(hosted), commit });
    expect([exitCode, report.releases]).toMatchObject([1, [{ verdict: "ignored" }]]);
  });

  test("reports an unbumped edit everywhere, and says so in the same comment once it is fixed", async () => {
    for (let index = 0; index < 230; index++) github.addComment("reviewer", "<!-- preflux -->\nnot from the Action");
    const first = await propose(UNBUMPED);
    expect(first).toMatchObject({ exitCode: 1, outputs: { errors: "1", warnings: "0" } });
    expect(first.commands).toEqual([expect.stringMatching(/^::error file=charts\/web\/values\.yaml,line=1,/)]);
    expect(first.summary).toContain("**Will not deploy:** edits to `apps/web`");
    expect(git(first.workspace, "status", "--porcelain")).toBe("");
    const comment = github.comments[230];
    expect(comment.user.login).toBe(WORKFLOW_BOT);
    expect(comment.body).toContain(`${SERVER_URL}/team/fleet/blob/${first.report.head}/charts/web/values.yaml#L1`);

    const second = await propose(chart("0.1.1"));
    expect(second).toMatchObject({ exitCode: 0, report: { releases: [{ name: "web", verdict: "upgrade" }] } });
    expect(github.comments).toHaveLength(231);
    expect(comment.body).toContain("reported earlier are fixed");
  });

  test("starts no comment with nothing to say, but keeps an old one true", async () => {
    expect((await propose({ "README.md": "Hello\n" })).exitCode).toBe(0);
    expect(github.comments).toEqual([]);
    github.addComment(WORKFLOW_BOT, "<!-- preflux -->\nan older report");
    await propose({ "README.md": "Hello again\n" });
    expect(github.comments[0].body).toContain("alters nothing that Flux applies");
  });

  test("does not blame a pull request for what the target branch brought", async () => {
    const stale = hosted.tip("main");
    hosted.commit("topic", { "README.md": "Hello\n" });
    const base = hosted.commit("main", UNBUMPED);
    const trigger = pullRequest(hosted);
    const payload = JSON.parse(JSON.stringify(trigger.payload).replace(base, stale));
    expect(await run({ ...trigger, payload })).toMatchObject({ exitCode: 0, report: { base, releases: [] } });
  });

  test("reads a trailer in an earlier commit of the pull request", async () => {
    hosted.commit("topic", UNBUMPED, "Edit\n\nPreflux-Accept: chart-edit-ignored");
    const step = await propose({ "README.md": "Hello\n" });
    expect(step).toMatchObject({ exitCode: 0, outputs: { errors: "0" }, report: { findings: [{ accepted: true }] } });
  });

  test("reads the trailers that a squash dropped, but not those of the target branch", async () => {
    hosted.commit("main", {}, "Earlier\n\nPreflux-Accept: yaml-invalid");
    hosted.commit("topic", UNBUMPED, "Edit\n\nPreflux-Accept: chart-edit-ignored, no-such-rule");
    hosted.commit("topic", { "README.md": "Hello\n" });
    const base = hosted.commit("main", {});
    const group = { base_sha: base, head_ref: `refs/heads/gh-readonly-queue/main/pr-7-${base}` };
    const queue = (commit: string) => run({ name: "merge_group", commit, payload: { merge_group: group } });
    const accepted = { exitCode: 0, report: { findings: [{ rule: "chart-edit-ignored", accepted: true }] } };
    expect(await queue(hosted.squash("topic", "Title"))).toMatchObject(accepted);
    const commit = hosted.squash("topic", "Title (#7)");
    expect(await run({ name: "push", commit, payload: { before: base } })).toMatchObject(accepted);
    hosted.commit("topic", BROKEN);
    expect((await queue(hosted.squash("topic", "Title"))).exitCode).toBe(1);
  });

  test("lets through what the accept input names, and refuses a rule that does not exist", async () => {
    const step = await propose(UNBUMPED, { inputs: { accept: "data-loss,\nchart-edit-ignored" } });
    expect(step).toMatchObject({ exitCode: 0, report: { findings: [{ accepted: true }] } });
    const wrong = await run(pullRequest(hosted), { inputs: { accept: "data-los" } });
    expect(wrong).toMatchObject({
      exitCode: 2,
      commands: [expect.stringMatching(/input accept "data-los".*data-loss/)],
    });
  });

  test("deepens the clone to show that a bump ships an edit ignored long ago", async () => {
    const ignored = hosted.commit("main", UNBUMPED);
    for (let index = 0; index < 30; index++) hosted.commit("main", {});
    const { report } = await propose(chart("0.1.1"));
    expect(report.releases).toMatchObject([{ diff: expect.stringContaining("v2"), commits: [{ commit: ignored }] }]);
  });

  test("says when the pull request changes what preflux reports, and does not call that a fix", async () => {
    github.addComment(WORKFLOW_BOT, "<!-- preflux -->\n<!-- had findings -->\nan older report");
    const step = await propose({ ...UNBUMPED, ".prefluxrc": "rules: { chart-edit-ignored: off }\n" });
    expect(step.exitCode).toBe(0);
    expect(github.comments[0].body).toMatch(/alters what preflux reports.*\.prefluxrc/);
    expect(github.comments[0].body).not.toContain("fixed");
  });

  test("compares a push and a merge group with their bases, and comments on neither", async () => {
    const base = hosted.tip("main");
    hosted.commit("main", UNBUMPED);
    const commit = hosted.commit("main", { "README.md": "Hello\n" });
    const triggers = [
      { name: "push", commit, payload: { before: base } },
      { name: "merge_group", commit, payload: { merge_group: { base_sha: base, base_ref: "refs/heads/main" } } },
    ];
    for (const trigger of triggers)
      expect(await run(trigger)).toMatchObject({ exitCode: 1, report: { base, releases: [{ verdict: "ignored" }] } });
    expect(github.requests).toEqual([]);
  });

  test("checks everything on a new branch, and says that it compared nothing", async () => {
    const commit = hosted.commit("main", BROKEN);
    const step = await run({ name: "push", commit, payload: { before: "0".repeat(40) } });
    expect(step).toMatchObject({ exitCode: 1, report: { base: null, scope: "all" } });
    expect(step.summary).toContain("not compared with anything");
  });

  test("warns first of all when the base of a change cannot be had", async () => {
    const step = await run({ name: "push", commit: hosted.tip("main"), payload: { before: "1".repeat(40) } });
    expect(step).toMatchObject({ exitCode: 0, commands: [expect.stringMatching(/^::warning .*could not be fetched/)] });
    expect(step.summary).toMatch(/^### .*\n\n> \[!WARNING\]\n> \*\*This change was not checked/);
  });

  test("without a base, reads a directory outside for a schedule, and not for a change", async () => {
    const outside = path.join(hosted.root, "outside");
    fs.mkdirSync(outside);
    fs.writeFileSync(path.join(outside, "a.yaml"), configMap("outside", "1"));
    const commit = hosted.commit("main", {
      ".prefluxrc": yaml({ sources: { "GitRepository/platform": outside } }),
      "clusters/production/platform.yaml": yaml(
        gitRepository("platform", { url: "http://127.0.0.1:1/platform.git" }),
        kustomization("platform", "./", { sourceRef: { kind: "GitRepository", name: "platform" } }),
      ),
    });
    const readsOutside = async (name: string, payload: object) => {
      const { report } = await run({ name, commit, payload }, { env: { CI: "true" }, inputs: { offline: "true" } });
      expect(report).toMatchObject({ base: null, scope: "all" });
      return !report.skipped.some(({ subject }) => subject === "Kustomization flux-system/platform");
    };
    expect(await readsOutside("schedule", {})).toBe(true);
    expect(await readsOutside("push", { before: "1".repeat(40) })).toBe(false);
  });

  test("finds no change in a push that deletes a branch", async () => {
    const before = hosted.commit("topic", UNBUMPED);
    const step = await run({ name: "push", commit: hosted.commit("main", BROKEN), payload: { before, deleted: true } });
    expect(step).toMatchObject({ exitCode: 0, report: { releases: [], findings: [] } });
  });

  test("refuses pull_request_target", async () => {
    const step = await run({ name: "pull_request_target", commit: hosted.tip("main"), payload: {} });
    expect(step).toMatchObject({
      exitCode: 2,
      commands: [expect.stringMatching(/^::error .*Use the pull_request event/)],
    });
  });

  test("honours its inputs, and refuses a wrong one", async () => {
    const inputs = {
      "fail-on": "never",
      comment: "false",
      "working-directory": "charts",
      "flux-version": "2.5.1",
      cluster: "production, production\n",
    };
    const step = await propose(UNBUMPED, { inputs });
    expect(step).toMatchObject({
      exitCode: 0,
      outputs: { errors: "1" },
      report: { clusters: [{ fluxVersion: "2.5.1" }] },
    });
    expect(github.requests).toEqual([]);
    const wrong = await run(pullRequest(hosted), { inputs: { "fail-on": "errors" } });
    expect(wrong).toMatchObject({ exitCode: 2, commands: [expect.stringContaining("error, warning, never")] });
  });

  test("replaces its comment when it cannot do its job", async () => {
    github.addComment(WORKFLOW_BOT, "<!-- preflux -->\n### preflux: no findings");
    const step = await propose({ ".prefluxrc": "rulez: {}\n" });
    expect(step.exitCode).toBe(2);
    expect(step.log).not.toMatch(/^\s+at /m);
    expect(github.comments[0].body).toMatch(/could not check this change.*rulez/s);
  });

  test("with a fork's token it falls back on the summary, and findings alone decide", async () => {
    const step = await propose({ ...UNBUMPED, ...chart("0.1.1") }, { inputs: { "github-token": TOKENS.fork } });
    expect(step).toMatchObject({ exitCode: 0, commands: [expect.stringMatching(/^::warning .*pull-requests: write/)] });
    expect(step.summary).toContain("`apps/web`");
  });

  test("waits out rate limits and server errors, and posts once", async () => {
    const slowDown = { message: "You have exceeded a secondary rate limit" };
    github.faults.push(
      { method: "GET", status: 403, body: slowDown, headers: { "retry-after": "1" } },
      { method: "POST", status: 502, body: {}, headers: { "retry-after": "0" }, afterActing: true },
    );
    const step = await propose(UNBUMPED);
    expect(github.faults).toEqual([]);
    expect(github.comments).toHaveLength(1);
    expect(step.commands).toHaveLength(1);
  });

  test("reaches the API through a proxy", async () => {
    const proxy = await startProxy(github.origin);
    await propose(UNBUMPED, { env: { HTTP_PROXY: proxy.url, GITHUB_API_URL: "http://github.invalid/api/v3" } });
    expect(proxy.requests.map(({ path }) => new URL(path).host)).toEqual(["github.invalid", "github.invalid"]);
    expect(github.comments).toHaveLength(1);
  });

  test("cuts a large comment to size, and the summary has the rest", async () => {
    const names = Array.from({ length: 40 }, (_, index) => `large-${index}`);
    const files = names.map((name) => [
      `clusters/production/${name}.yaml`,
      configMap(name, "一行の文字列\n".repeat(300)),
    ]);
    const step = await propose({ ...UNBUMPED, ...Object.fromEntries(files) });
    expect(github.comments[0].body).toContain("`chart-edit-ignored`");
    expect(github.comments[0].body).toContain(`[job summary](${SERVER_URL}/team/fleet/actions/runs/42)`);
    expect(step.summary.match(/^\+\+\+ ConfigMap apps\/large/gm)).toHaveLength(40);
  });

  test("prints no workflow command that the repository wrote", async () => {
    const step = await propose({ "charts/web/values.yaml": "tag: |\n  x\n  ::notice::mine ##[notice]mine\n" });
    expect(step.log).toContain("mine");
    expect(step.commands).toEqual([expect.stringMatching(/^::error file=charts/)]);
  });

  test.skipIf(process.platform === "win32")("gives no token to a child process", async () => {
    const [bin, seen] = [path.join(hosted.root, "bin"), path.join(hosted.root, "seen")];
    fs.mkdirSync(bin);
    const script = `#!/bin/sh\n{ echo "git $*"; env; } >> '${seen}'\nPATH=\${PATH#*:} exec git "$@"\n`;
    fs.writeFileSync(path.join(bin, "git"), script, { mode: 0o755 });
    await propose(UNBUMPED, { env: { PATH: `${bin}:${process.env.PATH}`, GITHUB_TOKEN: TOKENS.workflow } });
    const recorded = fs.readFileSync(seen, "utf8");
    expect(recorded.includes("git fetch")).toBe(true);
    expect(recorded.includes(TOKENS.workflow)).toBe(false);
  });
}
