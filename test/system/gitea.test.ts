// The tutorial's way to a comment, on a real Gitea. The tests share one server and one pull request, in order.
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { execa } from "execa";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { parse } from "yaml";
import { forgejo } from "../../src/app/forges/forgejo.js";
import { writeStickyComment } from "../../src/app/forges/sticky-comment.js";
import { formatMarkdown } from "../../src/report/markdown/page.js";
import { startGitea, USER } from "../support/gitea.js";
import { git } from "../support/hosted-repository.js";
import { DIST, PROJECT_ROOT, TestRepository } from "../support/repository.js";
import { reportFilledWith } from "../support/sample-reports.js";

const REPOSITORY = "shop/fleet";
const tutorial = fs.readFileSync(path.join(PROJECT_ROOT, "docs", "tutorial.md"), "utf8");
const [PUSH, COMMENT] = [...tutorial.matchAll(/^```sh\n(.*?)^```/gms)].map(([, block]) => block);

let gitea: Awaited<ReturnType<typeof startGitea>>;
let nextJob: () => Promise<{ context; workflowPayload: string }>;
let [root, origin] = ["", ""];
let clone: TestRepository;

const comments = () => gitea.api("GET", `/repos/${REPOSITORY}/issues/1/comments`);

function shell(script: string, cwd = clone.root, env = {}) {
  const functions = `preflux() { '${process.execPath}' '${path.join(DIST, "cli.js")}' "$@"; }
git() { command git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false "$@"; }`;
  return execa("bash", ["-ec", `${functions}\n${script}`], { cwd, env, reject: false, all: true });
}

/** Does what a runner does with the job of the pull request: a checkout of depth 1, then the step that comments. */
async function runJob() {
  let job = await nextJob();
  while (job.context.event_name !== "pull_request") job = await nextJob();
  const { context } = job;
  const workspace = fs.mkdtempSync(path.join(root, "job-"));
  git(workspace, "init");
  git(workspace, "remote", "add", "origin", `${context.server_url.replace(/\/$/, "")}/${context.repository}`);
  git(workspace, "config", "http.extraheader", `authorization: basic ${btoa(`x-access-token:${context.token}`)}`);
  git(workspace, "fetch", "--depth=1", "origin", context.ref);
  git(workspace, "checkout", "--detach", context.sha);
  fs.writeFileSync(`${workspace}.json`, JSON.stringify(context.event));
  const exported = ["sha", "ref", "base_ref", "event_name", "repository", "server_url", "api_url", "run_number"];
  const { steps } = parse(Buffer.from(job.workflowPayload, "base64").toString()).jobs.preflux;
  const step = steps.find(({ run }) => run?.startsWith("preflux "));
  return shell(step.run, workspace, {
    ...Object.fromEntries(exported.map((name) => [`GITHUB_${name.toUpperCase()}`, String(context[name])])),
    ...Object.fromEntries(Object.keys(step.env).map((name) => [name, context.token])),
    CI: "true",
    GITHUB_ACTIONS: "true",
    GITEA_ACTIONS: "true",
    GITHUB_EVENT_PATH: `${workspace}.json`,
  });
}

beforeAll(async () => {
  root = fs.mkdtempSync(path.join(os.tmpdir(), "preflux-test-"));
  gitea = await startGitea();
  await gitea.api("POST", "/user/repos", { name: "fleet", private: true, default_branch: "main" });
  nextJob = await gitea.registerRunner(REPOSITORY, ["ubuntu-latest"]);
  origin = `${gitea.url.replace("//", `//${USER.username}:${USER.password}@`)}/${REPOSITORY}.git`;
  clone = new TestRepository(path.join(root, "fleet"));
  fs.cpSync(path.join(PROJECT_ROOT, "examples", "fleet"), clone.root, { recursive: true });
  clone.git("init", "--initial-branch=main");
  clone.commit();
  clone.git("remote", "add", "origin", origin);
  clone.branch("build-42").replace("charts/web/values-live.yaml", "build-41", "build-42");
});

afterAll(async () => {
  await gitea?.stop();
  fs.rmSync(root, { recursive: true, force: true });
});

test("Gitea runs the job that init writes, which keeps one comment with the job's own token", async () => {
  expect((await shell("preflux init")).all).toContain("wrote .gitea/workflows/preflux.yaml");
  expect(await shell(PUSH)).toMatchObject({ exitCode: 0 });
  // Gitea takes note of a push in the background, and refuses a pull request until then.
  const pullRequest = { base: "main", head: "build-42", title: "Deploy build-42" };
  await vi.waitFor(() => gitea.api("POST", `/repos/${REPOSITORY}/pulls`, pullRequest), {
    timeout: 60_000,
    interval: 300,
  });
  await gitea.api("POST", `/repos/${REPOSITORY}/issues/1/comments`, { body: "<!-- preflux -->\npasted" });

  expect(await runJob()).toMatchObject({ exitCode: 1, stderr: "Comment created." });
  const [, created] = await comments();
  const line = `${gitea.url}/${REPOSITORY}/src/commit/${clone.git("rev-parse", "HEAD")}/charts/web/values-live.yaml#L2`;
  expect(created).toMatchObject({ user: { login: "gitea-actions" }, body: expect.stringContaining(line) });

  expect(await shell("preflux fix; git commit --all --message Bump; git push origin HEAD")).toMatchObject({
    exitCode: 0,
  });
  expect(await runJob()).toMatchObject({ exitCode: 0, stderr: "Comment updated." });
  expect(await comments()).toMatchObject([
    { body: expect.stringContaining("pasted") },
    { id: created.id, body: expect.stringMatching(/no findings.*1\.4\.1/s) },
  ]);
});

test("the tutorial's command comments from outside CI, and names what a token lacks", async () => {
  const withToken = (token: string) => shell(`${COMMENT.replace("=TOKEN", `=${token}`).trim()} --comment-key mine`);
  const refused = await withToken(await gitea.tokenWith("read:issue"));
  expect(refused).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/may not write.*GITEA_TOKEN.*write:issue/s),
  });
  const token = await gitea.tokenWith("write:issue", "read:user");
  expect(await withToken(token)).toMatchObject({ exitCode: 0, stderr: "Comment created." });
  expect(await withToken(token)).toMatchObject({ exitCode: 0, stderr: "Comment unchanged." });
  expect((await comments()).at(-1).body).toContain("build-42");
});

test("a comment is found behind more than a page of others, and Gitea makes no link of repository text", async () => {
  const { number } = await gitea.api("POST", `/repos/${REPOSITORY}/issues`, { title: "Busy" });
  for (let index = 0; index < 51; index++)
    await gitea.api("POST", `/repos/${REPOSITORY}/issues/${number}/comments`, { body: "other" });
  const forge = forgejo({ name: "gitea", server: gitea.url, repository: REPOSITORY });
  const target = { forge, number, token: await gitea.tokenWith("read:user", "write:issue"), key: undefined, log() {} };
  const markdown = formatMarkdown(reportFilledWith("@shop #1 !1 https://example.com <img src=x> :tada:"));
  const write = (text: string) => writeStickyComment(target, () => ({ markdown: text, hadFindings: false }));
  expect([await write("x".repeat(65_000)), await write(markdown)]).toEqual(["created", "updated"]);
  const absent = writeStickyComment({ ...target, number: 99 }, () => undefined);
  await expect(absent).rejects.toMatchObject({ status: 404 });
  const html = await gitea.api("POST", "/markdown", { text: markdown, mode: "comment", context: `/${REPOSITORY}` });
  expect(html).toContain("<details>");
  expect(html).not.toMatch(/<a |<img |🎉/);
});
