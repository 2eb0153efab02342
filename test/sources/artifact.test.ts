import { expect, test } from "vitest";
import { Tree } from "../../src/lib/git/tree.js";
import { Artifact } from "../../src/load/sources/artifact.js";
import { CopyError, generateArtifact } from "../../src/load/sources/generated-artifact.js";
import { followedRef } from "../../src/load/sources/git-ref.js";
import { repositoryIdentity } from "../../src/load/sources/git-url.js";

const treeOf = (files: Record<string, string>) => Tree.fromContents(Object.entries(files));
const archive = (files, options = {}) =>
  Artifact.archive(treeOf(files), { ignore: "", sparseCheckout: [], recurseSubmodules: false, ...options });

test("one ignore pattern turns off every default exclusion but those for Git", () => {
  const files = { "a.yaml": "", "logo.png": "", ".github/ci.yaml": "", ".gitignore": "" };
  expect(archive(files).tree.paths).toEqual(["a.yaml"]);
  expect(archive(files, { ignore: "*.md" }).tree.paths).toEqual([".github/ci.yaml", "a.yaml", "logo.png"]);
});

test("the last pattern decides, even below an excluded directory, and an absence names its line", () => {
  const artifact = archive({
    ".sourceignore": "# all\r\n/*\r\n!/apps/web\r\n",
    "apps/web/a.yaml": "",
    "apps/db/a.yaml": "",
  });
  expect(artifact.tree.paths).toEqual(["apps/web/a.yaml"]);
  expect(artifact.explainAbsence("apps/db")).toMatchObject({
    cause: expect.stringContaining(".sourceignore"),
    span: { line: 2 },
  });
});

test("an absence suggests the nearest name, or blames sparseCheckout", () => {
  const artifact = archive({ "apps/release.yaml": "", "infra/a.yaml": "" }, { sparseCheckout: ["./apps/"] });
  expect(artifact.explainAbsence("apps/relaese.yaml").help).toBe("did you mean apps/release.yaml?");
  expect(artifact.explainAbsence("infra").cause).toContain("sparseCheckout");
});

test("an ArtifactGenerator's copies stay inside the artifact, and its globs within the limit", async () => {
  const sources = new Map([["repo", treeOf({ "apps/a.yaml": "", "apps/b.md": "" })]]);
  const copy = (step) => generateArtifact({ copy: [{ from: "@repo/apps/**", to: "@artifact/", ...step }] }, sources);
  expect((await copy({ to: "@artifact/../../x/", exclude: ["*.md"] })).paths).toEqual(["x/a.yaml"]);
  await expect(copy({ exclude: ["*a".repeat(30)] })).rejects.toThrow(CopyError);
});

test("the ssh and https forms of a repository are one", () => {
  const forms = ["git@Example.com:a/b.git", "ssh://git@example.com:2222/a/b", "https://user@example.com/a/b.git/"];
  expect(forms.map(repositoryIdentity)).toEqual(Array(3).fill("example.com/a/b"));
});

test("the strongest field of a ref is the one followed", () => {
  expect(followedRef({ ref: { branch: "main", name: "refs/tags/v1" } })).toEqual({ type: "tag", value: "v1" });
  expect(followedRef({})).toEqual({ type: "branch", value: "master" });
});
