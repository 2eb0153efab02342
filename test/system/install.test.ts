import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { execa } from "execa";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { fleet } from "../support/fleet.js";
import { editChart } from "../support/hooks.js";
import { copyProject, WITHOUT_NPM_RUN } from "../support/project-copy.js";
import { createRepository, findingsOf, PROJECT_ROOT, scratchDirectory, TestRepository } from "../support/repository.js";

const home = fs.mkdtempSync(path.join(os.tmpdir(), "test-preflux-"));
const sources = { tarball: "", "Git URL": "" };

// --offline shows that the package needs nothing from a registry.
const npm = (cwd: string, ...args: string[]) =>
  execa("npm", [...args, "--offline", "--no-audit", "--cache", path.join(home, "npm")], { cwd, env: WITHOUT_NPM_RUN });

beforeAll(async () => {
  const { root } = copyProject(path.join(home, "preflux"));
  sources.tarball = path.join(home, (await npm(root, "pack", "--pack-destination", home)).stdout);
  sources["Git URL"] = `git+${pathToFileURL(root)}`;
});
afterAll(() => fs.rmSync(home, { recursive: true, force: true }));

/** The config makes the run load the chunks that hold ajv and minimatch, and shows in the result. */
function editedFleet() {
  const config = "rules: { chart-edit-ignored: warning }\nexclude: [archive/**]\n";
  return editChart(createRepository({ ...fleet(), ".prefluxrc": config }));
}

function expectWarning(json: string) {
  const report = JSON.parse(json);
  expect(findingsOf(report)).toEqual(["chart-edit-ignored charts/web/values.yaml:2"]);
  expect(report.findings[0].severity).toBe("warning");
}

const CONSUMER = `import { check, type CheckOptions, PrefluxError, type Report } from "preflux";
const options: CheckOptions = { repo: REPO, offline: true };
const report: Report = await check(options);
// @ts-expect-error: the types are real, and not any
const wrong: number | undefined = report.releases[0]?.verdict;
const refusal: unknown = await check({ ...options, base: "nowhere" }).catch((error: unknown) => error);
if (!(refusal instanceof PrefluxError)) throw new Error("expected a PrefluxError");
console.log(JSON.stringify(report));
`;

describe.each(["tarball", "Git URL"])("from a %s", (source) => {
  const flags = source === "tarball" ? [] : ["--allow-git=root"];

  test("a global install gives the command", async () => {
    const prefix = scratchDirectory();
    await npm(prefix, "install", "--global", "--prefix", prefix, ...flags, sources[source]);
    const { stdout } = await execa(path.join(prefix, "bin/preflux"), ["--format=json"], { cwd: editedFleet().root });
    expectWarning(stdout);
  });

  test("a local install gives the command, and check() with its types", async () => {
    const { root } = editedFleet();
    const compilerOptions = { strict: true, module: "nodenext", target: "es2022", types: [], skipLibCheck: false };
    const { root: cwd } = new TestRepository(scratchDirectory()).write({
      "package.json": JSON.stringify({ type: "module" }),
      "tsconfig.json": JSON.stringify({ compilerOptions }),
      "main.ts": CONSUMER.replace("REPO", JSON.stringify(root)),
    });
    await npm(cwd, "install", "--save-dev", ...flags, sources[source]);
    expect(fs.readdirSync(path.join(cwd, "node_modules")).filter((name) => name[0] !== ".")).toEqual(["preflux"]);
    expectWarning((await execa(path.join(cwd, "node_modules/.bin/preflux"), ["-C", root, "--format=json"])).stdout);
    await execa(process.execPath, [path.join(PROJECT_ROOT, "node_modules/typescript/bin/tsc")], { cwd });
    expectWarning((await execa(process.execPath, ["main.js"], { cwd })).stdout);
  });
});
