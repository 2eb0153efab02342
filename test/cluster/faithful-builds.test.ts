// Inputs on which a build could differ from Flux's own.
import { expect, test } from "vitest";
import { LIMITS } from "../../src/lib/limits.js";
import { review, unit } from "../rules/scenes.js";
import { configMap, object, yaml } from "../support/fleet.js";
import { findingsOf } from "../support/repository.js";

test.each([
  ["a byte-order mark", "\uFEFFnotes.yaml\n"],
  ["UTF-16", Buffer.from("\uFEFF# Notes\nnotes.yaml\n", "utf16le")],
])("%s spoils a pattern of .sourceignore", async (_, content) => {
  const report = await review(unit("shop", []), { "shop/notes.yaml": "a: b\n", "shop/.sourceignore": content });
  expect(findingsOf(report)).toEqual(["build-failed shop/notes.yaml:1"]);
  expect(report.findings[0].help).toContain("save shop/.sourceignore as UTF-8 without a byte-order mark");
});

test("the patterns after the first survive a byte-order mark", async () => {
  const change = { "shop/notes.yaml": "a: b\n", "shop/.sourceignore": "\uFEFF# Notes\r\nnotes.yaml\r\n" };
  expect(findingsOf(await review(unit("shop", []), change))).toEqual([]);
});

test("a replacement that copies annotations does not copy the file's name", async () => {
  const annotated = yaml(configMap("default/a", {}, { annotations: { team: "shop" } }));
  const listing = (file: string) =>
    yaml({
      resources: [file],
      replacements: [
        {
          source: { name: "a", fieldPath: "metadata.annotations" },
          targets: [{ select: { name: "a" }, fieldPaths: ["data"] }],
        },
      ],
    });
  const files = { ...unit("shop", []), "shop/a.yaml": annotated, "shop/kustomization.yaml": listing("a.yaml") };
  const moved = { "shop/a.yaml": null, "shop/b.yaml": annotated, "shop/kustomization.yaml": listing("b.yaml") };
  expect((await review(files, moved)).objects).toEqual([]);
  const mistyped = await review(files, { "shop/a.yaml": annotated.replace("  namespace: default\n", "") });
  expect(findingsOf(mistyped)).toEqual(["namespace-missing shop/a.yaml:4"]);
});

test("too many Kustomizations end the run, however many parents they have", async () => {
  const half = (parent: string) =>
    unit(
      parent,
      Array.from({ length: LIMITS.clusterKustomizations / 2 }, (_, index) =>
        object("kustomize.toolkit.fluxcd.io/v1", "Kustomization", `flux-system/${parent}${index}`),
      ),
    );
  await expect(review({}, { ...half("a"), ...half("b") })).rejects.toThrow(
    "more than the limit of 5000 Kustomizations; the first past it is in b/objects.yaml",
  );
});
