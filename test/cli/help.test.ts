import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { PROJECT_ROOT, TestRepository } from "../support/repository.js";

const help = async (...command: string[]) =>
  (await new TestRepository(PROJECT_ROOT).cli([...command, "--help"], { env: { NO_COLOR: "1" } })).stdout;
const flagsIn = (text: string) => text.match(/(?<=^ {2}(-\w, )?)--[a-z-]+/gm);

test("the help fits 80 columns, and has no flag or command that the manual lacks", async () => {
  const text = await help();
  const manual = fs.readFileSync(path.join(PROJECT_ROOT, "docs/cli.md"), "utf8");
  const commands = /^Commands:.*?\n\n/ms.exec(text)[0].match(/(?<=^ {2})(?!help )[a-z]+/gm);
  expect(commands).toContain("check");
  for (const command of commands) expect(manual).toContain(`\`preflux ${command}`);
  expect(flagsIn(text).filter((flag) => !manual.includes(flag))).toEqual(["--version", "--help"]);
  expect(text.split("\n").filter((line) => line.length > 80)).toEqual([]);
});

test("a command's help lists only the flags that it has a use for", async () => {
  expect(flagsIn(await help("rules"))).toEqual(["--help", "--format"]);
  const build = flagsIn(await help("build"));
  expect(build).toEqual(expect.arrayContaining(["--charts", "--show-secrets", "--cluster"]));
  expect(build).not.toContain("--accept");
  expect(flagsIn(await help("audit"))).toEqual(expect.arrayContaining(["--context", "--fleet"]));
  expect(flagsIn(await help("upgrade"))).not.toContain("--fleet");
});
