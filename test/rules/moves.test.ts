import { expect, test } from "vitest";
import { objectsOf } from "../support/repository.js";
import { claim, review, rulesOf, unit } from "./scenes.js";

const UPLOADS = claim("shop/uploads");
const move = (old, next) =>
  review(
    { ...unit("old", [UPLOADS], old), ...unit("next", [], next) },
    { ...unit("old", [], old), ...unit("next", [UPLOADS], next) },
  );

test("an object that moves to a suspended Kustomization is deleted", async () => {
  const report = await move({}, { suspend: true });
  expect(objectsOf(report)).toEqual({ "PersistentVolumeClaim shop/uploads": "delete" });
  expect(rulesOf(report)).toEqual(["warning ownership-race"]);
  expect(report.findings[0].notes[0]).toContain("flux-system/next is suspended");
});

test("a new owner that depends on the old one always loses the race", async () => {
  const report = await move({}, { dependsOn: [{ name: "old" }] });
  expect(report.findings).toMatchObject([{ rule: "ownership-race", message: expect.stringContaining("will prune") }]);
});

test.each([
  [{ name: "next" }, []],
  [{ name: "next", readyExpr: "true" }, ["warning ownership-race"]],
])("an old owner with the dependency %j draws %j", async (dependency, rules) => {
  const spec = { dependsOn: [dependency] };
  const report = await review(
    { ...unit("old", [UPLOADS], spec), ...unit("next", []) },
    { ...unit("old", [], spec), ...unit("next", [UPLOADS]) },
    { flux: "2.7.0" },
  );
  expect(rulesOf(report)).toEqual(rules);
});
