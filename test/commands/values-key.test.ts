import { expect, test } from "vitest";
import { parse } from "yaml";
import { values } from "../../src/app/commands/values/values.js";
import { formatValues } from "../../src/report/terminal/values.js";
import { ENVIRONMENTS } from "../support/environments.js";
import { createRepository } from "../support/repository.js";

test("a key narrows the values, and keeps secrets hidden", async () => {
  const { root } = createRepository(ENVIRONMENTS);
  const run = (key) => values({ repo: root, offline: true, clusters: ["staging"], release: "web", key });
  const text = formatValues(await run("tag"));
  expect(parse(text)).toEqual({ tag: "three" });
  expect(text).toContain("tag: three # apps/staging/web.yaml:8 (patch)");
  expect(text).not.toContain("Layers");
  const remote = await values({ repo: root, offline: true, clusters: ["staging"], release: "db", key: "image.tag" });
  expect(formatValues(remote)).toMatch(/^# chart defaults \(not shown: .*is not in Git\)$/m);
  expect((await run("auth")).releases[0].values).toEqual({ auth: { word: "<hidden>" } });
  expect((await run("notes.example.com/team")).releases[0].key).toEqual({
    path: ["notes", "example.com/team"],
    value: "shop",
  });
  expect((await run("env[1].name")).releases[0].key.value).toBe("B");
  await expect(run("auth.wrod")).rejects.toMatchObject({ nextStep: "Did you mean auth.word?" });
  await expect(run("auth.something")).rejects.toMatchObject({ nextStep: "auth has word." });
});
