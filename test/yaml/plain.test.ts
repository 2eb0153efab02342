import fc from "fast-check";
import { expect, test } from "vitest";
import { orYamlError, parseYaml } from "../../src/lib/yaml/parse.js";
import { readPlainYaml } from "../../src/lib/yaml/plain.js";

const DIALECTS = ["go", "kustomize", "text"] as const;
const KEYS = ["a", "b", "c", "d.e/f", "on", "010", "null", "$patch", "__proto__", "<<", '"q"', "a b", "-x"];
const SCALARS = [
  ...["x", "1.10", "0o17", "yes", "~", "2024-01-02", ".inf", "-1", "--flag", "a:b", "a: b", "a:", ":a", "?", "-", "é"],
  ...['"q"', '"a # b"', '"a\\n"', "'it''s'", "'s' # c", '"q"x', '""', "x # c", "x#c", "# c", "x  ", "{}", "[] # c"],
  ...[
    '"open',
    "'open",
    '"a\\',
    '"\\q"',
    '"a\\"b\\ "',
    "'a''",
    `[a, "b" ,'c', 010]`,
    "[a,]",
    '["a,b"]',
    "[ ]",
    "[on] # c",
  ],
  ...[
    "{ a: 1, b: [x y, 'z'] }",
    "{a: {b: http://c}}",
    "{a: 1, a: 2}",
    "{a:1}",
    "{on: no,}",
    "{a: }",
    "{a}",
    "{a: b} c",
  ],
  ...[
    "[a,",
    "[",
    "{a: 1,",
    '["a,',
    "[a",
    "[a, # c",
    "[a: b]",
    "[[a], [.inf]]",
    "[-a, --b=c, -]",
    "[a,,b]",
    '["a" b]',
    "[a]#c",
    "[a #c]",
    "[..., a ]",
    "{a: b:c}",
  ],
  ...["&n", "&n # c", "&n [a]", "&n |", "&n *n", "&n a: 1", "&m 1", "*m", "*n", "*n # c", "*n x", ">-", ">-"],
  ...["[a]", "&n x", "*n", "!!str 1", "${A}", "{{ x }}", "%x", "@x", "a, b]", "|", "|-", "|", ">", "|+", "", "", ""],
];
const key = fc.constantFrom(...KEYS.slice(0, 4), ...KEYS);
const scalar = fc.constantFrom(...SCALARS);
const content = fc.oneof(
  { weight: 6, arbitrary: fc.tuple(key, scalar).map(([name, value]) => `${name}: ${value}`) },
  { weight: 3, arbitrary: key.map((name) => `${name}:`) },
  { weight: 2, arbitrary: fc.tuple(key, scalar).map(([name, value]) => `- ${name}: ${value}`) },
  { weight: 2, arbitrary: scalar.map((value) => `- ${value}`) },
  { weight: 1, arbitrary: fc.constantFrom("", "# c", "-", "text", "...", "-   a: 1") },
  {
    weight: 2,
    arbitrary: fc.constantFrom(
      "  more",
      '  end"',
      "  end' # c",
      "  - b ",
      "  b # c",
      "  [b",
      "  {}",
      "  b]",
      "  ]",
      '  b"]',
      "  b: 2 }",
      "  # c",
      "  [a]: b",
      '  \\ b"',
    ),
  },
);
const line = fc.tuple(fc.constantFrom("", "", "", " ", "  ", "  ", "    "), content).map((parts) => parts.join(""));
const document = fc
  .tuple(fc.constantFrom("", "---\n"), fc.array(line, { minLength: 1, maxLength: 5 }), fc.constantFrom("\n", "\n", ""))
  .map(([start, lines, end]) => start + lines.join("\n") + end);

// A tab, even in a comment, sends a document to the full parser.
const fullyParsed = (text, dialect) => orYamlError(() => parseYaml(`#\t\n${text}`, dialect));

test("whatever the plain reader takes, the full parser reads the same", () => {
  expect(readPlainYaml("#\t\na: 1\n", "go")).toBeUndefined();
  let taken = 0;
  for (const text of fc.sample(document, { seed: 7, numRuns: 20_000 })) {
    for (const dialect of DIALECTS) {
      const plain = readPlainYaml(text, dialect);
      if (plain === undefined) continue;
      taken++;
      expect(JSON.stringify(plain), text).toBe(JSON.stringify(fullyParsed(text, dialect)));
    }
  }
  expect(taken).toBeGreaterThan(5_000);
});

test("it takes an ordinary kustomization file", () => {
  const text =
    "---\n# c\nresources:\n- a.yaml # c\npatches:\n  - patch: |\n      # kept\n      a: 1\n\n    target: {}\n";
  expect(readPlainYaml(text, "go")).toEqual({
    resources: ["a.yaml"],
    patches: [{ patch: "# kept\na: 1\n", target: {} }],
  });
});

test("it takes the folded descriptions of a generated CRD", () => {
  const text = `a: one\n  two\nb: 'it''s: one\n  two'\nc: "one\\n\n  \\ two"\nd: [x, "1"]\n`;
  expect(readPlainYaml(text, "go")).toEqual({ a: "one two", b: "it's: one two", c: "one\n  two", d: ["x", "1"] });
});

test("it takes flow collections, aliases and folded blocks", () => {
  const text = "a: &app { name: web, ports: [\n    80\n  ] }\nb:\n  - *app\n  - &n 1\nc: *n\nd: >-\n  one\n  two\n";
  const app = { name: "web", ports: [80] };
  expect(readPlainYaml(text, "go")).toEqual({ a: app, b: [app, 1], c: 1, d: "one two" });
});

test("it leaves aliases that multiply to the full parser, which limits them", () => {
  const levels = [..."bcdefgh"].map((name, at) => `${name}: &${name}\n${`  - *${"abcdefg"[at]}\n`.repeat(9)}`);
  expect(readPlainYaml(`a: &a x\n${levels.join("")}`, "go")).toBeUndefined();
});
