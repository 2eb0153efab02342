import fs from "node:fs";
import path from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { githubWorkflow } from "../../src/app/commands/init/templates.js";
import { testDirectory } from "../support/loopback.js";

const read = (file: string) => fs.readFileSync(new URL(`../../${file}`, import.meta.url), "utf8");
const documented = /```yaml\n(.*?)```/s.exec(read("docs/action.md"))?.[1] ?? "";

/** Lints `workflow` in a repository that has this Action at `./preflux`. */
async function actionlint(workflow: string) {
  const cwd = testDirectory();
  const files = {
    ".github/workflows/preflux.yml": workflow,
    "preflux/action.yml": read("action.yml"),
    "preflux/dist/action/main.js": "",
  };
  for (const [file, content] of Object.entries(files)) {
    fs.mkdirSync(path.dirname(path.join(cwd, file)), { recursive: true });
    fs.writeFileSync(path.join(cwd, file), content);
  }
  await execa("git", ["init"], { cwd });
  const { exitCode, stdout } = await execa("actionlint", ["-no-color"], { cwd, reject: false });
  return { exitCode, stdout };
}

test("the documented workflow passes actionlint", async () => {
  expect(documented).toContain("uses: OWNER/preflux@main");
  expect(await actionlint(documented)).toEqual({ exitCode: 0, stdout: "" });
});

test("actionlint reads action.yml, and knows its inputs from it", async () => {
  const using = (input: string) =>
    documented.replace("OWNER/preflux@main", `./preflux\n        with: { ${input}: eu }`);
  expect(await actionlint(using("comment-key"))).toEqual({ exitCode: 0, stdout: "" });
  expect((await actionlint(using("comment-id"))).stdout).toContain('input "comment-id" is not defined');
});

test("the workflow that init writes passes actionlint, with inputs that the Action has", async () => {
  const workflow = githubWorkflow({ url: "https://github.com/shop/preflux", ref: "main" }, "main");
  expect(await actionlint(workflow.replace("shop/preflux@main", "./preflux"))).toEqual({ exitCode: 0, stdout: "" });
});

test("the workflow for several repositories passes actionlint, with this Action's inputs", async () => {
  const workflow = /```yaml\n(.*?)```/s.exec(read("docs/several-repositories.md"))?.[1] ?? "";
  expect(workflow).toContain("fleet: fleet");
  expect(await actionlint(workflow.replace("OWNER/preflux@main", "./preflux"))).toEqual({ exitCode: 0, stdout: "" });
});
