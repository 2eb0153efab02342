import path from "node:path";
import { expect, test } from "vitest";
import { audit } from "../../src/app/commands/audit/audit.js";
import { CHART, configMap, fleet, yaml } from "../support/fleet.js";
import { bumpChart, editChart } from "../support/hooks.js";
import { NEW_TAG } from "../support/published.js";
import {
  changedLines,
  createRepository,
  findingsOf,
  objectsOf,
  TestRepository,
  verdictsOf,
} from "../support/repository.js";

/** A fleet with `files` as the submodule at `directory`. */
function withSubmodule(directory: string, files, base) {
  const repository = createRepository(base);
  repository.replace("clusters/production/flux-system/gotk-sync.yaml", "  url:", "  recurseSubmodules: true\n  url:");
  repository.git("-c", "protocol.file.allow=always", "submodule", "add", createRepository(files).root, directory);
  repository.git("add", "--all");
  repository.git("commit", "--quiet", "--amend", "--no-edit");
  return { repository, submodule: new TestRepository(path.join(repository.root, directory)) };
}

const withChart = () => withSubmodule("vendor", CHART, fleet({ release: { chart: { chart: "./vendor/charts/web" } } }));
const settings = (value: string) => ({ "settings.yaml": yaml(configMap("apps/settings", { value })) });

test("a chart in a submodule is judged like any other", async () => {
  const { repository, submodule } = withChart();
  editChart(submodule).commit();
  const unbumped = await repository.check();
  expect(verdictsOf(unbumped)).toEqual({ "apps/web": "ignored" });
  expect(findingsOf(unbumped)).toEqual([expect.stringMatching(/^chart-edit-ignored apps\/web.yaml/)]);
  const commit = repository.commit();
  expect((await audit({ repo: repository.root, offline: true })).releases).toMatchObject([{ commits: [{ commit }] }]);
  bumpChart(submodule).commit();
  const [release] = (await repository.check()).releases;
  expect([release.verdict, changedLines(release.diff)]).toEqual(["upgrade", NEW_TAG]);
});

test("a chart in a submodule that is not checked out is unknown when the submodule moves, and only then", async () => {
  const { repository, submodule } = withChart();
  editChart(submodule).commit();
  repository.branch().commit();
  repository.git("submodule", "deinit", "--quiet", "--force", "vendor");
  const report = await repository.check();
  expect(verdictsOf(report)).toEqual({ "apps/web": "unknown" });
  expect(report).toMatchObject({ findings: [{ rule: "not-checked" }], skipped: [{ subject: "HelmRelease apps/web" }] });
  expect(findingsOf(await repository.write({ "README.md": "Hello\n" }).check({ base: "change" }))).toEqual([]);
});

test("manifests in a submodule are applied, and are not taken for deleted when its new commit is missing", async () => {
  const { repository, submodule } = withSubmodule("apps/shared", settings("old"), fleet());
  submodule.write(settings("new")).commit();
  expect(objectsOf(await repository.check())).toEqual({ "ConfigMap apps/settings": "update" });
  repository.git("update-index", "--cacheinfo", `160000,${"1".repeat(40)},apps/shared`);
  const report = await repository.check({ staged: true });
  expect([objectsOf(report), findingsOf(report)]).toEqual([{}, ["not-checked apps/shared:1"]]);
});
