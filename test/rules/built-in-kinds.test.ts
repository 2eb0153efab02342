import { describe, expect, test } from "vitest";
import { configMap, deployment, fleet, helmRelease, object, secret, yaml } from "../support/fleet.js";
import { startLoopback } from "../support/loopback.js";
import { createRepository, findingsOf, verdictsOf } from "../support/repository.js";
import { alarmsOf, claim, review, unit } from "./scenes.js";

const TEMPLATE = "charts/web/templates/deployment.yaml";
const LAST_LINE = "{{ .Values.tag }}\n";

/** The rule and the text of the first line of each finding. */
function linesOf(report, files) {
  const textAt = ({ file, line }) => files[file].split("\n")[line - 1].trim();
  return report.findings.map(({ rule, locations }) => `${rule} ${textAt(locations[0])}`).sort();
}

function editTemplate(files, lines) {
  return createRepository(files)
    .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
    .replace(TEMPLATE, LAST_LINE, `${LAST_LINE}${lines.map((line) => `          ${line}\n`).join("")}`);
}

describe("in a Kustomization", () => {
  test("an entry that lost its indentation is sent back to its map", async () => {
    const slip = object("v1", "Secret", "shop/login", { stringData: null, dsn: "postgres://db" });
    const { findings } = await review(unit("shop", []), unit("shop", [slip]));
    expect(findings).toMatchObject([{ rule: "field-dropped", help: "It belongs under stringData." }]);
  });

  test("each independent mistake is one finding, at its own line", async () => {
    const mount = { volumeMounts: [{ name: "data", mountPath: "/data" }] };
    const files = unit("shop", [
      deployment(
        "shop/a",
        { workDir: "/srv", env: [{ name: "PORT", value: 8080 }] },
        { nodeSelector: { disk: "a b" } },
      ),
      deployment("shop/b", { resources: { limits: { memory: "128MB" } }, image: "registry.example.com/Web" }),
      deployment("shop/c", mount, { volumse: [{ name: "data", emptyDir: {} }] }),
      object("rbac.authorization.k8s.io/v1", "Role", "shop/d", { ruless: [{ verbs: ["get"] }] }),
      object("apps/v1", "Deploymnet", "shop/e"),
    ]);
    const report = await review(unit("shop", []), files);
    expect(linesOf(report, files)).toEqual([
      "api-not-served kind: Deploymnet",
      "field-dropped workDir: /srv",
      "image-invalid image: registry.example.com/Web",
      "label-invalid disk: a b",
      "schema-invalid memory: 128MB",
      "schema-invalid ruless:",
      "schema-invalid value: 8080",
      "schema-invalid volumse:",
    ]);
    for (const meant of ["workingDir", "volumes", "rules", "kind Deployment"])
      expect(report.findings.map(({ help }) => help).join()).toContain(`mean ${meant}?`);
  });

  test.each([
    ["2.1.2", "error schema-invalid"],
    ["2.2.3", "error field-dropped"],
  ])("on Flux %s, an unknown field in a claim is %s", async (flux, alarm) => {
    const report = await review({}, { "clusters/production/a.yaml": yaml(claim("shop/a", {}, { size: 1 })) }, { flux });
    expect(alarmsOf(report).filter((each) => each.startsWith("error"))).toEqual([alarm]);
  });

  test("each refused part of an update is a finding", async () => {
    const web = deployment("shop/web");
    const before = unit("shop", [claim("shop/a", {}, { storageClassName: "slow" }), web]);
    const files = unit("shop", [
      claim("shop/a", {}, { storageClassName: "fast", volumeMode: "Block" }),
      { ...web, spec: { ...web.spec, strategy: { type: "Recreate" } } },
    ]);
    expect(linesOf(await review(before, files), files)).toEqual([
      "immutable-field storageClassName: fast",
      "immutable-field type: Recreate",
      "immutable-field volumeMode: Block",
    ]);
  });

  test("placeholders, ciphertext, anchors and patches to add-ons draw no alarm", async () => {
    const ciphertext = "ENC[AES256_GCM,data:Zm9v,iv:Zm9v,tag:Zm9v,type:str]";
    const spec = {
      decryption: { provider: "sops" },
      postBuild: { substituteFrom: [{ kind: "Secret", name: "outside" }] },
    };
    const merged = { annotations: { "kustomize.toolkit.fluxcd.io/ssa": "merge" } };
    const objects = [
      deployment("shop/a", { image: "${IMAGE}", ports: [{ containerPort: "${PORT}" }], resources: "${RESOURCES}" }),
      object("v1", "Secret", "shop/b", {
        type: "kubernetes.io/dockerconfigjson",
        data: { ".dockerconfigjson": ciphertext },
        sops: { mac: ciphertext, encrypted_regex: "^data$" },
      }),
      { ...configMap("shop/c", {}), "x-common": { a: 1 } },
      object("apps/v1", "Deployment", "kube-system/coredns", { metadata: merged, spec: { replicas: 3 } }),
    ];
    expect(alarmsOf(await review(unit("shop", [], spec), unit("shop", objects, spec)))).toEqual([]);
  });

  test("a refused value from a Secret is not quoted", async () => {
    const spec = { postBuild: { substituteFrom: [{ kind: "Secret", name: "vars" }] } };
    const files = { "clusters/production/vars.yaml": yaml(secret("flux-system/vars", { V: "Qz 9" })) };
    const objects = [deployment("shop/a", { image: "${V}", imagePullPolicy: "${V}" })];
    const report = await review({ ...files, ...unit("shop", [], spec) }, unit("shop", objects, spec));
    expect(alarmsOf(report).sort()).toEqual(["error image-invalid", "error schema-invalid"]);
    expect(JSON.stringify(report)).not.toContain("Qz 9");
  });
});

describe("in a chart", () => {
  test.each([
    ["2.6.4", {}, "upgrade", "field-dropped"],
    ["2.9.0", {}, "fail", "schema-invalid"],
    ["2.9.0", { upgrade: { serverSideApply: "disabled" } }, "upgrade", "field-dropped"],
  ])("on Flux %s with %j, an unknown field gives %s", async (flux, release, verdict, rule) => {
    const report = await editTemplate(fleet({ flux, release }), ["workDir: /srv"]).check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([{ "apps/web": verdict }, [`${rule} ${TEMPLATE}:18`]]);
  });

  test("a release that runs with a repeated variable does not use server-side apply", async () => {
    const files = fleet({ flux: "2.9.0" });
    files[TEMPLATE] += "          env: [{ name: A }, { name: A }]\n";
    const report = await createRepository(files)
      .replace("charts/web/Chart.yaml", "1.0.0", "1.0.1")
      .replace("charts/web/values.yaml", "one", "two")
      .check();
    expect([verdictsOf(report), findingsOf(report)]).toEqual([{ "apps/web": "upgrade" }, []]);
  });

  test("with values that are not in Git, only what is written out is reported", async () => {
    const files = fleet({ release: { valuesFrom: [{ kind: "Secret", name: "outside" }] } });
    const report = await editTemplate(files, [
      "ports:",
      "  - name: http-{{ .Values.suffix }}",
      "    containerPort: {{ .Values.port | int }}",
      "  - name: metrics",
      "    containerPort: 90000",
      "env:",
      "  - name: TOKEN-{{ randAlpha 8 }}",
    ]).check();
    expect(findingsOf(report).filter((each) => !each.startsWith("not-checked"))).toEqual([
      `schema-invalid ${TEMPLATE}:22`,
    ]);
  });

  test("a wrong value is found at the line that sets it", async () => {
    const report = await createRepository(fleet())
      .write({ "apps/web.yaml": yaml(helmRelease("apps/web", { values: { replicas: -1 } })) })
      .check();
    expect(verdictsOf(report)).toEqual({ "apps/web": "fail" });
    expect(report.findings.map(({ locations }) => locations[0].file)).toEqual(["apps/web.yaml"]);
  });
});

test("only a new image that a readable repository lacks is an error", async () => {
  const digest = `sha256:${"a".repeat(64)}`;
  const registry = await startLoopback(({ url = "" }) => {
    if (url.startsWith("/v2/web/tags/list")) return { body: JSON.stringify({ tags: ["there"] }) };
    return url === "/v2/web/manifests/there" ? { headers: { "docker-content-digest": digest } } : { status: 404 };
  });
  const running = (name, image, more = {}) =>
    deployment(`shop/${name}`, { image: `${new URL(registry.url).host}/${image}`, ...more });
  const files = unit("shop", [
    running("a", "web:old", { args: ["edited"] }),
    running("b", "web:there"),
    running("c", "web:absent"),
    running("d", "private:1"),
    running("e", "web:local", { imagePullPolicy: "Never" }),
  ]);
  const base = unit("shop", [running("a", "web:old")]);

  const offline = await review(base, files);
  expect([offline.findings, registry.requests]).toEqual([[], []]);
  expect(offline.skipped.map(({ subject }) => subject)).toContain("Deployment shop/c");

  const online = await review(base, files, { offline: false });
  expect(linesOf(online, files).map((line) => line.replace(/ image: .*\//, " "))).toEqual([
    "image-invalid web:absent",
    "not-checked private:1",
  ]);
  expect(registry.requests.filter(({ path }) => /old|local/.test(path))).toEqual([]);
});
