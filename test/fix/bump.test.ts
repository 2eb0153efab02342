import path from "node:path";
import { execa } from "execa";
import { describe, expect, it } from "vitest";
import { fleet, helmRelease, yaml } from "../support/fleet.js";
import { createRepository, findingsOf, scratchDirectory, verdictsOf } from "../support/repository.js";
import { fixIn, fixOnce, notesOf, reasonsOf } from "./fixing.js";

const CHART_FILE = "charts/web/Chart.yaml";
const edited = (repository) => repository.replace("charts/web/values.yaml", "tag: one", "tag: two");

describe("an ignored chart edit", () => {
  it("gets one bump, however many releases use the chart", async () => {
    const chart = (version) =>
      `apiVersion: v2\r\nname: web\r\nversion: "${version}"  # bump me\r\nappVersion: 1.0.0\r\n`;
    const files = { ...fleet(), [CHART_FILE]: chart("1.0.0"), "apps/b.yaml": yaml(helmRelease("apps/b")) };
    const repository = edited(createRepository(files));
    const result = await fixOnce(repository);
    expect(repository.read(CHART_FILE)).toBe(chart("1.0.1"));
    expect(result.fixes.map(({ summary }) => summary)).toEqual(["bump charts/web from 1.0.0 to 1.0.1"]);
    expect(verdictsOf(result.remaining)).toEqual({ "apps/b": "upgrade", "apps/web": "upgrade" });
  });

  it("gets none that would move appVersion too", async () => {
    const chart = "apiVersion: v2\nname: web\nversion: &v 1.0.0\nappVersion: *v\n";
    const result = await fixIn(edited(createRepository({ ...fleet(), [CHART_FILE]: chart })));
    expect([result.files, reasonsOf(result)]).toEqual([[], [expect.stringContaining("appVersion in")]]);
  });

  it("goes past the version that the base branch has reached", async () => {
    const repository = createRepository(fleet());
    repository.git("branch", "change");
    repository.replace(CHART_FILE, "1.0.0", "1.0.2").commit();
    repository.git("checkout", "--quiet", "change");
    await fixIn(edited(repository));
    expect(repository.read(CHART_FILE)).toContain("version: 1.0.3\n");
  });

  it("gets a free version if the base branch took the one that it was bumped to", async () => {
    const repository = createRepository(fleet());
    repository.git("branch", "change");
    repository.replace(CHART_FILE, "1.0.0", "1.0.1").commit();
    repository.git("checkout", "--quiet", "change");
    const result = await fixIn(edited(repository).replace(CHART_FILE, "1.0.0", "1.0.1"));
    expect(repository.read(CHART_FILE)).toContain("version: 1.0.2\n");
    expect(notesOf(result)).toContain("on to 1.0.1 meanwhile");
  });

  it("says which earlier edits ship with it", async () => {
    const repository = createRepository(fleet());
    const earlier = repository.replace("charts/web/values.yaml", "replicas: 1", "replicas: 5").commit();
    expect(notesOf(await fixIn(edited(repository)))).toContain(
      `1 earlier commit that Flux ignored (${earlier.slice(0, 7)})`,
    );
  });

  it("is not shipped if the chart would fail", async () => {
    const repository = createRepository(fleet()).append("charts/web/templates/deployment.yaml", "{{ nope }}\n");
    const result = await fixIn(repository);
    expect(result.files).toEqual([]);
    expect(reasonsOf(result)).toEqual([
      expect.stringMatching(/^chart-edit-ignored: .*new error, render-failed: .*nope/),
    ]);
  });
});

describe("a chart that depends on the bumped one", () => {
  const parent = (version, constraint, repository = "file://../web") =>
    `apiVersion: v2\nname: shop\nversion: ${version}\ndependencies:\n  - name: web\n    version: ${constraint}\n    repository: ${repository}\n    tags: [a&b]\n    alias: front\n    import-values: [data, {parent: to, child: from}]\n`;
  const withParent = (constraint) => ({
    ...fleet(),
    "charts/shop/Chart.yaml": parent("2.0.0", constraint),
    "apps/shop.yaml": yaml(helmRelease("apps/shop", { chart: { chart: "./charts/shop" } })),
  });

  it("has its constraint, lock file and version updated, so that Helm still builds it", async () => {
    const repository = createRepository(withParent("1.0.0"));
    const home = scratchDirectory();
    const env = { HELM_CONFIG_HOME: home, HELM_CACHE_HOME: home };
    const helm = (verb) =>
      execa(String(process.env.PREFLUX_HELM), ["dependency", verb, path.join(repository.root, "charts/shop")], { env });
    await helm("update");
    repository.write({ "charts/shop/charts": null }).commit();
    const result = await fixOnce(edited(repository));
    expect(repository.read("charts/shop/Chart.yaml")).toBe(parent("2.0.1", "1.0.1"));
    expect(repository.read("charts/shop/Chart.lock")).toContain("version: 1.0.1\n");
    expect(findingsOf(result.remaining)).toEqual([]);
    await expect(helm("build")).resolves.toMatchObject({ exitCode: 0 });
  });

  it("is reported if its lock file's digest was already wrong", async () => {
    const lock = "dependencies:\n  - {name: web, repository: file://../web, version: 1.0.0}\ndigest: sha256:0\n";
    const repository = createRepository({ ...withParent("1.0.0"), "charts/shop/Chart.lock": lock });
    expect(notesOf(await fixIn(edited(repository)))).toContain(
      "digest in charts/shop/Chart.lock was already out of date",
    );
  });

  it("keeps a range that still holds", async () => {
    const repository = edited(createRepository(withParent("~1.0.0")));
    await fixOnce(repository);
    expect(repository.read("charts/shop/Chart.yaml")).toBe(parent("2.0.1", "~1.0.0"));
  });

  it("is bumped alone when nothing releases the library", async () => {
    const repository = createRepository(withParent("1.0.0"));
    repository.write({ "apps/web.yaml": null }).commit();
    expect((await fixOnce(edited(repository))).files).toEqual(["charts/shop/Chart.yaml"]);
    expect(repository.read("charts/shop/Chart.yaml")).toBe(parent("2.0.1", "1.0.0"));
  });

  it("follows a subchart that is vendored in it", async () => {
    const repository = createRepository({
      ...fleet(),
      "Chart.yaml": parent("2.0.0", "=1.0.0", '""'),
      ".sourceignore": "/Chart.yaml\n",
    });
    await fixOnce(edited(repository));
    expect(repository.read("Chart.yaml")).toBe(parent("2.0.1", "=1.0.1", '""'));
  });

  it("stops a bump that would leave its range", async () => {
    const result = await fixIn(edited(createRepository(withParent("<=1.0.0"))));
    expect(result.files).toEqual(["charts/shop/Chart.yaml"]);
    expect(reasonsOf(result)).toEqual([expect.stringContaining("asks for web <=1.0.0, which 1.0.1 would not meet")]);
  });
});
