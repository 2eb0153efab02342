import { expect, test } from "vitest";
import { PROJECT_ROOT, TestRepository } from "../support/repository.js";

test("a Node without crypto.hash, such as 18, is told which version is needed", async () => {
  const env = { NODE_OPTIONS: `--import "data:text/javascript,import c from 'node:crypto'; delete c.hash"` };
  const { exitCode, stderr } = await new TestRepository(PROJECT_ROOT).cli(["--version"], { env });
  expect(exitCode).toBe(2);
  expect(stderr).toMatch(/^error: preflux needs Node 20\.19 or later, and this is Node \d/);
});
