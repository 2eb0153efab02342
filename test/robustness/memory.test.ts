import path from "node:path";
import { execa } from "execa";
import { expect, test } from "vitest";
import { fleet } from "../support/fleet.js";
import { createRepository, DIST, PROJECT_ROOT, scratchDirectory } from "../support/repository.js";

test("a program that calls check() many times keeps nothing of the content that it checked", async () => {
  const { root } = createRepository(fleet({ apps: { postBuild: { substitute: { TAG: "two" } } } }));
  const script = path.join(PROJECT_ROOT, "test/support/many-checks.mjs");
  const { stdout } = await execa(
    process.execPath,
    ["--expose-gc", "--no-opt", "--no-sparkplug", script, path.join(DIST, "index.js"), root, "10"],
    {
      env: { PREFLUX_CACHE_DIR: scratchDirectory() },
      lines: true,
    },
  );
  const calls = stdout.map((line) => line.split(" "));
  expect(calls.map(([verdict]) => verdict)).toEqual(Array(10).fill("upgrade"));
  // One kept copy of the content would add 200 kB to every call. The median ignores code and tables that load once.
  const growth = calls.slice(1).map(([, size], index) => Number(size) - Number(calls[index][1]));
  expect(growth.sort((a, b) => a - b)[4], stdout.join("\n")).toBeLessThan(100_000);
});
