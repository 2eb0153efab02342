import fs from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { expect, onTestFinished, test, vi } from "vitest";
import { configMap, fleet, yaml } from "../support/fleet.js";
import { bumpChart, editChart } from "../support/hooks.js";
import { createRepository, scratchDirectory } from "../support/repository.js";

const ENDLESS = "{{ range until 99999 }}{{ range until 99999 }}{{ range until 99999 }}{{ end }}{{ end }}{{ end }}";

/** The running processes whose command line names `directory`. */
async function processesIn(directory: string) {
  const { stdout } = await execa("ps", ["-A", "-ww", "-o", "pid=,args="]);
  return stdout.split("\n").flatMap((line) => (line.includes(directory) ? Number.parseInt(line, 10) : []));
}

test.each([
  ["SIGINT", 130],
  ["SIGTERM", 143],
] as const)("%s during an endless render leaves no child and no temporary file", async (signal, exitCode) => {
  const temporary = scratchDirectory();
  onTestFinished(async () => {
    for (const id of await processesIn(temporary)) process.kill(id, "SIGKILL");
  });
  const repository = bumpChart(createRepository(fleet())).write({ "charts/web/templates/loop.yaml": ENDLESS });
  const running = repository.cli(["--offline"], { env: { TMPDIR: temporary } });
  // Helm only catches signals once it renders, so wait for a child that lasts.
  const problems = new Map();
  const hasLastingChild = async () => {
    for (const id of await processesIn(temporary)) problems.set(id, (problems.get(id) ?? 0) + 1);
    return [...problems.values()].some((count) => count > 10);
  };
  await vi.waitUntil(hasLastingChild, { timeout: 50_000, interval: 100 });
  running.kill(signal);
  expect(await running).toMatchObject({ exitCode, stderr: "" });
  await vi.waitFor(async () => expect(await processesIn(temporary)).toEqual([]), { timeout: 20_000 });
  expect(fs.readdirSync(temporary)).toEqual([]);
});

test("a closed pipe prints nothing, and the exit code still tells the result", async () => {
  const repository = editChart(createRepository(fleet()));
  const running = repository.write({ "apps/x.yaml": yaml(configMap("apps/x", { a: "1" })) }).cli(["--offline"]);
  running.stdout.destroy();
  expect(await running).toMatchObject({ exitCode: 1, stderr: "" });
});

test.runIf(fs.existsSync("/dev/full"))("output that cannot be written is exit 2 with the cause", async () => {
  const { exitCode, stderr } = await createRepository(fleet()).cli(["rules"], {
    stdout: fs.openSync("/dev/full", "w"),
  });
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/^error: cannot write the output: .*no space/)]);
});

test("no place for temporary files is exit 2 with the next step", async () => {
  const repository = createRepository(fleet());
  await repository.check();
  repository.write({ "apps/x.yaml": yaml(configMap("apps/x", { unbuilt: repository.root })) });
  const env = { TMPDIR: path.join(scratchDirectory(), "absent") };
  const { exitCode, stderr } = await repository.cli(["--offline"], { env });
  expect([exitCode, stderr]).toEqual([2, expect.stringMatching(/^error: cannot write temporary files.*\n.*TMPDIR.*$/)]);
});

test.each([
  [["chekc"], "Did you mean check?"],
  [["--formt", "json"], "--format"],
  [["--format", "xml"], "Allowed choices"],
  [["--flux-version", "latest"], "not a Flux version"],
  [["--accept", "data-los"], "Did you mean data-loss?"],
  [["--base", ""], "It is empty"],
  [["upgrade"], "`preflux upgrade --help`"],
  [["--repo", "nowhere"], "is not a directory"],
  [["hook", "pre-push", "--repo", "nowhere"], "nowhere"],
])("%j is exit 2 and says: %s", async (args, text) => {
  const { exitCode, stdout, stderr } = await createRepository(fleet()).cli(args);
  expect([exitCode, stdout, stderr]).toEqual([2, "", expect.stringContaining(text)]);
  expect(stderr).not.toMatch(/^\s+at |unexpected failure/m);
});
