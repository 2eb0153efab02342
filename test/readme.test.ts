import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { PROJECT_ROOT } from "./support/repository.js";

const readme = fs.readFileSync(path.join(PROJECT_ROOT, "README.md"), "utf8");

test("the README shows what the example prints", () => {
  const options = { cwd: PROJECT_ROOT, encoding: "utf8", env: { ...process.env, NO_COLOR: "1" } } as const;
  expect(/```text\n(.*?)```/s.exec(readme)[1]).toBe(execFileSync(process.execPath, ["examples/run.mjs"], options));
});

test("the README lists every page of the manual", () => {
  const pages = fs.readdirSync(path.join(PROJECT_ROOT, "docs")).filter((name) => name.endsWith(".md"));
  const listed = [...readme.matchAll(/^\| \[.+?\]\(docs\/(.+?)\)/gm)].map(([, name]) => name);
  expect(listed.sort()).toEqual(pages.sort());
});
