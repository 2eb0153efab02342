import { describe, expect, test } from "vitest";
import { startChartRepository } from "../support/chart-repository.js";
import { configMap, fleet, helmRelease, secret, yaml } from "../support/fleet.js";
import { chartFiles, fleetFromHelmRepository } from "../support/published.js";
import { createRepository } from "../support/repository.js";

const DEPLOYMENT = "charts/web/templates/deployment.yaml";
const bump = (repository) => repository.replace("charts/web/Chart.yaml", "1.0.0", "1.0.1");
const withRelease = (release) => ({ "apps/web.yaml": yaml(helmRelease("apps/web", release)) });
const template = (name, data) => `apiVersion: v1\nkind: ConfigMap\nmetadata: { name: ${name} }\ndata:\n  ${data}\n`;

/** Every finding as its rule and the text of the line that it points at. */
async function findingsOf(repository, options?) {
  const { findings } = await repository.check(options);
  return findings
    .map(({ rule, locations: [{ file, line }] }) => `${rule} ${repository.read(file).split("\n")[line - 1].trim()}`)
    .sort();
}

describe("a key that no template reads", () => {
  test("is found in every kind of layer, and no Secret's content is shown", async () => {
    const valuesFrom = [
      { kind: "ConfigMap", name: "tuning" },
      { kind: "Secret", name: "login", valuesKey: "word", targetPath: "pasword" },
      { kind: "Secret", name: "login", valuesKey: "list", targetPath: "tag" },
      { kind: "Secret", name: "outside", valuesKey: "token", targetPath: "token" },
    ];
    const chart = { valuesFiles: ["charts/web/values.yaml", "charts/web/live.yaml"] };
    const repository = createRepository(fleet()).write({
      ...withRelease({ chart, valuesFrom, values: { replica: 3 } }),
      "charts/web/live.yaml": "tags: two\n",
      "apps/tuning.yaml": yaml(configMap("apps/tuning", { "values.yaml": "replicas: 2\nsize: 1\n" })),
      "apps/login.yaml": yaml(secret("apps/login", { word: "hunter2-one", list: "a,hunter2-two=b" })),
    });
    const { findings } = await repository.check();
    expect(JSON.stringify(findings)).not.toContain("hunter2");
    expect(findings.find(({ message }) => message.includes("replica,"))).toMatchObject({
      severity: "warning",
      message: "no template of web 1.0.0 reads replica, so it does nothing for apps/web",
      help: "did you mean replicas?",
    });
    expect((await findingsOf(repository)).filter((each) => !each.startsWith("not-checked"))).toEqual([
      "value-unused replica: 3",
      "value-unused size: 1",
      "value-unused tags: two",
      "value-unused targetPath: pasword",
      "value-unused targetPath: token",
    ]);
  });

  test("is reported when it is edited or with --all, but not when it only moves", async () => {
    const repository = createRepository(fleet({ release: { values: { old: 1, other: 1, empty: {} } } }));
    repository.write({
      ...withRelease({ valuesFrom: [{ kind: "ConfigMap", name: "tuning" }], values: { other: 2, empty: {} } }),
      "apps/tuning.yaml": yaml(configMap("apps/tuning", { "values.yaml": "old: 1\n" })),
    });
    expect(await findingsOf(repository)).toEqual(["value-unused other: 2"]);
    expect(await findingsOf(repository, { all: true })).toEqual(
      expect.arrayContaining(["value-unused old: 1", "value-unused other: 2"]),
    );
  });

  test("is reported when a new chart version stops reading it", async () => {
    const repository = createRepository(fleet({ release: { values: { replicas: 2, old: 1 } } }));
    bump(repository).replace(DEPLOYMENT, ".Values.replicas", ".Values.replicaCount | default 1");
    expect((await repository.check()).findings).toMatchObject([
      { rule: "value-unused", help: "did you mean replicaCount?", notes: ["web 1.0.0 read it"] },
    ]);
  });

  test("is reported at the version of a remote chart that stops reading it", async () => {
    const server = await startChartRepository();
    server.publish("web", "1.0.0", chartFiles("one"));
    server.publish("web", "2.0.0", { "templates/config.yaml": template("web", "a: x{{ (.Values.image).tag }}") });
    const repository = createRepository(fleetFromHelmRepository({ url: server.url }, { version: "1.0.0" }));
    repository.append("apps/web.yaml", "  values: { tag: two }\n").commit();
    const { findings } = await repository.replace("apps/web.yaml", "1.0.0", "2.0.0").check({ offline: false });
    expect(findings.filter(({ severity }) => severity !== "notice")).toMatchObject([
      {
        rule: "value-unused",
        help: "the chart reads image.tag; move it there",
        locations: [{ label: "selects the chart" }, { label: "not read" }],
      },
    ]);
  });

  test("in the chart's own values.yaml counts only when no template is edited with it", async () => {
    const repository = bump(createRepository(fleet())).append("charts/web/values.yaml", "replica: 3\n");
    expect(await findingsOf(repository)).toEqual(["value-unused replica: 3"]);
    expect(await findingsOf(repository.append(DEPLOYMENT, "# a note\n"))).toEqual([]);
  });

  test("shares one finding with many others of its file", async () => {
    const repository = createRepository(fleet()).write(withRelease({ values: { a: 1, b: 1, c: 1, tags: "x" } }));
    const { findings } = await repository.check();
    expect(findings.map(({ message }) => message)).toEqual([expect.stringContaining("reads a, b, c and tags")]);
    expect(findings[0].locations.map(({ label }) => label)).toContain("not read: did you mean tag?");
  });

  test("is marked by preflux values", async () => {
    const repository = createRepository(fleet({ release: { values: { replica: 3, tag: "two" } } }));
    const { stdout } = await repository.cli(["values", "apps/web"]);
    expect(stdout).toContain("# unused: no template reads replica; did you mean replicas?\nreplica: 3");
    const json = JSON.parse((await repository.cli(["values", "apps/web", "--format", "json"])).stdout);
    expect(json.releases[0].unused).toEqual([
      { path: ["replica"], suggestion: ["replicas"], help: "did you mean replicas?" },
    ]);
  });
});

describe("value-unused is quiet", () => {
  test("on an anchor, a copied default, and a key that makes its map count as set", async () => {
    const repository = createRepository(fleet())
      .append("charts/web/values.yaml", "legacy: 1\n")
      .write({ "charts/web/templates/tls.yaml": template("tls", "a: x{{ with .Values.tls }}y{{ .key }}{{ end }}") });
    repository.commit();
    repository.append(
      "apps/web.yaml",
      "  values:\n    name: &name two\n    tag: *name\n    legacy: 1\n    tls: { a: 1 }\n",
    );
    expect(await findingsOf(repository)).toEqual([]);
  });

  test("on a shared key that another release's chart reads", async () => {
    const valuesFrom = [{ kind: "ConfigMap", name: "shared" }];
    const shared = (text) => ({ "apps/shared.yaml": yaml(configMap("apps/shared", { "values.yaml": text })) });
    const repository = createRepository({
      ...fleet({ release: { valuesFrom } }),
      ...shared("tag: two\n"),
      "apps/db.yaml": yaml(helmRelease("apps/db", { chart: { chart: "./charts/db" }, valuesFrom })),
      "charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n",
      "charts/db/templates/config.yaml": template("db", "size: x{{ .Values.size }}"),
    });
    repository.write(shared("tag: three\nsize: 2\nneither: 1\n"));
    expect(await findingsOf(repository)).toEqual(["value-unused neither: 1"]);
  });

  test("when another rule names the cause", async () => {
    const tuning = (text) => ({ "apps/tuning.yaml": yaml(configMap("apps/tuning", { "values.yaml": text })) });
    const release = { valuesFrom: [{ kind: "ConfigMap", name: "tuning" }], values: { old: 1 } };
    const repository = createRepository({ ...fleet({ release }), ...tuning("old: 2\n") })
      .write(tuning("old: 3\n"))
      .write({ "charts/web/templates/new.yaml": template("new", "a: x{{ .Values.fresh }}") })
      .replace("apps/web.yaml", "old: 1", "old: 1\n    fresh: 1");
    const { findings } = await repository.check();
    expect(findings.map(({ rule }) => rule).sort()).toEqual(["chart-edit-ignored", "values-edit-ignored"]);
  });
});

test("the notice about lookup is given only when lookup can matter to the change", async () => {
  const looksUp = (name) => template(name, 'a: x{{ (lookup "v1" "Secret" "apps" .Values.secret).type }}');
  const repository = createRepository({
    ...fleet(),
    "charts/web/Chart.yaml":
      "apiVersion: v2\nname: web\nversion: 1.0.0\ndependencies: [{ name: db, version: 1.0.0, condition: db.enabled }]\n",
    "charts/web/values.yaml": "replicas: 1\ntag: one\nsecret: a\ndb: { enabled: false, secret: a }\n",
    "charts/web/templates/login.yaml": looksUp("login"),
    "charts/web/charts/db/Chart.yaml": "apiVersion: v2\nname: db\nversion: 1.0.0\n",
    "charts/web/charts/db/templates/login.yaml": looksUp("db"),
  });
  const noticesOn = async (values) =>
    (await repository.write(withRelease({ values })).check()).findings.map(({ message }) => message);
  const NOTICE = [expect.stringContaining("uses lookup")];
  expect(await noticesOn({ replicas: 2, db: { secret: "b" } })).toEqual([]);
  expect(await noticesOn({ secret: "b" })).toEqual(NOTICE);
  expect(await noticesOn({ db: { enabled: true } })).toEqual(NOTICE);
  bump(repository).append(DEPLOYMENT, "# a note\n");
  expect(await noticesOn({})).toEqual([]);
  repository.replace("charts/web/templates/login.yaml", '"apps"', '"other"');
  expect(await noticesOn({})).toEqual(NOTICE);
});
