import { describe, expect, test } from "vitest";
import { CHART, configMap, gitRepository, helmRelease, kustomization, object, secret, yaml } from "../support/fleet.js";
import { verdictsOf } from "../support/repository.js";
import { alarmsOf, review, rulesOf, unit } from "./scenes.js";

const VALUES = { "values.yaml": "tag: two" };
const reading = (kind, name, more = {}) => helmRelease("shop/web", { valuesFrom: [{ kind, name, ...more }] });
const edit = (others, before, after, files = {}) =>
  review({ ...CHART, ...files, ...unit("apps", [before, ...others]) }, unit("apps", [after, ...others]));

describe("reference-missing", () => {
  test.each([
    ["another namespace", configMap("other/tuning", VALUES), "does not exist, but there is one in the namespace other"],
    ["another kind", secret("shop/tuning", VALUES), "there is a Secret with that name"],
    ["a hash suffix", configMap("shop/tuning-b7f4k2m9tc", VALUES), "kustomize names it tuning-b7f4k2m9tc"],
    ["a typo", configMap("shop/tunign", VALUES), "does not exist. Did you mean tunign?"],
  ])("takes %s as evidence", async (_, other, what) => {
    const report = await edit([other], helmRelease("shop/web"), reading("ConfigMap", "tuning"));
    expect(report.findings).toMatchObject([{ rule: "reference-missing", message: expect.stringContaining(what) }]);
    expect(verdictsOf(report)).toEqual({ "shop/web": "fail" });
  });

  const externalSecret = object("external-secrets.io/v1", "ExternalSecret", "shop/login");
  const reflected = { annotations: { "reflector.v1.k8s.emberstack.com/reflection-allowed": "true" } };
  test.each([
    ["a numbered sibling", [configMap("shop/tuning-1", VALUES)], reading("ConfigMap", "tuning-2")],
    ["a lettered sibling", [configMap("shop/tuning-a", VALUES)], reading("ConfigMap", "tuning-b")],
    ["an optional entry", [configMap("other/tuning", VALUES)], reading("ConfigMap", "tuning", { optional: true })],
    ["a Secret that is generated", [secret("other/login", VALUES), externalSecret], reading("Secret", "login")],
    ["one that is copied", [configMap("other/tuning", VALUES, reflected)], reading("ConfigMap", "tuning")],
  ])("is quiet about %s", async (_, others, after) => {
    expect(alarmsOf(await edit(others, helmRelease("shop/web"), after))).toEqual([]);
  });

  test("is quiet about a Secret beside the ConfigMap of its name", async () => {
    const valuesFrom = ["ConfigMap", "Secret"].map((kind) => ({ kind, name: "tuning" }));
    const after = helmRelease("shop/web", { valuesFrom });
    expect(alarmsOf(await edit([configMap("shop/tuning", VALUES)], reading("ConfigMap", "tuning"), after))).toEqual([]);
  });

  test("takes a name prefix that the reference does not follow as evidence", async () => {
    const objects = [configMap("shop/tuning", VALUES), reading("ConfigMap", "tuning")];
    const report = await review(CHART, unit("apps", objects, { namePrefix: "staging-" }));
    expect(alarmsOf(report)).toEqual(["error reference-missing"]);
    expect(report.findings[0].message).toContain("kustomize names it staging-tuning");
  });

  test("believes `external`", async () => {
    const config = { ".prefluxrc": "external: [ConfigMap/shop/tuning]\n" };
    const others = [configMap("other/tuning", VALUES)];
    expect(alarmsOf(await edit(others, helmRelease("shop/web"), reading("ConfigMap", "tuning"), config))).toEqual([]);
  });

  test("sees that variables are read from the Kustomization's own namespace, though others use them", async () => {
    const postBuild = { substituteFrom: [{ kind: "ConfigMap", name: "vars" }] };
    const sourceRef = { kind: "GitRepository", name: "flux-system", namespace: "flux-system" };
    const tenant = {
      ...kustomization("x", "./inner", { postBuild, sourceRef }),
      metadata: { name: "x", namespace: "team" },
    };
    const files = { ...unit("vars", [configMap("flux-system/vars", { A: "a" })]), ...unit("apps", [], { postBuild }) };
    const change = { "clusters/production/x.yaml": yaml(tenant), "inner/a.yaml": yaml(configMap("team/a", {})) };
    expect(alarmsOf(await review(files, change))).toEqual(["error reference-missing"]);

    // What copies the ConfigMap may be in a repository that cannot be read.
    const unread = kustomization("policies", "./", { sourceRef: { kind: "Bucket", name: "policies" } });
    expect(alarmsOf(await review({ ...files, "clusters/production/p.yaml": yaml(unread) }, change))).toEqual([]);
  });

  test.each([
    [true, ["error reference-missing"]],
    [false, []],
  ])("reports a source that leaves Git once, if it is pruned (%s)", async (prune, alarms) => {
    const chart = { sourceRef: { kind: "GitRepository", name: "charts", namespace: "flux-system" } };
    const files = {
      ...CHART,
      ...unit("sources", [gitRepository("charts")], { prune }),
      ...unit("apps", [helmRelease("shop/web", { chart }), helmRelease("shop/api", { chart })]),
    };
    expect(alarmsOf(await review(files, unit("sources", [], { prune })))).toEqual(alarms);
  });

  test("sees a slip in a short dependency", async () => {
    const files = { ...unit("apps", []), ...unit("shop", []) };
    const report = await review(files, unit("shop", [], { dependsOn: [{ name: "app" }] }));
    expect(report.findings).toMatchObject([{ rule: "reference-missing", help: "change the name to apps" }]);
  });
});

describe("dependency-cycle", () => {
  const on = (...names) => ({ dependsOn: names.map((name) => ({ name })) });

  test("fails the HelmReleases in a cycle", async () => {
    const report = await review(
      { ...CHART, ...unit("apps", [helmRelease("shop/web", on("api")), helmRelease("shop/api")]) },
      unit("apps", [helmRelease("shop/web", on("api")), helmRelease("shop/api", on("web"))]),
    );
    expect(rulesOf(report)).toEqual(["error dependency-cycle"]);
    expect(verdictsOf(report)).toEqual({ "shop/api": "fail", "shop/web": "fail" });
  });

  test("is one finding when one line closes two cycles", async () => {
    const files = { ...unit("a", []), ...unit("b", [], on("a", "c")), ...unit("c", [], on("a")) };
    expect(rulesOf(await review(files, unit("a", [], on("b"))))).toEqual(["error dependency-cycle"]);
  });

  test.each([
    ["itself", on("a"), ["error dependency-cycle"]],
    ["a cycle that readyExpr may break", { dependsOn: [{ name: "b", readyExpr: "true" }] }, []],
  ])("for a dependency on %s", async (_, spec, rules) => {
    const files = { ...unit("a", []), ...unit("b", [], on("a")) };
    expect(rulesOf(await review(files, unit("a", [], spec), { flux: "2.7.2" }))).toEqual(rules);
  });

  test("sees a health check on a dependant", async () => {
    const healthChecks = [{ apiVersion: "kustomize.toolkit.fluxcd.io/v1", kind: "Kustomization", name: "b" }];
    const files = { ...unit("a", []), ...unit("b", [], on("a")) };
    expect(rulesOf(await review(files, unit("a", [], { healthChecks })))).toEqual(["error dependency-cycle"]);
  });

  test("sees a parent wait for a child that it has yet to apply, but not for one that exists", async () => {
    const inner = { "inner/a.yaml": yaml(configMap("shop/a", {})) };
    const change = { ...unit("a", [kustomization("inner", "./inner")], on("inner")), ...inner };
    expect(alarmsOf(await review(unit("a", []), change))).toEqual(["error dependency-cycle"]);
    expect(alarmsOf(await review({ ...unit("a", [kustomization("inner", "./inner")]), ...inner }, change))).toEqual([]);
  });
});
