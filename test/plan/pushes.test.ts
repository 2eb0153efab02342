import { afterEach, expect, test, vi } from "vitest";
import { audit } from "../../src/app/commands/audit/audit.js";
import { fleet } from "../support/fleet.js";
import { bumpChart, editChart, publish } from "../support/hooks.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";

afterEach(() => vi.unstubAllEnvs());

/** Times are in seconds. */
function commitAt(repository, committed: number, authored = committed, committer = "test@example.com") {
  vi.stubEnv("GIT_COMMITTER_DATE", `${1_700_000_000 + committed} +0000`);
  vi.stubEnv("GIT_AUTHOR_DATE", `${1_700_000_000 + authored} +0000`);
  vi.stubEnv("GIT_COMMITTER_EMAIL", committer);
  return repository.commit();
}

const push = (repository) => repository.git("push", "--quiet", "origin", "main");
const auditOf = (repository) => audit({ repo: repository.root, offline: true });

const TOGETHER = [undefined, "ignored"];
const APART = ["ignored", undefined];

test.each([
  ["in one rebase merge", TOGETHER, [9000, 0], [9001, 5000], ""],
  ["a day apart", APART, [0], [86_400], ""],
  ["by GitHub, a minute apart", APART, [0, 0, "noreply@github.com"], [60, 60, "noreply@github.com"], ""],
  ["a minute apart", ["unknown", "unknown"], [0], [60], ""],
  ["a minute apart and pushed apart", APART, [0], [60], "each"],
  ["a day apart and pushed together", TOGETHER, [0], [86_400], "both"],
])(
  "a bump and a later edit, committed %s: audit and the edit's revert give %j",
  async (_, expected, bump, edit, pushes) => {
    const repository = createRepository(fleet());
    if (pushes) publish(repository, "main");
    commitAt(bumpChart(repository), ...bump);
    if (pushes === "each") push(repository);
    commitAt(editChart(repository), ...edit);
    if (pushes) push(repository);
    const reports = [await auditOf(repository), await editChart(repository, "one").check()];
    expect(reports.map((report) => verdictsOf(report)["apps/web"])).toEqual(expected);
    expect(reports.map(({ skipped }) => skipped.length > 0)).toEqual(expected.map((verdict) => verdict === "unknown"));
  },
);

test("a verdict that holds for both readings is certain, and names only the commits that surely did not deploy", async () => {
  const repository = createRepository(fleet());
  commitAt(bumpChart(repository), 0);
  commitAt(editChart(repository), 60);
  const commit = commitAt(editChart(repository, "three"), 86_400);
  expect((await auditOf(repository)).releases).toMatchObject([{ verdict: "ignored", commits: [{ commit }] }]);
  expect(findingsOf(await editChart(repository, "four").check())).toEqual([
    "chart-edit-ignored charts/web/values.yaml:2",
  ]);
});
