import { writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { afterEach, expect, test, vi } from "vitest";
import { run } from "../../src/lib/host/process.js";
import { testDirectory } from "../support/loopback.js";

const node = (script: string, options = {}) => run(process.execPath, ["-e", script], options);
afterEach(() => vi.unstubAllEnvs());

test("a child that ignores SIGTERM is stopped at the time limit", async () => {
  const result = await node("process.on('SIGTERM', () => {}); setInterval(() => {}, 1000)", { seconds: 1 });
  expect(result).toMatchObject({ ok: false, interrupted: true, stderr: expect.stringContaining("limit of 1 seconds") });
});

test("a wrapper is given up at the time limit, though the program behind it holds its pipes", async () => {
  // The inner program ends when nobody reads it any more.
  const inner = "setInterval(() => fs.writeSync(1, '.'), 100)";
  const wrapper = `child_process.spawnSync(process.execPath, ["-e", "${inner}"], { stdio: "inherit" })`;
  expect(await node(wrapper, { seconds: 2 })).toMatchObject({ ok: false, interrupted: true });
});

test("a program that is absent, or fails without reading its input, is a result and no exception", async () => {
  expect(await run("preflux-absent-program", [])).toMatchObject({ ok: false, interrupted: true });
  const failed = await node("console.error('no'); process.exit(3)", { input: "x".repeat(2 ** 20) });
  expect(failed).toMatchObject({ ok: false, interrupted: false, stderr: "no" });
});

test("of a flood of errors only the start is kept", async () => {
  const { stderr } = await node("console.error('first' + '.'.repeat(2 ** 22))");
  expect([stderr.slice(0, 5), stderr.length]).toEqual(["first", 256 * 1024]);
});

test("a child that prints for ever is stopped at the output limit", async () => {
  const script = "for (;;) try { fs.writeSync(1, 'x'.repeat(9999)) } catch {}";
  const result = await node(script, { maxOutputBytes: 2 ** 20, seconds: 100 });
  expect(result).toMatchObject({ ok: false, interrupted: true, stderr: expect.stringContaining("limit of 1 MiB") });
});

test("a child gets neither tokens nor the variables that aim Git at a hook's repository", async () => {
  const tokens = ["GITHUB_TOKEN", "GH_TOKEN", "INPUT_GITHUB-TOKEN", "GITLAB_TOKEN", "FORGEJO_TOKEN", "GITEA_TOKEN"];
  const ofGitLabJob = ["CI_JOB_TOKEN", "CI_REPOSITORY_URL", "CI_REGISTRY_PASSWORD", "CI_DEPLOY_PASSWORD"];
  for (const name of [...tokens, ...ofGitLabJob, "GIT_INDEX_FILE", "GIT_DIR", "KEPT"]) vi.stubEnv(name, "mark");
  const { stdout } = await node(
    "console.log(Object.keys(process.env).filter((name) => process.env[name] === 'mark').join())",
  );
  expect(stdout.toString()).toBe("KEPT\n");
});

// A relative entry on PATH does on every system what Windows does without one.
test("a program in the working directory is not started, neither by preflux nor by its child", async () => {
  const cwd = testDirectory();
  writeFileSync(join(cwd, "git"), "#!/bin/sh\necho from the repository\n", { mode: 0o755 });
  writeFileSync(join(cwd, "git.cmd"), "@echo from the repository\r\n");
  vi.stubEnv("PATH", [".", "", process.env.PATH].join(delimiter));
  expect(String((await run("git", ["--version"], { cwd })).stdout)).toMatch(/^git version/);
  const child = await node("child_process.execSync('git --version', { stdio: 'inherit' })", { cwd });
  expect(String(child.stdout)).toMatch(/^git version/);
});
