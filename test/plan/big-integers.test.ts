import { expect, test } from "vitest";
import { fleet } from "../support/fleet.js";
import { changedLines, createRepository } from "../support/repository.js";

// A JavaScript number rounds both to 1234567890123456800.
const [OLD, NEW] = ["1234567890123456789", "1234567890123456790"];

const bot = (name, channel) =>
  `apiVersion: example.com/v1\nkind: Bot\nmetadata: { name: ${name}, namespace: apps }\nspec:\n  channel: ${channel}\n`;

const files = (channel, version) => ({
  ...fleet({ apps: { postBuild: { substitute: { CHANNEL: channel } } } }),
  "apps/plain.yaml": bot("plain", channel),
  "apps/substituted.yaml": bot("substituted", "$" + "{CHANNEL}"),
  "charts/web/Chart.yaml": `apiVersion: v2\nname: web\nversion: ${version}\n`,
  "charts/web/templates/bot.yaml": bot("rendered", channel),
});

test("an edit to an integer above 2^53 is shown with its digits, in a manifest, a variable and a chart", async () => {
  const repository = createRepository(files(OLD, "1.0.0")).write(files(NEW, "1.0.1"));
  const { objects, releases } = await repository.check();
  const changes = [...objects.filter(({ kind }) => kind === "Bot"), ...releases];
  const lines = [`-channel: ${OLD}`, `+channel: ${NEW}`];
  expect(Object.fromEntries(changes.map(({ name, diff }) => [name, changedLines(diff)]))).toEqual({
    plain: lines,
    substituted: lines,
    web: lines,
  });
});

test.each([
  ["text", `channel: ${OLD}`],
  ["json", `"channel": ${OLD}`],
])("build prints the digits as %s", async (format, line) => {
  const repository = createRepository(files(OLD, "1.0.0"));
  const { stdout } = await repository.cli(["build", "--charts", "--offline", "--format", format]);
  expect(stdout.split("\n").filter((each) => each.trim() === line)).toHaveLength(3);
});
