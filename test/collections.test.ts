import { expect, test } from "vitest";
import { boundedMemo, remember } from "../src/lib/collections.js";

test("a bounded memo keeps what is in use and drops the rest", () => {
  const memo = boundedMemo<string, undefined>(10);
  let computed = 0;
  for (let index = 0; index < 1000; index++) {
    remember(memo, "in use", () => void computed++);
    remember(memo, `once ${index}`, () => undefined);
  }
  expect(computed).toBe(1);
  expect(memo.has("once 0")).toBe(false);
});
