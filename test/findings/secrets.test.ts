import { createHash } from "node:crypto";
import { describe, expect, test } from "vitest";
import { configMap, fleet, kustomization, secret, yaml } from "../support/fleet.js";
import { changedLines, createRepository } from "../support/repository.js";

const [OLD, NEW] = ["amber-quill-4417", "slate-fjord-9082"];
const base64 = (text) => Buffer.from(text).toString("base64").replace(/=+$/, "");
const FORMS = [OLD, NEW].flatMap((text) => [
  text,
  text.toUpperCase(),
  base64(text),
  base64(`user:${text}`),
  createHash("sha256").update(text).digest("hex"),
]);

const template = (kind, field, lines) =>
  `apiVersion: v1\nkind: ${kind}\nmetadata:\n  name: made\n${field}:\n${lines.map((line) => `  ${line}\n`).join("")}`;
const DERIVED = template("ConfigMap", "data", [
  "plain: https://{{ .Values.pin }}@example.com",
  "upper: {{ .Values.pin | upper }}",
  'joined: {{ printf "user:%s" .Values.pin | b64enc }}',
  "hashed: {{ .Values.pin | sha256sum | quote }}",
]);

/** Checks the change from `filesWith(OLD)` to `filesWith(NEW)`, whose report must show neither in any form. */
async function rotate(filesWith) {
  const report = await createRepository(filesWith(OLD)).write(filesWith(NEW)).check();
  expect(FORMS.filter((form) => JSON.stringify(report).includes(form))).toEqual([]);
  return report;
}

describe("no report shows a value", () => {
  test("of a Secret, but it says which key changed", async () => {
    const { objects } = await rotate((pin) => ({
      ...fleet(),
      "apps/login.yaml": yaml(secret("apps/login", { pin, user: "someone" })),
    }));
    expect(changedLines(objects[0].diff)).toEqual(["-pin: <hidden>", "+pin: <hidden, changed>"]);
  });

  test("from valuesFrom, whatever the chart does to it", async () => {
    const { releases } = await rotate((pin) => ({
      ...fleet({
        release: { valuesFrom: [{ kind: "Secret", name: "login" }], values: { replicas: pin === OLD ? 2 : 3 } },
      }),
      "apps/login.yaml": yaml(secret("apps/login", { "values.yaml": `pin: ${pin}\n` })),
      "charts/web/templates/made.yaml": DERIVED,
    }));
    expect(changedLines(releases[0].diff)).toEqual(
      expect.arrayContaining(["+upper: <hidden, changed>", "+replicas: 3"]),
    );
  });

  test("from a variable, in objects and in charts", async () => {
    const { objects, releases } = await rotate((pin) => ({
      ...fleet({
        apps: { postBuild: { substituteFrom: [{ kind: "Secret", name: "variables" }] } },
        release: { values: { pin: "${PIN}" } },
      }),
      "clusters/production/variables.yaml": yaml(secret("flux-system/variables", { PIN: pin })),
      "apps/settings.yaml": yaml(
        configMap("apps/settings", { shout: "${PIN^^}", script: "echo start\nlogin ${PIN}\n" }),
      ),
      "charts/web/templates/made.yaml": DERIVED,
    }));
    expect([objects.length, releases[0].verdict]).toEqual([3, "upgrade"]);
  });

  test("from a variable that a parent hands down", async () => {
    const { objects } = await rotate((pin) => ({
      ...fleet({ apps: { postBuild: { substituteFrom: [{ kind: "Secret", name: "variables" }] } } }),
      "clusters/production/variables.yaml": yaml(secret("flux-system/variables", { PIN: pin })),
      "apps/child.yaml": yaml(kustomization("child", "./child", { postBuild: { substitute: { INNER: "${PIN}" } } })),
      "child/settings.yaml": yaml(configMap("apps/settings", { shout: "${INNER^^}" })),
    }));
    expect(objects.map(({ name }) => name)).toContain("settings");
  });

  const INTO_SECRET = {
    "charts/web/templates/made.yaml": template("Secret", "data", [
      'login: {{ printf "user:%s" .Values.pin | b64enc }}',
    ]),
  };

  test("that a chart writes into a Secret, also where it is written inline", async () => {
    const { objects } = await rotate((pin) => ({ ...fleet({ release: { values: { pin } } }), ...INTO_SECRET }));
    expect(changedLines(objects[0].diff)).toEqual(["-pin: <hidden>", "+pin: <hidden, changed>"]);
  });

  test("in the line that a finding points at", async () => {
    const { findings } = await rotate((pin) => ({
      ...fleet(),
      ...INTO_SECRET,
      "charts/web/values.yaml": `pin: ${pin}\ntag: one\n`,
    }));
    expect(findings[0].locations[0]).toMatchObject({ file: "charts/web/values.yaml", line: 1 });
    expect(findings[0].locations[0].snippet).toBeUndefined();
  });

  test("that would go into a Secret if the chart rendered", async () => {
    const guard = {
      "charts/web/templates/guard.yaml": '{{ if hasPrefix "slate" .Values.pin }}{{ fail "no" }}{{ end }}\n',
    };
    const inline = await rotate((pin) => ({ ...fleet({ release: { values: { pin } } }), ...INTO_SECRET, ...guard }));
    const inFile = await rotate((pin) => ({
      ...fleet(),
      ...INTO_SECRET,
      ...guard,
      "charts/web/values.yaml": `pin: ${pin}\ntag: one\n`,
    }));
    expect([inline.releases[0].verdict, inFile.releases[0].verdict]).toEqual(["fail", "ignored"]);
  });

  test("in a Secret that does not parse", async () => {
    const { findings } = await rotate((pin) => ({
      ...fleet(),
      "apps/login.yaml": yaml(secret("apps/login", { pin })).replace(NEW, `"${NEW}" ${NEW}`),
    }));
    expect(findings).toMatchObject([{ rule: "yaml-invalid", locations: [{ line: 7 }] }]);
  });

  test("in Helm's error", async () => {
    const { findings } = await rotate((pin) => ({
      ...fleet({ release: { valuesFrom: [{ kind: "Secret", name: "login", valuesKey: "pin", targetPath: "pin" }] } }),
      "apps/login.yaml": yaml(secret("apps/login", { pin })),
      "charts/web/templates/guard.yaml":
        '{{ if hasPrefix "slate" .Values.pin }}{{ fail (printf "bad pin %s" .Values.pin) }}{{ end }}\n',
    }));
    expect(findings[0].message).toContain("bad pin <hidden>");
  });

  test("from a secretGenerator", async () => {
    const generator =
      "resources: [namespace.yaml, web.yaml]\nsecretGenerator:\n  - { name: login, namespace: apps, envs: [login.env] }\n";
    const { objects } = await rotate((pin) => ({
      ...fleet(),
      "apps/kustomization.yaml": generator,
      "apps/login.env": `PIN=${pin}\n`,
    }));
    expect(objects.map(({ change }) => change).sort()).toEqual(["create", "delete"]);
  });

  test("that is named like a password, while the chart cannot be rendered", async () => {
    const chart = { chart: "db", version: "1.0.0", sourceRef: { kind: "HelmRepository", name: "vendor" } };
    expect(
      (await rotate((rootPassword) => fleet({ release: { chart, values: { rootPassword } } }))).objects,
    ).toHaveLength(1);
  });
});
