// What must stay visible although a Secret holds the same text.
import { expect, test } from "vitest";
import { values } from "../../src/app/commands/values/values.js";
import { startChartRepository } from "../support/chart-repository.js";
import { configMap, fleet, secret, yaml } from "../support/fleet.js";
import { chartFiles, fleetFromHelmRepository } from "../support/published.js";
import { changedLines, createRepository } from "../support/repository.js";

test("a published chart's defaults are not secrets", async () => {
  const server = await startChartRepository();
  for (const version of ["1.0.0", "2.0.0"]) {
    server.publish("web", version, {
      ...chartFiles("one"),
      "values.yaml": "replicas: 1\ntag: one\nreceiver: alertmanager\n",
      "templates/secret.yaml": yaml(secret("made", { receiver: "is {{ .Values.receiver }}" })),
      "templates/settings.yaml": yaml(configMap("settings", { to: "is {{ .Values.receiver }} {{ .Chart.Version }}" })),
    });
  }
  const asking = (version) => fleetFromHelmRepository({ url: server.url }, { version });
  const repository = createRepository(asking("1.0.0")).write(asking("2.0.0"));
  const { releases } = await repository.check({ offline: false });
  expect(changedLines(releases[0].diff)).toEqual(["-to: is alertmanager 1.0.0", "+to: is alertmanager 2.0.0"]);
  const explained = await values({ repo: repository.root, release: "web" });
  expect(explained.releases[0].values.receiver).toBe("alertmanager");
});

test("a word of an object's name, and a plain word of a file in a Secret, are not secrets", async () => {
  const at = (count) => ({
    ...fleet(),
    "apps/login.yaml": yaml(secret("apps/login", { user: "alertmanager", "app.yaml": "level: debug\n" })),
    "apps/settings.yaml": yaml(configMap("apps/main-alertmanager", { to: `alertmanager debug ${count}` })),
  });
  const { objects } = await createRepository(at(1)).write(at(2)).check();
  expect(changedLines(objects[0].diff)).toEqual(["-to: alertmanager debug 1", "+to: alertmanager debug 2"]);
});

test("a Secret's value that equals a release's namespace and name does not hide the release", async () => {
  const login = { "apps/login.yaml": yaml(secret("apps/login", { image: "apps/web" })) };
  const repository = createRepository({ ...fleet(), ...login });
  const { findings } = await repository.replace("charts/web/values.yaml", "one", "two").check();
  expect(findings.map(({ message }) => message)).toEqual(["Flux will not deploy this edit to apps/web"]);
});

test("when a render fails, the values that the base shows to be free of secrets stay visible", async () => {
  const at = (tag, pin) => ({
    ...fleet({ release: { values: { tag, pin } } }),
    "charts/web/templates/_pin.tpl": '{{ define "pin" }}{{ sha256sum .Values.pin }}{{ end }}',
    "charts/web/templates/secret.yaml": yaml(secret("made", { pin: "is {{ include `pin` . }}" })),
    "charts/web/templates/guard.yaml": '{{ if eq .Values.tag "three" }}{{ fail "no" }}{{ end }}',
  });
  const report = await createRepository(at("two", "lantern")).write(at("three", "harbour")).check();
  expect(report.releases[0].verdict).toBe("fail");
  expect(changedLines(report.objects[0].diff)).toContain("+tag: three");
  expect(JSON.stringify(report)).not.toMatch(/lantern|harbour/);
});
