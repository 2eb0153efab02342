import { expect, test } from "vitest";
import { fleet, secret, yaml } from "../support/fleet.js";
import { createRepository } from "../support/repository.js";

test("a Secret written out among a release's values is hidden", async () => {
  const values = { extraObjects: [secret("database", { url: "first-phrase" })] };
  const report = await createRepository(fleet({ release: { values } }))
    .replace("apps/web.yaml", "first", "second")
    .check();
  expect(report.objects[0].diff).toContain("url: <hidden, changed>");
  expect(JSON.stringify(report)).not.toContain("-phrase");
});

test("a password that is substituted into part of a Secret's value is hidden where it is set", async () => {
  const report = await createRepository({
    ...fleet({ apps: { postBuild: { substitute: { DB_PASSWORD: "first-phrase" } } } }),
    "apps/database.yaml": yaml(secret("apps/database", { url: `postgres://shop:\${DB_PASSWORD}@db` })),
  })
    .replace("clusters/production/apps.yaml", "first", "second")
    .check();
  expect(JSON.stringify(report)).toContain("DB_PASSWORD: <hidden, changed>");
  expect(JSON.stringify(report)).not.toContain("-phrase");
});
