// Each dialect against the real program that it imitates.
import { execa } from "execa";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseDocuments, parseYaml } from "../../src/lib/yaml/parse.js";
import { printYaml } from "../../src/lib/yaml/print.js";
import { YamlError } from "../../src/lib/yaml/text.js";
import { scratchDirectory, TestRepository } from "../support/repository.js";

const seed = Number(process.env.TEST_SEED ?? 11);
const HEAD = "apiVersion: example.com/v1\nkind: Sample\nmetadata:\n  name: sample\n";
const REFUSED = Symbol("refused");

/** What Helm makes of a values file. */
async function helmReads(text: string | Buffer) {
  const { root } = new TestRepository(scratchDirectory()).write({
    "Chart.yaml": "apiVersion: v2\nname: sample\nversion: 1.0.0\n",
    "values.yaml": text,
    "templates/values.yaml": "values: {{ toJson .Values | b64enc }}\n",
  });
  const { failed, stdout } = await execa(process.env.PREFLUX_HELM, ["template", root], { reject: false });
  return failed ? REFUSED : JSON.parse(atobUtf8(/^values: (.*)$/m.exec(stdout)[1]));
}

const atobUtf8 = (text: string) => Buffer.from(text, "base64").toString();

/** What kustomize makes of a manifest. Its output is normalised, which leaves nothing to the dialect. */
async function kustomizeReads(text: string | Buffer) {
  const { root } = new TestRepository(scratchDirectory()).write({
    "kustomization.yaml": "resources: [sample.yaml]\n",
    "sample.yaml": text,
  });
  const { failed, stdout } = await execa(process.env.PREFLUX_KUSTOMIZE, ["build", root], { reject: false });
  return failed ? REFUSED : parseYaml(`${stdout}\n`, "go");
}

const PIECES = [..."0011789-+._:eExXobaf", "00", "0x", "0o", "0b", "e3", "123", "_"];
const WORDS = "y Y n N yes Yes YES yEs no NO on On off OFF true True TRUE tRue false null Null NULL nUll ~ = inf NaN";
const TIMES = ["2024-01-02", "2024-1-2", "2024-13-45", "2023-02-29", "2024-01-02T03:04:05Z", "2024-01-02t03:04:05.50Z"];
const scalars = [
  ...WORDS.split(" "),
  ...TIMES,
  ...["2024-01-02 03:04:05", "2024-01-02T03:04:05+02:00", "2024-01-02T03:04:05+00:00", "2024-01-02T03:04:05"],
  ...[
    "1234e567",
    "9223372036854775807",
    "18446744073709551616",
    "0xFFFFFFFFFFFFFFFFF",
    "-0xFFFFFFFFFFFFFFFF",
    "-0",
    "0b-1",
    "0o+7",
  ],
  ...fc
    .sample(fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 5 }), { seed, numRuns: 3000 })
    .map((pieces) => pieces.join(""))
    .filter((text) => text !== "-" && !text.endsWith(":")),
];

const STRUCTURES = [
  "a: 1\na: 2",
  "on: 1\ny: 2\n'no': 3",
  "9000: x",
  "1.10: x",
  "true: x",
  "base: &b {a: 1, b: 2}\nm:\n  a: 3\n  <<: *b",
  "p: &p {a: 1}\nq: &q {a: 2, b: 2}\nm:\n  <<: [*p, *q]\n  b: 3",
  "a: &x 1\nb: &x 2\nc: *x",
  "a: *nowhere",
  "a:\n  b: [\n1,\n2\n]\nc: 1",
  'a:\n  b: "one\ntwo"\nc: 1',
  "a: {b: ${V}}",
  "a: {{ b }}",
  "a: .inf",
  "a: !foo 1\nb: !!str 1\nc: !!int '1'\nd: !!float 1\ne: !!binary aGk=",
  "a: !!int x",
  "a: |+\n  x\n\nb: >-\n  x\n  y\n\n  z\nc: |2\n    x\n",
  "a: b: c",
  "a:\n\tb: 1",
  "a:\t1\nb: x\t# remark",
  "a: 'x'#remark",
  'a: "\\x41\\u00e9\\e\\0\\ "',
  'a: "\\d"',
  "a: @x",
  "a: x\x01",
  "a: [1, 2,]\nb: {c: 1,}\nd: [e: 1]",
  'a: {"b":1}\nc: [http://x:80/y]',
  "a: 日本語 🎉 é\n日本: x",
  "? a\n: 1",
  "a: 1\n...\n",
  "a:\n- 1\n-\n- - 2",
];

describe.each([
  ["go", helmReads],
  ["kustomize", kustomizeReads],
] as const)("the %s dialect", (dialect, realReads) => {
  const ours = (text) => {
    try {
      // JSON has one zero.
      return JSON.parse(JSON.stringify(parseDocuments(text, dialect)[0].value));
    } catch (error) {
      if (error instanceof YamlError) return REFUSED;
      throw error;
    }
  };

  test("types plain scalars as the real program does", async () => {
    const text = `${HEAD}list:\n${scalars.map((scalar) => `  - ${scalar}\n`).join("")}`;
    const [real, own] = [(await realReads(text)).list, ours(text).list];
    const differences = scalars.flatMap((scalar, i) =>
      real[i] === own[i] ? [] : `${scalar}: ${real[i]}, not ${own[i]}`,
    );
    expect([...new Set(differences)]).toEqual([]);
  });

  test("reads back printed strings as strings", async () => {
    expect((await realReads(HEAD + printYaml({ list: scalars }))).list).toEqual(scalars);
  });

  test.each(STRUCTURES)("agrees on %j", async (structure) => {
    const text = `${HEAD}${structure}\n`;
    expect(ours(text)).toEqual(await realReads(text));
  });

  test.each([
    ["a byte-order mark and CRLF", `\uFEFF${HEAD}a: |\n  x\n  y\n`.replaceAll("\n", "\r\n")],
    ["Latin-1 in a comment", Buffer.from(`${HEAD}# caf\xe9\n`, "latin1")],
    ["Latin-1 in a value", Buffer.from(`${HEAD}a: caf\xe9 x\n`, "latin1")],
  ])("agrees on %s", async (_, text) => {
    expect(ours(text)).toEqual(await realReads(text));
  });
});
