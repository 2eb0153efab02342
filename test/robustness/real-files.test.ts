// The same repository, saved by other editors.
import { expect, test } from "vitest";
import { parse, stringify } from "yaml";
import { fleet } from "../support/fleet.js";
import { bumpChart } from "../support/hooks.js";
import { changedLines, createRepository, findingsOf } from "../support/repository.js";

const FILES = ["apps/web.yaml", "charts/web/values.yaml", "charts/web/Chart.yaml", ".prefluxrc"];
const CLEAN = {
  ...fleet({ release: { values: { replicas: 3 } } }),
  ".prefluxrc": "rules:\n  chart-edit-ignored: warning\n",
};

/** Commits `files` as `save` writes them, and then edits a template without a bump. */
function checkSaved(save: (text: string) => string | Buffer, files = FILES) {
  return createRepository({ ...CLEAN, ...Object.fromEntries(files.map((name) => [name, save(CLEAN[name])])) })
    .append("charts/web/templates/deployment.yaml", "          args: [{{ .Values.tag }}-{{ .Values.replicas }}]\n")
    .check();
}

const utf16 = (text: string) => Buffer.from(`\uFEFF${text}`, "utf16le");

test.each([
  ["CRLF", (text) => text.replaceAll("\n", "\r\n")],
  ["a byte-order mark", (text) => `\uFEFF${text}`],
  ["a byte-order mark before ---", (text) => `\uFEFF---\n${text}`],
  ["no last line feed", (text) => text.trimEnd()],
  ["trailing spaces and blank lines", (text) => text.replaceAll("\n", "  \n\n")],
  ["comments in other scripts", (text) => `# 設定 настройки إعدادات 🎉\n${text}`],
  [
    "quotes and sorted keys",
    (text) => stringify(parse(text), { defaultStringType: "QUOTE_DOUBLE", sortMapEntries: true }),
  ],
  ["wide indentation", (text) => stringify(parse(text), { indent: 4 })],
  ["JSON", (text) => JSON.stringify(parse(text), null, 2)],
  ["UTF-16 for .prefluxrc", utf16, [".prefluxrc"]],
])("%s changes nothing", async (_, save, files = FILES) => {
  const { findings, releases } = await checkSaved(save, files);
  expect(findings.map(({ rule, severity }) => [rule, severity])).toEqual([["chart-edit-ignored", "warning"]]);
  expect(changedLines(releases[0].ignoredDiff).join()).toContain("one-3");
});

test.each([
  ["apps/web.yaml", "UTF-16", utf16],
  ["apps/web.yaml", "not saved as UTF-8", (text) => Buffer.from(`# café\n${text}`, "latin1")],
  ["charts/web/values.yaml", "not saved as UTF-8", (text) => Buffer.from(`# café\n${text}`, "latin1")],
  ["apps/web.yaml", "no-break space", (text) => text.replace(": ", ":\u00a0")],
  ["charts/web/values.yaml", "Markdown code fence", (text) => `\`\`\`yaml\n${text}\`\`\`\n`],
  ["charts/web/Chart.yaml", "control character U+001B", (text) => `# \x1b[0m\n${text}`],
])("%s: %s is named", async (name, cause, save) => {
  const report = await bumpChart(createRepository(CLEAN))
    .write({ [name]: save(CLEAN[name]) })
    .check({ all: true });
  const index = report.findings.findIndex(({ message }) => message.includes(cause));
  expect(findingsOf(report)[index]).toContain(`${name}:1`);
});
