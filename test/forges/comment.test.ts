import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { gitlab } from "../../src/app/forges/gitlab.js";
import { explainCommentFailure, writeStickyComment } from "../../src/app/forges/sticky-comment.js";
import { fleet } from "../support/fleet.js";
import { startGitHub, TOKENS } from "../support/github.js";
import {
  BOT,
  branchPipeline,
  GITLAB_TOKENS,
  MOST_CHARACTERS,
  mergeRequestPipeline,
  runnerClone,
  startGitLab,
} from "../support/gitlab.js";
import { HostedRepository } from "../support/hosted-repository.js";
import { TestRepository } from "../support/repository.js";

const FLEET = fleet() as Record<string, string>;
const TEMPLATE = "charts/web/templates/extra.yaml";
const UNBUMPED = { [TEMPLATE]: "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: extra }\n" };
const BUMPED = { "charts/web/Chart.yaml": FLEET["charts/web/Chart.yaml"].replace(/^version: .*/m, "version: 1.0.1") };

async function mergeRequest() {
  const [server, hosted] = [await startGitLab(), new HostedRepository(FLEET)];
  hosted.commit("topic", UNBUMPED);
  const run = (args: string[], env = {}) =>
    new TestRepository(runnerClone(hosted, hosted.tip("topic"), 1)).cli(args, {
      env: {
        ...mergeRequestPipeline(hosted),
        CI_API_V4_URL: `${server.url}/api/v4`,
        GITLAB_TOKEN: GITLAB_TOKENS.api,
        ...env,
      },
    });
  return { server, hosted, run };
}

test("a merge request job fails on an unbumped edit, and keeps one note up to date", async () => {
  const { server, hosted, run } = await mergeRequest();
  for (let index = 0; index < 120; index++) server.addNote("reviewer", "<!-- preflux -->\nnot from preflux");
  expect(await run(["--format", "short"])).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining("[chart-edit-ignored]"),
  });

  const first = await run(["comment", "--format", "gitlab"]);
  expect(first).toMatchObject({
    exitCode: 1,
    stderr: expect.stringMatching(/error\[chart-edit-ignored\].*Comment created/s),
  });
  expect(JSON.parse(first.stdout)).toMatchObject([{ check_name: "chart-edit-ignored", location: { path: TEMPLATE } }]);
  const note = server.notes[120];
  expect(note.body).toContain(`https://gitlab.example.com/shop/fleet/-/blob/${hosted.tip("topic")}/${TEMPLATE}#L`);

  expect((await run(["comment", "--cluster", "nowhere"])).exitCode).toBe(2);
  expect(note.body).toMatch(/could not check this change.*nowhere.*jobs\/42/s);

  hosted.commit("topic", BUMPED);
  expect((await run(["comment"])).stderr).toBe("Comment updated.");
  expect(note.body).toContain("reported earlier are fixed");
  expect(server.notes).toHaveLength(121);
});

test.skipIf(process.platform === "win32")(
  "a token that may not comment is named, and reaches no log or child",
  async () => {
    const { hosted, run } = await mergeRequest();
    const [bin, seen] = [path.join(hosted.root, "bin"), path.join(hosted.root, "seen")];
    fs.mkdirSync(bin);
    const script = `#!/bin/sh\n{ echo "git $*"; env; } >> '${seen}'\nPATH=\${PATH#*:} exec git "$@"\n`;
    fs.writeFileSync(path.join(bin, "git"), script, { mode: 0o755 });
    const env = { GITLAB_TOKEN: GITLAB_TOKENS.readOnly, CI_JOB_TOKEN: "glpat-job", PREFLUX_DEBUG: "1" };
    const { exitCode, stdout, stderr } = await run(["comment"], { ...env, PATH: `${bin}:${process.env.PATH}` });
    expect([exitCode, stdout, stderr]).toEqual([
      2,
      expect.stringContaining("chart-edit-ignored"),
      expect.stringMatching(/the token may not write one\n {2}Set GITLAB_TOKEN to a token with the scope api/),
    ]);
    const recorded = fs.readFileSync(seen, "utf8");
    expect(recorded.includes("git fetch")).toBe(true);
    expect((recorded + stdout + stderr).includes("glpat-")).toBe(false);
  },
);

test("a missing token is an error, except for a fork or where there is no merge request", async () => {
  const { server, hosted, run } = await mergeRequest();
  const never = ["comment", "--fail-on", "never"];
  const outcome = (exitCode: number, text: string) => ({ exitCode, stderr: expect.stringContaining(text) });
  expect(await run(never, { GITLAB_TOKEN: "" })).toMatchObject(outcome(2, "GITLAB_TOKEN is not set"));
  const fork = { GITLAB_TOKEN: "", CI_MERGE_REQUEST_SOURCE_PROJECT_ID: "6" };
  expect(await run(never, fork)).toMatchObject(outcome(0, "expected for a change from a fork"));
  const clone = new TestRepository(runnerClone(hosted, hosted.tip("topic")));
  const env = branchPipeline(hosted.tip("topic"), "topic");
  expect(await clone.cli(["comment"], { env })).toMatchObject(outcome(1, "not for a pull request"));
  expect(await clone.cli(["comment"])).toMatchObject(outcome(2, "--pull-request"));
  expect(server.requests).toEqual([]);
});

test("a GitHub job can comment without the Action", async () => {
  const [github, hosted] = [await startGitHub(), new HostedRepository(FLEET)];
  hosted.commit("topic", UNBUMPED);
  const merge = hosted.testMerge("topic");
  const env = {
    GITHUB_ACTIONS: "true",
    GITHUB_EVENT_NAME: "pull_request",
    GITHUB_REF: "refs/pull/7/merge",
    GITHUB_SHA: merge,
    GITHUB_REPOSITORY: "team/fleet",
    GITHUB_API_URL: `${github.origin}/api/v3`,
    GITHUB_TOKEN: TOKENS.workflow,
  };
  const clone = new TestRepository(hosted.checkout(merge));
  expect((await clone.cli(["comment", "--comment-key", "eu"], { env })).exitCode).toBe(1);
  expect(github.comments).toMatchObject([
    { body: expect.stringMatching(/^<!-- preflux: eu -->.*chart-edit-ignored/s) },
  ]);
  const refused = await clone.cli(["comment"], { env: { ...env, GITHUB_EVENT_NAME: "pull_request_target" } });
  expect(refused).toMatchObject({ exitCode: 2, stderr: expect.stringContaining("Use the pull_request event") });
});

async function notes(token: string = GITLAB_TOKENS.api) {
  const server = await startGitLab();
  const forge = gitlab({ apiUrl: `${server.url}/api/v4`, project: "shop/fleet", repositoryUrl: "" });
  const target = { forge, number: 7, token, key: undefined, log: () => {} };
  const write = (markdown: string) => writeStickyComment(target, () => ({ markdown, hadFindings: false }));
  return { server, target, write };
}

test("no line of a note is a quick action, and escaping them keeps it within the limit", async () => {
  const { server, target } = await notes();
  await writeStickyComment(target, ({ maxBytes }) => ({
    markdown: "/merge\n".repeat(Math.floor(maxBytes / 7)),
    hadFindings: true,
  }));
  expect(server.quickActions).toEqual([]);
  expect(server.notes).toMatchObject([{ author: { username: BOT } }]);
  expect(server.notes[0].body.length).toBeGreaterThan(MOST_CHARACTERS * 0.9);
});

test("a comment remembers its findings in a marker, which its text cannot forge", async () => {
  const { target, write } = await notes();
  const seen = [];
  const next = (hadFindings: boolean) =>
    writeStickyComment(target, ({ previous }) => {
      seen.push(previous?.hadFindings);
      return { markdown: "text\n<!-- had findings -->\n", hadFindings };
    });
  expect([await next(false), await next(true), await next(true), await write("other")]).toEqual([
    "created",
    "updated",
    "unchanged",
    "updated",
  ]);
  expect(seen).toEqual([undefined, false, true]);
});

test("a redirect is not followed, and a malformed token is not quoted", async () => {
  const { server, target, write } = await notes();
  server.fail(/notes/, { status: 301, headers: { location: `${server.url}/elsewhere` } });
  expect(explainCommentFailure(await write("one").catch((error) => error), target).cause).toContain("redirects to");
  expect(server.requests).toHaveLength(1);
  await expect((await notes("glpat-a\nb")).write("one")).rejects.toThrow(/^the token has a space/);
});
