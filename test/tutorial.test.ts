import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { DIST, PROJECT_ROOT, scratchDirectory } from "./support/repository.js";

const page = fs.readFileSync(path.join(PROJECT_ROOT, "docs", "tutorial.md"), "utf8");
const transcript = [...page.matchAll(/^```console\n(.*?)^```/gms)].map(([, block]) => block).join("");

const quoted = (text) => `'${text.replaceAll("'", `'\\''`)}'`;

test.skipIf(process.platform === "win32")("the tutorial's commands print what it shows", () => {
  const clone = path.join(scratchDirectory(), "preflux");
  fs.cpSync(path.join(PROJECT_ROOT, "examples"), path.join(clone, "examples"), { recursive: true });
  const commands = transcript.match(/(?<=^\$ ).*/gm);
  const script = [
    `preflux() { ${quoted(process.execPath)} ${quoted(path.join(DIST, "cli.js"))} "$@"; }`,
    'git() { command git -c user.name=Test -c user.email=test@example.com -c commit.gpgsign=false "$@"; }',
    "exec 2>&1",
    ...commands.flatMap((command) => [`printf '$ %s\\n' ${quoted(command)}`, command]),
  ];
  const options = { cwd: clone, encoding: "utf8", env: { ...process.env, NO_COLOR: "1" } } as const;
  expect(commands).toContain("preflux fix");
  expect(execFileSync("sh", ["-c", script.join("\n")], options)).toBe(transcript);
});
