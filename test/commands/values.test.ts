import { describe, expect, test } from "vitest";
import { parse } from "yaml";
import { values } from "../../src/app/commands/values/values.js";
import { formatValues } from "../../src/report/terminal/values.js";
import { bootstrap, configMap, fleet, kustomization, object, secret, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

const CIPHERTEXT = "ENC[AES256_GCM,data:AAAA,iv:AAAA,tag:AAAA,type:str]";
const from = (kind, name, more = {}) => ({ kind, name, ...more });

async function valuesOf(files, options = {}) {
  const repository = createRepository(files);
  const report = await values({ repo: repository.root, offline: true, release: "apps/web", ...options });
  const [result] = report.releases;
  const text = formatValues(report);
  if (report.releases.length === 1) expect(parse(text)).toEqual(result.values);
  const lineAt = (location) => {
    const [file, line] = location.split(":");
    return `${file}: ${repository.read(file).split("\n")[line - 1].trim()}`;
  };
  /** The lines behind a value, the winner first. */
  const linesOf = (path) => {
    const { setBy, overrides } = [...result.origins, ...result.removed].find((each) => each.path.join(".") === path);
    return [...(setBy ? [setBy] : []), ...overrides].map(({ location }) => lineAt(location));
  };
  return { ...result, report, text, linesOf, lineAt, states: result.layers.map(({ state }) => state) };
}

describe("values", () => {
  test("follows a value through every layer and patch", async () => {
    const patch = (tag) =>
      yaml(object("helm.toolkit.fluxcd.io/v2", "HelmRelease", "apps/web", { spec: { values: { tag } } }));
    const operation = "- op: replace\n  path: /spec/values/tag\n  value: six\n";
    const { values, linesOf, states } = await valuesOf({
      ...fleet({
        release: {
          chart: { valuesFiles: ["charts/web/values.yaml", "extra.yaml"] },
          valuesFrom: [from("ConfigMap", "settings")],
          values: { tag: "four" },
        },
        apps: { patches: [{ target: { kind: "HelmRelease" }, patch: operation }] },
      }),
      "extra.yaml": "tag: two\n",
      "apps/settings.yaml": yaml(configMap("apps/settings", { "values.yaml": "# note\ntag: three\n" })),
      "apps/patch.yaml": patch("five"),
      "apps/kustomization.yaml": yaml({ resources: ["web.yaml", "settings.yaml"], patches: [{ path: "patch.yaml" }] }),
    });
    expect(values).toEqual({ replicas: 1, tag: "six" });
    expect(linesOf("tag")).toEqual([
      "clusters/production/apps.yaml: value: six",
      "apps/patch.yaml: tag: five",
      "apps/web.yaml: tag: four",
      "apps/settings.yaml: tag: three",
      "extra.yaml: tag: two",
      "charts/web/values.yaml: tag: one",
    ]);
    expect(states).toEqual(["used", "overridden", "overridden", "used"]);
  });

  test("knows subcharts, aliases, globals, nulls and lists", async () => {
    const { values, linesOf } = await valuesOf({
      ...fleet({ release: { values: { replicas: null, hosts: ["b"], global: { zone: "eu" } } } }),
      "charts/web/Chart.yaml":
        "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies:\n- {name: cache, alias: memo, version: 1.0.0, repository: 'file://../cache'}\n",
      "charts/web/values.yaml": "replicas: 1\nhosts: [a, z]\nmemo:\n  size: 2\n",
      "charts/cache/Chart.yaml": "apiVersion: v2\nname: cache\nversion: 1.0.0\n",
      "charts/cache/values.yaml": "size: 1\nport: 80\n",
    });
    expect(values).toEqual({
      hosts: ["b"],
      global: { zone: "eu" },
      memo: { size: 2, port: 80, global: { zone: "eu" } },
    });
    expect(linesOf("memo.size")).toEqual(["charts/web/values.yaml: size: 2", "charts/cache/values.yaml: size: 1"]);
    expect(linesOf("memo.global.zone")).toEqual(["apps/web.yaml: zone: eu"]);
    expect(linesOf("replicas")).toEqual(["apps/web.yaml: replicas: null", "charts/web/values.yaml: replicas: 1"]);
    expect(linesOf("hosts")).toEqual(["charts/web/values.yaml: hosts: [a, z]"]);
    expect(linesOf("hosts.0")).toEqual(["apps/web.yaml: - b"]);
  });

  test.each([
    ["2.3.0", "inline"],
    ["2.4.0", "targeted"],
  ])("on Flux %s a targetPath against an inline value gives %s", async (flux, tag) => {
    const release = {
      values: { image: { tag: "inline" } },
      valuesFrom: [from("ConfigMap", "tag", { valuesKey: "tag", targetPath: "image.tag" })],
    };
    const { values, linesOf } = await valuesOf({
      ...fleet({ flux, release }),
      "apps/tag.yaml": yaml(configMap("apps/tag", { tag: "targeted" })),
    });
    expect(values.image).toEqual({ tag });
    expect(linesOf("image.tag")[0]).toContain(`tag: ${tag}`);
  });

  test("says where a variable is set", async () => {
    const { values, origins, lineAt } = await valuesOf({
      ...fleet({
        release: { values: { host: "${NAME:=www}.${DOMAIN}" } },
        apps: { postBuild: { substituteFrom: [from("ConfigMap", "vars")] } },
      }),
      "clusters/production/vars.yaml": yaml(configMap("flux-system/vars", { DOMAIN: "example.com" })),
    });
    expect(values.host).toBe("www.example.com");
    const [name, domain] = origins.find(({ path }) => path[0] === "host").setBy.variables;
    expect(name).toEqual({ name: "NAME", state: "unset", location: null });
    expect(lineAt(domain.location)).toBe("clusters/production/vars.yaml: DOMAIN: example.com");
  });

  test("names the layers that cannot be read or do nothing", async () => {
    const valuesFrom = [
      from("Secret", "sealed"),
      from("Secret", "sealed", { valuesKey: "word", targetPath: "auth.word" }),
      from("Secret", "sealed", { valuesKey: "word", targetPath: "tag" }),
      from("Secret", "sealed", { valuesKey: "wrod", optional: true }),
      from("Secret", "elsewhere"),
    ];
    const sealed = {
      ...secret("apps/sealed", { "values.yaml": CIPHERTEXT, word: CIPHERTEXT }),
      sops: { mac: CIPHERTEXT },
    };
    const { states, values, text, failures } = await valuesOf({
      ...fleet({ release: { valuesFrom, values: { tag: "two" } } }),
      "apps/sealed.yaml": yaml(sealed),
    });
    expect(states).toEqual(["used", "encrypted", "encrypted", "overridden", "skipped", "not-in-git", "used"]);
    expect(values).toEqual({ auth: { word: "<encrypted>" }, replicas: 1, tag: "two" });
    expect(text).toContain("before Helm runs, also for the first install");
    expect(failures).toEqual([]);
  });

  test("hides secrets wherever they stand", async () => {
    const release = {
      valuesFrom: [from("Secret", "login"), from("ConfigMap", "plain")],
      values: { tag: "two", dsn: "secret-new", code: 42, link: "x-${WORD}" },
    };
    const files = {
      ...fleet({ release, apps: { postBuild: { substituteFrom: [from("Secret", "vars")] } } }),
      "clusters/production/vars.yaml": yaml(secret("flux-system/vars", { WORD: "secret-variable" })),
      "apps/login.yaml": yaml(
        secret("apps/login", { "values.yaml": "tag: secret-loser\npin: 987\nlist: [secret-item]\n" }),
      ),
      "apps/plain.yaml": yaml(configMap("apps/plain", { "values.yaml": "dsn: secret-old\nlist: []\n" })),
      "charts/web/templates/secret.yaml":
        "apiVersion: v1\nkind: Secret\nmetadata: {name: web}\nstringData:\n  dsn: {{ .Values.dsn }}\n  code: {{ .Values.code | quote }}\n",
    };
    const { report, values } = await valuesOf(files);
    expect(values).toEqual({
      code: "<hidden>",
      dsn: "<hidden>",
      link: "<hidden>",
      pin: "<hidden>",
      list: [],
      replicas: 1,
      tag: "two",
    });
    expect(JSON.stringify(report)).not.toMatch(/secret-|987/);
    const { text } = await valuesOf(files, { showSecrets: true });
    expect(text).toContain("list: [] # apps/plain.yaml:9 (ConfigMap plain); overrides");
    for (const shown of ["new", "old", "loser", "item", "variable"]) expect(text).toContain(`secret-${shown}`);
  });

  test("works without the chart, and says so", async () => {
    const chart = { chart: "web", version: "1.0.0", sourceRef: from("HelmRepository", "charts") };
    const { values, states, failures } = await valuesOf(fleet({ release: { chart, values: { tag: "two" } } }));
    expect([values, states, failures]).toEqual([{ tag: "two" }, ["unavailable", "used"], []]);
  });

  test("prints clusters with equal results once", async () => {
    const patches = [
      { target: { kind: "HelmRelease" }, patch: "- { op: add, path: /spec/values, value: { tag: next } }\n" },
    ];
    const { report } = await valuesOf({
      ...fleet(),
      ...bootstrap("staging"),
      ...bootstrap("test"),
      "clusters/staging/apps.yaml": yaml(kustomization("apps", "./apps")),
      "clusters/test/apps.yaml": yaml(kustomization("apps", "./apps", { patches })),
    });
    expect(report.releases.map(({ clusters, values }) => [clusters, values.tag])).toEqual([
      [["production", "staging"], "one"],
      [["test"], "next"],
    ]);
  });

  test("exits 1 when Flux cannot compose the values, and 2 for an unknown release", async () => {
    const repository = createRepository({
      ...fleet({ release: { valuesFrom: [from("ConfigMap", "settings")] } }),
      "apps/settings.yaml": yaml(configMap("apps/settings", { "values.yaml": "tag: [" })),
    });
    const broken = await repository.cli(["values", "apps/web", "--offline"]);
    expect([broken.exitCode, broken.stdout]).toEqual([1, expect.stringContaining("# error: Helm does not run")]);
    const unknown = await repository.cli(["values", "shop/web", "--offline"]);
    expect([unknown.exitCode, unknown.stderr]).toEqual([2, expect.stringContaining("Did you mean apps/web?")]);
  });
});
