import { execFileSync } from "node:child_process";
import { expect, test } from "vitest";
import { actionSuite } from "../support/action-suite.js";

const node = process.env.TEST_NODE24;
if (!node) throw new Error("Set TEST_NODE24 to the path of a Node 24 binary.");

test("TEST_NODE24 is the Node that action.yml asks for", () => {
  expect(execFileSync(node, ["--version"], { encoding: "utf8" })).toMatch(/^v24\./);
});

actionSuite(node);
