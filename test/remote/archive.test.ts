import { readFileSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { execaSync } from "execa";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ArchiveError, unpackArchive, unpackChart } from "../../src/lib/files/archive.js";
import { LIMITS } from "../../src/lib/limits.js";
import { chartArchive, tarOf, tgzOf, writeContents } from "../support/archives.js";
import { testDirectory } from "../support/loopback.js";

test("a chart packaged by helm is unpacked from its Chart.yaml down, long and foreign names included", async () => {
  const directory = testDirectory();
  const long = `templates/${"naïve ".repeat(30)}.yaml`;
  const large = Buffer.alloc(3_000_001, "abc");
  writeContents(join(directory, "web"), {
    "Chart.yaml": "apiVersion: v2\nname: web\nversion: 1.0.0\n",
    [long]: "a: 1\n",
    empty: "",
    large,
  });
  execaSync(String(process.env.PREFLUX_HELM), ["package", "web"], { cwd: directory });
  const chart = await unpackChart(readFileSync(join(directory, "web-1.0.0.tgz")));
  expect(chart.paths).toEqual(["Chart.yaml", "empty", "large", long]);
  expect(chart.read(long)?.toString()).toBe("a: 1\n");
  expect(chart.read("large")?.equals(large)).toBe(true);
});

test("a plain tar keeps its regular files only", async () => {
  const files = await unpackArchive(
    tarOf([
      { path: "./", type: "Directory" },
      { path: "./a/b.yaml", content: "old" },
      { path: "link", type: "SymbolicLink", linkpath: "../outside" },
      { path: "hard", type: "Link", linkpath: "a/b.yaml" },
      { path: "pipe", type: "FIFO" },
      { path: "a//b.yaml", content: "new" },
      { path: "a\\c.yaml", content: "c" },
    ]),
  );
  expect(files.paths).toEqual(["a/b.yaml", "a/c.yaml"]);
  expect(files.read("a/b.yaml")?.toString()).toBe("new");
});

test.each(["../x", "a/../../x", "/x", "..\\x", "C:\\x"])("the entry %s is refused", async (path) => {
  await expect(unpackArchive(tarOf([{ path, content: "x" }]))).rejects.toThrow(/outside its root/);
});

test("a chart stays inside its own directory", async () => {
  await expect(unpackChart(chartArchive("web", "1.0.0", { "../x": "x" }))).rejects.toThrow(/outside its root/);
  await expect(unpackChart(tgzOf({ "Chart.yaml": "" }))).rejects.toThrow(/outside the chart's directory/);
  await expect(unpackChart(tgzOf({ "web/values.yaml": "" }))).rejects.toThrow(/no Chart.yaml/);
});

test.each([
  ["nothing", Buffer.alloc(0), /not a tar/],
  ["a page", Buffer.from("<html>".repeat(200)), /not a tar/],
  ["gzip twice", gzipSync(tgzOf({ a: "a" })), /not a tar/],
  ["half a tgz", tgzOf({ a: "a" }).subarray(0, 40), /damaged/],
  ["half a tar", tarOf([{ path: "a", content: "a".repeat(5000) }]).subarray(0, 2000), /damaged/],
  ["a file in a file", tgzOf({ a: "", "a/b": "" }), /both a file and a directory/],
])("%s is refused with its cause", async (_, bytes, cause) => {
  await expect(unpackArchive(bytes)).rejects.toThrow(cause);
});

test.each([
  ["unpacks to more than the limit of 200 MiB", () => Buffer.concat(Array(5000).fill(gzipSync(Buffer.alloc(2 ** 21))))],
  ["over the limit of 32 MiB", () => tarOf([{ path: "a", size: LIMITS.fileBytes + 1 }])],
  ["limit of 50000 entries", () => Buffer.concat(Array(60_000).fill(tarOf([{ path: "a" }]).subarray(0, 512)))],
])("a bomb: %s", async (cause, make) => {
  await expect(unpackArchive(make())).rejects.toThrow(cause);
});

test("damage anywhere gives files or an ArchiveError", async () => {
  const sound = tarOf([
    { path: "a/b", content: "b".repeat(600) },
    { path: "c", content: "c" },
  ]);
  const offset = fc.nat(sound.length - 1);
  const property = fc.asyncProperty(offset, fc.nat(255), offset, async (at, byte, length) => {
    const bytes = Buffer.from(sound)
      .fill(byte, at, at + 1)
      .subarray(0, length);
    const result = await unpackArchive(bytes).catch((error) => error);
    if (!(result instanceof ArchiveError)) expect(["a/b", "c"]).toEqual(expect.arrayContaining(result.paths));
  });
  await fc.assert(property, { seed: 7, numRuns: 300 });
});
