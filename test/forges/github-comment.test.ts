import { beforeEach, expect, test } from "vitest";
import { isForbidden, secondsToWait } from "../../src/app/forges/retry.js";
import { writeStickyComment } from "../../src/app/forges/sticky-comment.js";
import { readWorkflowJob } from "../../src/app/forges/workflow-job.js";
import { type GitHub, PULL_NUMBER, startGitHub, TOKENS, WORKFLOW_BOT } from "../support/github.js";

const BAD_GATEWAY = { status: 502, body: { message: "Server Error" }, headers: { "retry-after": "0" } };
let github: GitHub;

beforeEach(async () => {
  github = await startGitHub();
});

function write(markdown: string, { token = TOKENS.workflow as string, key = undefined as string | undefined } = {}) {
  const { forge } = readWorkflowJob({ GITHUB_REPOSITORY: "team/fleet", GITHUB_API_URL: `${github.origin}/api/v3` });
  return writeStickyComment({ forge, number: PULL_NUMBER, token, key, log: () => {} }, () => ({
    markdown,
    hadFindings: false,
  }));
}

const texts = () => github.comments.map(({ body }) => body.split("\n").at(-1));

test.each([TOKENS.workflow, TOKENS.app, TOKENS.personal])("a %s keeps one comment up to date", async (token) => {
  const outcomes = [await write("one", { token }), await write("two", { token }), await write("two", { token })];
  expect(outcomes).toEqual(["created", "updated", "unchanged"]);
  expect(texts()).toEqual(["two"]);
});

test("the same marker from another author, or further down in another comment, is passed over", async () => {
  await write("theirs", { token: TOKENS.app });
  github.addComment(WORKFLOW_BOT, "another tool quotes\n<!-- preflux -->\nquoted");
  await write("ours");
  expect(texts()).toEqual(["theirs", "quoted", "ours"]);
});

test("each key has its own comment, and no key ends the marker", async () => {
  const keys = [undefined, "eu", "eu-west", "a --> b"];
  for (const round of ["old", "new"]) for (const key of keys) await write(`${round} ${key}`, { key });
  expect(texts()).toEqual(keys.map((key) => `new ${key}`));
  expect(github.comments[3].body).toMatch(/^<!-- preflux: \w+ -->\n/);
});

test("a comment that was deleted meanwhile is created anew", async () => {
  await write("one");
  github.faults.push({ method: "PATCH", status: 404, body: { message: "Not Found" } });
  expect(await write("two")).toBe("created");
});

test("a create that went through despite an error is not repeated", async () => {
  github.faults.push({ method: "POST", ...BAD_GATEWAY, afterActing: true });
  await write("one");
  expect(texts()).toEqual(["one"]);
});

test("server errors are retried, but not for ever", async () => {
  github.faults.push(...Array(9).fill({ method: "GET", ...BAD_GATEWAY }));
  await expect(write("one")).rejects.toMatchObject({ status: 502 });
  expect(github.requests).toHaveLength(4);
});

test("a rate limit that is about to end is waited for", async () => {
  github.exhaustRateLimit(1);
  expect(await write("one")).toBe("created");
});

test("a rate limit that lasts an hour is not waited for, and is no refusal", async () => {
  github.exhaustRateLimit(3600);
  expect(isForbidden(await write("one").catch((error) => error))).toBe(false);
  expect(github.requests).toHaveLength(1);
});

test.each([
  [403, "You have exceeded a secondary rate limit", { "retry-after": "7" }, 7],
  [403, "You have exceeded a secondary rate limit", {}, 120],
  [429, "", {}, 120],
  [403, "API rate limit exceeded", { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "130" }, 31],
  [503, "", {}, 4],
  [
    403,
    "Resource not accessible by integration",
    { "x-ratelimit-remaining": "9", "x-ratelimit-reset": "130" },
    undefined,
  ],
  [422, "Body is too long", {}, undefined],
])("after a second %i %j with %j, the wait is %s seconds", (status, message, headers, seconds) => {
  expect(secondsToWait(Object.assign(new Error(message), { status, response: { headers } }), 2, 100_000)).toBe(seconds);
});
