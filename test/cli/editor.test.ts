import fs from "node:fs";
import path from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { terminal } from "../../src/app/cli/terminal.js";
import { fleet } from "../support/fleet.js";
import { createRepository, findingsOf, PROJECT_ROOT } from "../support/repository.js";

const page = fs.readFileSync(path.join(PROJECT_ROOT, "docs", "editor.md"), "utf8");
const [task] = JSON.parse(/```json\n(.*?)```/s.exec(page)[1]).tasks;
const TEMPLATE = "charts/web/templates/my extra.yaml";

function withTwoMistakes() {
  return createRepository(fleet()).write({
    [TEMPLATE]: "apiVersion: v1\nkind: ConfigMap\nmetadata: { name: extra }\n",
    "clusters/production/broken.yaml": "a: 1\na: 2\n",
  });
}

afterEach(() => {
  vi.useRealTimers();
  vi.restoreAllMocks();
  vi.unstubAllEnvs();
});

test("the manual's problem matcher reads every finding of the manual's task, and no other line", async () => {
  const repository = withTwoMistakes();
  const { all } = await repository.cli([...task.args, "--offline", "--accept", "yaml-invalid"], { all: true });
  const { regexp, ...groups } = task.problemMatcher.pattern;
  const problems = all.split("\n").flatMap((line) => {
    const match = new RegExp(regexp).exec(line);
    return match
      ? [Object.fromEntries(Object.entries<number>(groups).map(([name, group]) => [name, match[group]]))]
      : [];
  });
  const { findings } = await repository.check({ accept: ["yaml-invalid"] });
  expect(findings.map(({ rule }) => rule).sort()).toEqual(["chart-edit-ignored", "yaml-invalid"]);
  expect(problems).toEqual(
    findings.map(({ rule, accepted, severity, message, locations: [{ file, line, column }] }) => ({
      file,
      line: String(line),
      column: String(column),
      severity: accepted ? "notice" : severity,
      message: expect.stringContaining(message),
      code: rule,
    })),
  );
});

test("files narrow the findings and the exit code", async () => {
  const repository = withTwoMistakes();
  const fromChart = await repository.check({ repo: path.join(repository.root, "charts"), files: ["web/Chart.yaml"] });
  expect(findingsOf(fromChart)).toEqual([`chart-edit-ignored ${TEMPLATE}:1`]);
  expect(fromChart.notes).toContain("1 finding in other files is not shown.");
  const absolute = await repository.check({ files: [path.join(repository.root, "clusters")] });
  expect(absolute.findings).toMatchObject([{ rule: "yaml-invalid" }]);
  const clean = await repository.cli(["check", "--offline", "--format", "short", "charts/web/values.yaml"]);
  expect(clean).toMatchObject({
    exitCode: 0,
    stdout: "",
    stderr: expect.stringContaining("2 findings in other files"),
  });
  for (const file of ["charts/wbe", "../outside"])
    await expect(repository.check({ files: [file] })).rejects.toThrow(`${file} is not a file of this repository`);
});

test.each([true, false])("one slow step shows progress only if stderr is a terminal (%s)", (isTTY) => {
  vi.useFakeTimers();
  vi.stubEnv("TERM", "xterm");
  const write = vi.fn();
  vi.spyOn(process, "stderr", "get").mockReturnValue({ isTTY, write } as never);
  terminal.progress("Fetching a chart");
  vi.advanceTimersByTime(900);
  expect(write).not.toHaveBeenCalled();
  vi.advanceTimersByTime(2200);
  terminal.print("");
  vi.advanceTimersByTime(2000);
  const last = write.mock.calls.flat().slice(-2);
  expect(last).toEqual(isTTY ? ["\r\x1b[2K[3s] Fetching a chart", "\r\x1b[2K"] : []);
});
