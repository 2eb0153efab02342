import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execaSync } from "execa";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { sha256 } from "../../src/lib/hash.js";
import { listVersions, pickEntry } from "../../src/load/remote/chart-index.js";
import { chartArchive, writeContents } from "../support/archives.js";
import { testDirectory } from "../support/loopback.js";

const pick = (index: Buffer | string, chart: string, range: string) =>
  pickEntry(listVersions(Buffer.from(index), chart), range);

test("an index written by helm is read", () => {
  const directory = testDirectory();
  const details = 'description: "long words\\nversion: 9.9.9\\n- web:"\ndependencies: [{name: db, version: 7.0.0}]\n';
  const chart = (name: string, version: string) =>
    chartArchive(name, version, { "Chart.yaml": `apiVersion: v2\nname: ${name}\nversion: ${version}\n${details}` });
  writeContents(directory, {
    "a.tgz": chart("web", "1.0.0"),
    "b.tgz": chart("web", "1.1.0"),
    "c.tgz": chart("web-db", "2.0.0"),
  });
  execaSync(String(process.env.PREFLUX_HELM), ["repo", "index", directory]);
  const index = readFileSync(join(directory, "index.yaml"));
  expect(pick(index, "web", "*")).toMatchObject({
    version: "1.1.0",
    url: "b.tgz",
    digest: sha256(chart("web", "1.1.0")),
  });
  expect(pick(index, "web-db", "*")?.version).toBe("2.0.0");
  for (const absent of ["db", "we.", "generated", "name"]) expect(listVersions(index, absent)).toEqual([]);
});

const maintainers = [{ name: "Team", version: "8.0.0" }];
const entry = (version: string) => ({
  urls: [`${version}.tgz`],
  maintainers,
  notes: "a\n\n- b\nversion: 7.0.0\n",
  version,
});
const INDEX = {
  apiVersion: "v1",
  entries: { api: [entry("5.0.0")], web: [entry("1.0.0"), entry("1.2.0")], zed: [entry("6.0.0")], none: [] },
  generated: "now",
};

test.each([
  ["indented lists", stringify(INDEX)],
  ["level lists", stringify(INDEX, { indentSeq: false })],
  ["four spaces", stringify(INDEX, { indent: 4 })],
  ["quotes", stringify(INDEX, { defaultKeyType: "QUOTE_DOUBLE", defaultStringType: "QUOTE_DOUBLE" })],
  ["quoted values", stringify(INDEX, { defaultKeyType: "PLAIN", defaultStringType: "QUOTE_SINGLE" })],
  ["a document mark, a BOM and CRLF", `\uFEFF---\n${stringify(INDEX)}`.replaceAll("\n", "\r\n")],
  ["comments", stringify(INDEX).replace(/^( *\w+:)$/gm, "$1 # note\n# another")],
  ["flow style", stringify(INDEX, { collectionStyle: "flow" })],
  ["JSON", JSON.stringify(INDEX, null, 2)],
])("an index with %s is read", (_, index) => {
  expect(pick(index, "web", "*")).toMatchObject({ version: "1.2.0", url: "1.2.0.tgz" });
  expect(pick(index, "zed", "*")?.version).toBe("6.0.0");
  expect(pick(index, "none", "*")).toBeUndefined();
});

test("the same text wins, and else the newest of equal versions", () => {
  const web = [
    { version: "1.0.0+a", created: "2024-01-01T00:00:00Z" },
    { version: "1.0.0+b", created: "2025-01-01T00:00:00.123456789Z" },
    { version: "1.0.0+c", created: "2023-01-01T00:00:00Z" },
  ];
  const index = stringify({ apiVersion: "v1", entries: { web } });
  expect(pick(index, "web", "1.0.0+c")?.version).toBe("1.0.0+c");
  expect(pick(index, "web", "1.0.0")?.version).toBe("1.0.0+b");
});

test("a 30 MB index, far past what the YAML reader accepts, is read", () => {
  const filler = `    keywords:\n${"    - a keyword\n".repeat(60)}`;
  const items = Array.from(
    { length: 30_000 },
    (_, n) => `  - name: web\n${filler}    urls:\n    - ${n}.tgz\n    version: 1.${n}.0\n`,
  );
  const index = `apiVersion: v1\nentries:\n  web:\n${items.join("")}`;
  expect(index.length).toBeGreaterThan(30_000_000);
  expect(pick(index, "web", "<1.20000")).toMatchObject({ version: "1.19999.0", url: "19999.tgz" });
});

test.each(["", "<html>Sign in</html>", '{"errors": []}'])("%j is no index", (text) => {
  expect(() => listVersions(Buffer.from(text), "web")).toThrow();
});
