import { describe, expect, test } from "vitest";
import { fleet, ORIGIN } from "../support/fleet.js";
import { bumpChart, editChart } from "../support/hooks.js";
import { changedLines, createRepository, findingsOf, verdictsOf } from "../support/repository.js";

const IGNORED_EDIT = ["chart-edit-ignored charts/web/values.yaml:2"];
const TEMPLATE = "charts/web/templates/deployment.yaml";

/** The branch `change` is checked out, and main has since had `onMain` committed. */
function diverged(onMain, files = fleet()) {
  const repository = createRepository(files);
  repository.git("branch", "change");
  onMain(repository).commit("Move on");
  repository.git("checkout", "--quiet", "change");
  return repository;
}

describe("when main has moved on", () => {
  test("an edit under the version that main took too is ignored, whether committed or not", async () => {
    const repository = editChart(bumpChart(diverged(bumpChart)));
    const base = repository.git("rev-parse", "HEAD");
    const uncommitted = await repository.check();
    repository.commit();
    for (const report of [uncommitted, await repository.check({ base: "main", head: "change" })]) {
      expect([report.base, verdictsOf(report), findingsOf(report)]).toEqual([
        base,
        { "apps/web": "ignored" },
        IGNORED_EDIT,
      ]);
      expect(report.findings[0]).toMatchObject({ help: expect.stringContaining("1.0.2") });
      expect(report.findings[0].notes[0]).toContain("merge into main");
    }
  });

  test("edits to one file on both sides are merged", async () => {
    const repository = diverged((main) => bumpChart(main).replace(TEMPLATE, "- name: web", "- name: app"));
    const [release] = (await bumpChart(repository).replace(TEMPLATE, "{{ .Values.replicas }}", "7").check()).releases;
    expect([release.verdict, changedLines(release.ignoredDiff)]).toEqual(["ignored", ["-replicas: 1", "+replicas: 7"]]);
  });

  test("an edit follows a file that main renamed", async () => {
    const repository = diverged((main) =>
      bumpChart(main).write({ "charts/web/templates/app.yaml": main.read(TEMPLATE), [TEMPLATE]: null }),
    );
    const report = await bumpChart(repository).replace(TEMPLATE, "{{ .Values.replicas }}", "7").check();
    expect(findingsOf(report)).toEqual(["chart-edit-ignored charts/web/templates/app.yaml:6"]);
  });

  test("a release that only the merge breaks fails", async () => {
    const files = { ...fleet(), "charts/web/values.yaml": "replicas: 1\ntag: one\npod: { name: web }\n" };
    const repository = diverged((main) => main.replace("charts/web/values.yaml", "pod: { name: web }\n", ""), files);
    const report = await bumpChart(repository)
      .replace(TEMPLATE, "- name: web", "- name: {{ .Values.pod.name }}")
      .check();
    expect([verdictsOf(report), report.findings]).toMatchObject([{ "apps/web": "fail" }, [{ rule: "render-failed" }]]);
  });

  test("main's own mistakes are not reported, and the change's are reported once", async () => {
    const repository = diverged((main) => main.replace("charts/web/values.yaml", "replicas: 1", "replicas: 2"));
    expect(findingsOf(await bumpChart(repository).check())).toEqual([]);
    const other = diverged((main) => main.write({ "README.md": "Hello\n" }));
    expect(findingsOf(await editChart(other).check())).toEqual(IGNORED_EDIT);
  });

  test("a change that main already holds brings no finding", async () => {
    const repository = editChart(bumpChart(diverged((main) => editChart(bumpChart(main)))));
    expect(findingsOf(await repository.check())).toEqual([]);
  });

  test("a conflict is named", async () => {
    const report = await editChart(bumpChart(diverged((main) => bumpChart(main, "2.0.0")))).check();
    expect([findingsOf(report), report.notes]).toEqual([
      [],
      [expect.stringContaining("main in charts/web/Chart.yaml")],
    ]);
  });

  test("--staged reports the merge's finding only for the commit that brings it", async () => {
    const repository = editChart(bumpChart(diverged(bumpChart)));
    repository.git("add", "--all");
    expect(findingsOf(await repository.check({ staged: true }))).toEqual(IGNORED_EDIT);
    repository.commit();
    repository.write({ "README.md": "Hello\n" }).git("add", "--all");
    expect(findingsOf(await repository.check({ staged: true }))).toEqual([]);
  });
});

describe("in a fork", () => {
  function fork() {
    const repository = createRepository(fleet());
    repository.git("remote", "set-url", "origin", "https://git.example.com/someone/fleet.git");
    repository.git("remote", "add", "upstream", ORIGIN.replace("https://git.example.com/", "git@git.example.com:"));
    repository.git("update-ref", "refs/remotes/origin/main", "HEAD");
    return { repository, bump: bumpChart(repository).commit() };
  }

  test("the base comes from the remote that Flux syncs", async () => {
    const { repository, bump } = fork();
    repository.git("update-ref", "refs/remotes/upstream/main", bump);
    const report = await editChart(repository).check();
    expect([report.base, findingsOf(report)]).toEqual([bump, IGNORED_EDIT]);
  });

  test("a note says if that remote was never fetched", async () => {
    expect((await fork().repository.check()).notes).toEqual([expect.stringContaining("git fetch upstream")]);
  });
});
