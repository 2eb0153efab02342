import { describe, expect, test } from "vitest";
import { fails } from "../../src/report/report.js";
import { fleet, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";
import { claim, namespace, rulesOf } from "./scenes.js";

const RENAME = ["clusters/production/apps.yaml", "name: apps", "name: shop"] as const;

describe("accepting a finding", () => {
  const renamed = () =>
    createRepository(fleet())
      .branch()
      .replace(...RENAME);

  test.each([
    ["objects-recreated", true],
    ["objects-recreated:apps", true],
    ["objects-recreated:flux-system/apps", true],
    ["objects-recreated:shop", true],
    ["objects-recreated:pps", false],
    ["data-loss", false],
  ])("--accept %s: %s", async (text, accepted) => {
    const report = await renamed().check({ accept: [text] });
    expect(report.findings).toMatchObject([{ rule: "objects-recreated", accepted }]);
    expect(fails(report, "error")).toBe(!accepted);
  });

  test("with the trailer that the finding shows works for that change only", async () => {
    const repository = renamed();
    const [trailer] = /Preflux-Accept: .*/.exec((await repository.check()).findings[0].notes.join("\n"));
    repository.commit(`Rename\n\n${trailer}`);
    expect((await repository.check()).findings).toMatchObject([{ rule: "objects-recreated", accepted: true }]);

    repository.git("branch", "--force", "main");
    repository.replace(RENAME[0], "name: shop", "name: apps").commit("Rename back");
    repository.git("branch", "--force", "main");
    repository.replace(...RENAME).commit("Rename again");
    expect((await repository.check()).findings).toMatchObject([{ rule: "objects-recreated", accepted: false }]);
  });

  test("the deletion of a Namespace covers what is in it", async () => {
    const repository = createRepository({
      ...fleet(),
      ".prefluxrc": "rules: { data-loss: error }\n",
      "apps/shop.yaml": yaml(namespace("shop"), claim("shop/uploads")),
    });
    repository.write({ "apps/shop.yaml": null });
    expect((await repository.check()).findings[0].notes.at(-1)).toMatch(/Preflux-Accept: data-loss:shop$/);
    expect((await repository.check({ accept: ["data-loss:shop"] })).findings).toMatchObject([{ accepted: true }]);
  });

  test("by name leaves the other deletions standing", async () => {
    const repository = createRepository({
      ...fleet(),
      "apps/claims.yaml": yaml(claim("apps/cache"), claim("apps/uploads")),
    });
    const report = await repository.write({ "apps/claims.yaml": null }).check({ accept: ["data-loss:cache"] });
    expect(report.findings.map(({ message, accepted }) => [message, accepted])).toEqual([
      ["Flux will delete PersistentVolumeClaim apps/cache", true],
      ["Flux will delete PersistentVolumeClaim apps/uploads", false],
    ]);
  });
});

test.each([
  ["on the line", "name: shop # preflux-ignore: objects-recreated nothing runs yet", 1],
  ["above it", "# preflux-ignore: objects-recreated nothing runs yet\n  name: shop", 1],
  ["for another rule", "name: shop # preflux-ignore: data-loss nothing runs yet", 0],
])("an ignore comment %s", async (_, text, silenced) => {
  const report = await createRepository(fleet()).replace(RENAME[0], RENAME[1], text).check();
  expect(report.silenced).toBe(silenced);
  expect(rulesOf(report)).toEqual(silenced ? [] : ["error objects-recreated"]);
});
