import { describe, expect, test } from "vitest";
import { audit } from "../../src/app/commands/audit/audit.js";
import { fleet } from "../support/fleet.js";
import { NEW_TAG } from "../support/published.js";
import {
  changedLines,
  createRepository,
  findingsOf,
  scratchDirectory,
  TestRepository,
  verdictsOf,
} from "../support/repository.js";

const VALUES = "charts/web/values.yaml";
const auditOf = (repository) => audit({ repo: repository.root, offline: true });

/** Main holds an edit that Flux ignored. */
function withIgnoredEdit(release = {}) {
  const repository = createRepository(fleet({ release }));
  const commit = repository.replace(VALUES, "one", "two").commit("Use tag two");
  repository.write({ "notes.txt": "x" }).commit("Unrelated");
  return { repository, commit };
}

describe("check", () => {
  test("shows the earlier ignored edit that a bump ships", async () => {
    const { repository, commit } = withIgnoredEdit();
    const [release] = (await repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1").check()).releases;
    expect(release).toMatchObject({ verdict: "upgrade", commits: [{ commit, subject: "Use tag two" }] });
    expect(changedLines(release.diff)).toEqual(NEW_TAG);
  });

  test("does not call an earlier edit undeployed if it left the render the same", async () => {
    const repository = createRepository(fleet());
    repository.replace(VALUES, "tag:", "unread: 1\ntag:").commit("Add a value that nothing reads");
    const [release] = (await repository.replace(VALUES, "one", "two").check()).releases;
    expect(release).toMatchObject({ verdict: "ignored", commits: [] });
  });

  test("reads history whatever i18n.logOutputEncoding says", async () => {
    const { repository, commit } = withIgnoredEdit();
    repository.git("config", "i18n.logOutputEncoding", "UTF-16");
    const [release] = (await repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1").check()).releases;
    expect(release.commits).toMatchObject([{ commit, subject: "Use tag two" }]);
  });

  test("takes the undoing of an ignored edit for no change", async () => {
    const report = await withIgnoredEdit().repository.replace(VALUES, "two", "one").check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([{}, []]);
  });

  test("does not blame an earlier edit on a later change", async () => {
    const report = await withIgnoredEdit().repository.write({ "charts/web/README.md": "Hello\n" }).check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([{}, []]);
  });

  test("does not fail every later change for a stored chart whose cure is in Git", async () => {
    const broken = "charts/web/templates/broken.yaml";
    const repository = createRepository({ ...fleet({ release: { values: { tag: "old" } } }), [broken]: "{{ .A.B }}" });
    repository.write({ [broken]: "" }).commit("Mend the template");
    const report = await repository.replace("apps/web.yaml", "old", "new").check();
    expect([Object.values(verdictsOf(report)), findingsOf(report)]).toEqual([["upgrade"], []]);
  });

  test("still knows the edits that were ignored after such a cure, as audit does", async () => {
    const broken = "charts/web/templates/broken.yaml";
    const repository = createRepository({ ...fleet(), [broken]: "{{ .A.B }}" });
    repository.write({ [broken]: "" }).commit("Mend the template");
    const commit = repository.replace(VALUES, "one", "two").commit("Use tag two");
    const [undeployed] = (await auditOf(repository)).releases;
    const [shipped] = (await repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1").check()).releases;
    expect([undeployed.commits, shipped.commits]).toMatchObject([[{ commit }], [{ commit }]]);
    expect([changedLines(undeployed.ignoredDiff), changedLines(shipped.diff)]).toEqual([NEW_TAG, NEW_TAG]);
  });

  test("says that new values meet a chart without the earlier edit", async () => {
    const { repository } = withIgnoredEdit({ values: { replicas: 2 } });
    const report = await repository.replace("apps/web.yaml", "replicas: 2", "replicas: 3").check();
    expect(report.releases[0].reason).toContain("an old chart that lacks 1 earlier commit");
    expect(report.findings).toEqual([]);
  });

  test("counts such edits when it looks at the whole repository", async () => {
    const report = await withIgnoredEdit().repository.check();
    expect(report.notes).toEqual([
      expect.stringContaining("never deployed the chart edits of 1 earlier commit, to 1 release"),
    ]);
  });
});

describe("audit", () => {
  test("reports the edits since the last rebuild, with their commits", async () => {
    const { repository, commit } = withIgnoredEdit();
    const report = await auditOf(repository);
    expect(report.releases).toMatchObject([{ name: "web", verdict: "ignored", commits: [{ commit }] }]);
    expect(changedLines(report.releases[0].ignoredDiff)).toEqual(NEW_TAG);
    expect(report.notes.join()).toContain("restart");
    expect((await repository.cli(["audit", "--offline"])).exitCode).toBe(1);
  });

  test.each([
    ["a bump", {}, (repository) => repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")],
    [
      "an edit to the HelmChart's spec",
      { chart: { valuesFiles: [VALUES] } },
      (repository) => repository.replace("apps/web.yaml", "10m", "20m"),
    ],
    ["any commit under Revision", { chart: { reconcileStrategy: "Revision" } }, (repository) => repository],
  ])("finds nothing after %s", async (_, release, rebuild) => {
    const { repository } = withIgnoredEdit(release);
    rebuild(repository).commit();
    expect((await auditOf(repository)).releases).toEqual([]);
  });

  test("passes over edits from before the release existed", async () => {
    const repository = createRepository(fleet()).write({ "apps/web.yaml": null });
    repository.commit();
    repository.replace(VALUES, "one", "two").commit();
    repository.write({ "apps/web.yaml": fleet()["apps/web.yaml"] }).commit();
    expect((await auditOf(repository)).releases).toEqual([]);
  });

  test("finds the rebuild among many edits to the release", async () => {
    const repository = createRepository(fleet({ release: { values: { build: 0 } } }));
    for (let build = 1; build <= 20; build++) {
      repository.replace("apps/web.yaml", `build: ${build - 1}`, `build: ${build}`);
      if (build === 5) repository.replace(VALUES, "replicas: 1", "replicas: 2");
      if (build === 9) repository.replace("apps/web.yaml", "10m", "20m");
      if (build === 15) repository.replace(VALUES, "one", "two");
      repository.commit(`Build ${build}`);
    }
    expect((await auditOf(repository)).releases).toMatchObject([{ commits: [{ subject: "Build 15" }] }]);
  });

  test("goes by first parents, so a bump on a branch covers the edits merged with it", async () => {
    const repository = createRepository(fleet()).branch();
    repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1").commit();
    repository.replace(VALUES, "one", "two").commit();
    repository.git("checkout", "--quiet", "main");
    repository.git("merge", "--no-ff", "--quiet", "--no-edit", "change");
    expect((await auditOf(repository)).releases).toEqual([]);
  });

  test("says when a shallow clone hides the answer", async () => {
    const { repository } = withIgnoredEdit();
    const clone = new TestRepository(scratchDirectory());
    clone.git("clone", "--quiet", "--depth=1", `file://${repository.root}`, ".");
    const report = await auditOf(clone);
    expect(report.releases).toEqual([]);
    expect(report.skipped).toMatchObject([
      { subject: "HelmRelease apps/web", reason: expect.stringContaining("--unshallow") },
    ]);
  });
});
