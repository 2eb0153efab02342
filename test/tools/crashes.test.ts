// Each script reports the real program's version, and then fails the way that program can.
import fs from "node:fs";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import { check } from "../../src/app/commands/check/check.js";
import { compare } from "../../src/app/commands/compare/compare.js";
import { list } from "../../src/app/commands/list/list.js";
import { why } from "../../src/app/commands/why/why.js";
import { runTool, ToolCrash } from "../../src/lib/tools/run-tool.js";
import { bootstrap, fleet, helmRelease, kustomization, yaml } from "../support/fleet.js";
import { createRepository, scratchDirectory } from "../support/repository.js";
import { wrapTool } from "../support/wrapped-tool.js";

const unbumpedEdit = () => createRepository(fleet()).replace("charts/web/values.yaml", "replicas: 1", "replicas: 2");
const rulesOf = (report) => report.findings.map(({ rule }) => rule);

describe.skipIf(process.platform === "win32")("a failing program", () => {
  test.each([
    [
      "kustomize",
      "crashed (out of memory allocating heap arena map)",
      "echo 'fatal error: out of memory allocating heap arena map' >&2; exit 2",
    ],
    ["kustomize", "could not run (SIGKILL)", "kill -9 $$"],
    ["kustomize", "failed (no space left on device)", "echo 'Error: write x: no space left on device' >&2; exit 1"],
    ["helm", "crashed (exit code 137)", "echo Killed >&2; exit 137"],
    ["helm", "failed (out of memory)", "echo 'fatal error: runtime: out of memory' >&2; exit 2"],
  ])("%s %s: the run ends, and nothing of it is cached", async (program, cause, script) => {
    const repository = unbumpedEdit();
    const healthy = join(scratchDirectory(), "healthy");
    wrapTool(program, `[ -e ${healthy} ] && exec "$REAL" "$@"\n${script}`);
    await expect(repository.check()).rejects.toSatisfy(
      (error) => error instanceof ToolCrash && error.message.startsWith(`${program} ${cause} while `),
    );
    fs.writeFileSync(healthy, "");
    expect(rulesOf(await repository.check())).toEqual(["chart-edit-ignored"]);
  });

  const typo = { "apps/web.yaml": yaml(helmRelease("apps/web", { values: { replica: 2 } })) };
  const staging = { ...bootstrap("staging"), "clusters/staging/apps.yaml": yaml(kustomization("apps", "./apps")) };
  test.each([
    ["helm", "check", check, {}],
    ["helm", "compare", compare, { a: "staging", b: "production" }],
    ["helm", "list", list, { what: "images" }],
    ["kustomize", "why", why, { subject: "apps/web.yaml" }],
  ])("whichever run of %s crashes, %s ends", async (program, _, command, options) => {
    const { root } = createRepository({ ...fleet(), ...staging }).write(typo);
    for (let healthy = 0; ; healthy++) {
      const runs = scratchDirectory();
      const takeTurn = `n=0; until mkdir ${runs}/$n 2>/dev/null; do n=$((n+1)); done`;
      wrapTool(program, `${takeTurn}\n[ $n = ${healthy} ] && exit 137\nexec "$REAL" "$@"`);
      const outcome = await command({ repo: root, offline: true, ...options }).catch((error) => error);
      if (fs.readdirSync(runs).length <= healthy) return expect(healthy).toBeGreaterThan(0);
      expect(outcome, `run ${healthy}`).toBeInstanceOf(ToolCrash);
      vi.unstubAllEnvs();
    }
  });

  test("a time-out is a crash", async () => {
    const run = { program: "kustomize", args: ["60"], activity: "building apps", seconds: 0.1 };
    await expect(runTool({ command: "sleep", args: [] }, run)).rejects.toSatisfy(
      (error) => error instanceof ToolCrash && error.message.startsWith("kustomize ran longer than the limit"),
    );
  });

  test("a crash is exit code 2", async () => {
    wrapTool("kustomize", "exit 137");
    const { exitCode, stderr } = await unbumpedEdit().cli(["--offline"]);
    expect([exitCode, stderr]).toEqual([2, expect.stringContaining("kustomize crashed")]);
  });

  test("a panic is the fault of the input", async () => {
    wrapTool("kustomize", `[ -e apps/new.yaml ] || exec "$REAL" "$@"\necho 'panic: nil pointer' >&2; exit 2`);
    const report = await createRepository(fleet()).write({ "apps/new.yaml": "" }).check();
    expect(rulesOf(report)).toEqual(["build-failed"]);
  });
});
