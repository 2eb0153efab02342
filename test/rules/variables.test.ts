import { describe, expect, test } from "vitest";
import {
  bootstrap,
  CHART,
  configMap,
  crd,
  deployment,
  helmRelease,
  kustomization,
  object,
  yaml,
} from "../support/fleet.js";
import { objectsOf } from "../support/repository.js";
import { alarmsOf, claim, PROTECTED, review, rulesOf, unit } from "./scenes.js";

const withVariables = (objects, substitute = { SET: "1" }) => unit("apps", objects, { postBuild: { substitute } });
const script = (text, name = "script") => configMap(`shop/${name}`, { run: `echo ${text}` });

describe("variable-undefined", () => {
  test.each([
    ["a required field", [], [helmRelease("shop/web", { interval: "${UNSET}" })]],
    ["a namespace", [claim("shop/uploads")], [claim("${UNSET}/uploads")]],
    ["a name", [], [configMap("shop/${UNSET}", {})]],
    ["a label", [], [configMap("shop/a", {}, { labels: { version: "v-${UNSET}" } })]],
    ["a child's path", [], [kustomization("inner", "./inner/${UNSET}/app")]],
    ["YAML", [], [configMap("shop/a", { image: "${UNSET}:${UNSET} x" })]],
  ])("is the one finding, and an error, when it breaks %s", async (_, before, after) => {
    const report = await review({ ...CHART, ...withVariables(before) }, withVariables(after));
    expect(alarmsOf(report)).toEqual(["error variable-undefined"]);
    expect(report.findings[0].notes[0]).toMatch(/^as a result, /);
    expect(Object.values(objectsOf(report))).not.toContain("delete");
  });

  test("does not hide another fault of the same object", async () => {
    const release = helmRelease("shop/web", { timeout: 5, values: { tag: "v${UNSET}" } });
    const report = await review({ ...CHART, ...withVariables([]) }, withVariables([release]));
    expect(alarmsOf(report)).toEqual(["error schema-invalid", "warning variable-undefined"]);
  });

  test("is one finding for a variable that many objects lose", async () => {
    const objects = [script("${GONE}", "one"), script("${GONE}", "two")];
    const report = await review(withVariables(objects, { SET: "1", GONE: "x" }), withVariables(objects));
    expect(rulesOf(report)).toEqual(["warning variable-undefined"]);
  });

  test("is not brought by one more use of a file in which the cluster already blanks it", async () => {
    const using = (name) => {
      const spec = { targetNamespace: name, postBuild: { substitute: { SET: "1" } } };
      return { [`clusters/production/${name}.yaml`]: yaml(kustomization(name, "./shared", spec)) };
    };
    const shared = { "shared/script.yaml": yaml(script("${STANDBY}")) };
    expect(rulesOf(await review(shared, using("two")))).toEqual(["warning variable-undefined"]);
    expect(rulesOf(await review({ ...shared, ...using("one") }, using("two")))).toEqual([]);
  });

  test("is not brought by one more object under a patch that has it, but by one that writes it anew", async () => {
    const patch = '[{"op": "add", "path": "/data", "value": {"active": "is-${STANDBY}"}}]';
    const spec = { postBuild: { substitute: { SET: "1" } }, patches: [{ target: { kind: "ConfigMap" }, patch }] };
    const adding = (text) => review(unit("apps", [], spec), { "apps/new.yaml": yaml(script(text)) });
    expect(rulesOf(await adding("hello"))).toEqual([]);
    expect(rulesOf(await adding("${STANDBY}"))).toEqual(["warning variable-undefined"]);
  });

  const gated = (flux, isOn) => {
    const args = [`--feature-gates=StrictPostBuildSubstitutions=${isOn}`];
    const image = "ghcr.io/fluxcd/kustomize-controller";
    const controller = deployment("flux-system/kustomize-controller", { name: "manager", image, args });
    const path = "clusters/production/flux-system/gotk-components.yaml";
    return isOn === undefined ? {} : { [path]: `${bootstrap("production", flux)[path]}---\n${yaml(controller)}` };
  };

  test.each([
    ["2.8.8", undefined, "${UNSET}", ["warning variable-undefined"]],
    ["2.8.8", true, "${UNSET}", ["error variable-undefined"]],
    ["2.8.8", true, "${UNSET^^}", ["warning variable-undefined"]],
    ["2.9.4", undefined, "${UNSET^^}", ["error variable-undefined"]],
    ["2.9.4", undefined, "${SET:-${UNSET}}", ["error variable-undefined"]],
    ["2.9.4", undefined, "${UNSET:=x} $${UNSET} $UNSET", []],
    ["2.9.4", false, "${UNSET}", ["warning variable-undefined"]],
  ])("on Flux %s with the strictness gate %s, for %s", async (flux, isOn, text, rules) => {
    const files = { ...gated(flux, isOn), ...withVariables([]) };
    expect(rulesOf(await review(files, withVariables([script(text)]), { flux }))).toEqual(rules);
  });

  test.each([
    ["2.8.8", []],
    ["2.9.4", ["error variable-undefined"]],
  ])("minds the prose of a CRD only where it is fatal (%s)", async (flux, rules) => {
    const crds = ["A", "B"].map((kind) => crd(kind, { schema: { description: "Write ${var} for a variable." } }));
    expect(rulesOf(await review(withVariables([]), withVariables(crds), { flux }))).toEqual(rules);
  });
});

test("variable-retyped sees quotes that are added, though the output stays the same", async () => {
  const release = (tag) => `${yaml(helmRelease("shop/web"))}  values:\n    tag: ${tag}\n`;
  const files = { ...CHART, ...withVariables([]), "apps/web.yaml": release("${SET}") };
  expect(rulesOf(await review(files, { "apps/web.yaml": release('"${SET}"') }))).toEqual(["warning variable-retyped"]);
});

describe("variable-retyped in a list", () => {
  const pod = (...env) =>
    yaml(object("v1", "Pod", "shop/web", { spec: { containers: [{ name: "web", image: "web", env }] } })).replace(
      "QUOTED",
      '"${SET}"',
    );
  const [quoted, plain] = [
    { name: "BUILD", value: "QUOTED" },
    { name: "ZONE", value: "eu" },
  ];

  test("is seen where a patch has moved the item", async () => {
    const patching = {
      "apps/kustomization.yaml": "resources: [pod.yaml]\npatches: [{ path: patch.yaml }]\n",
      "apps/patch.yaml": pod(plain),
    };
    const report = await review(
      { ...withVariables([]), ...patching, "apps/pod.yaml": pod() },
      { "apps/pod.yaml": pod(quoted) },
    );
    expect(report.findings).toMatchObject([
      {
        rule: "variable-retyped",
        severity: "error",
        notes: [expect.stringContaining("it must be a string")],
        locations: [{ file: "apps/pod.yaml", line: 12 }],
      },
    ]);
  });

  test("is not brought by an item that is put before it", async () => {
    const report = await review(
      { ...withVariables([]), "apps/pod.yaml": pod(quoted) },
      { "apps/pod.yaml": pod(plain, quoted) },
    );
    // The notice says that the Kustomization already fails.
    expect(rulesOf(report)).toEqual(["notice not-checked"]);
  });
});

test("a placeholder that gives a Flux object a number is not told to be quoted", async () => {
  const child = kustomization("inner", "./inner", { postBuild: { substitute: { BUILD: "${SET}" } } });
  const report = await review({ ...withVariables([]), "inner/a.yaml": "" }, withVariables([child]));
  expect(report.findings).toMatchObject([
    { rule: "schema-invalid", help: expect.stringContaining("${quote}${SET}${quote}") },
  ]);
});

test("an ignore comment at the key of a block covers its lines", async () => {
  const text = yaml(script("one\necho ${UNSET}\n")).replace(
    "  run:",
    "  # preflux-ignore: variable-undefined meant\n  run:",
  );
  expect(await review(withVariables([]), { "apps/script.yaml": text })).toMatchObject({ findings: [], silenced: 1 });
});

test.each([
  ["is pruned", {}, {}, ["warning variable-undefined"]],
  ["is protected from pruning", PROTECTED, {}, []],
  ["is declared external", {}, { ".prefluxrc": "external: [ConfigMap/flux-system/site]\n" }, []],
])("the variables of an optional source that leaves Git and %s", async (_, metadata, config, alarms) => {
  const SITE = "clusters/production/site.yaml";
  const postBuild = { substitute: { SET: "1" }, substituteFrom: [{ kind: "ConfigMap", name: "site", optional: true }] };
  const files = {
    ...unit("apps", [script("${REGION}")], { postBuild }),
    [SITE]: yaml(configMap("flux-system/site", { REGION: "west" }, metadata)),
  };
  expect(alarmsOf(await review(files, { [SITE]: null, ...config }))).toEqual(alarms);
});
