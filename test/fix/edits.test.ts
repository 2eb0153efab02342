import { describe, expect, it } from "vitest";
import { CannotFix } from "../../src/app/fix/attempt.js";
import { encodedLike } from "../../src/app/fix/lines.js";
import { rewriteFields } from "../../src/app/fix/migration/rewrite-fields.js";
import { insertItem, removeKey, setField } from "../../src/app/fix/yaml/collections.js";
import { editDocument, setScalar } from "../../src/app/fix/yaml/scalars.js";
import { YamlSource } from "../../src/app/fix/yaml/source.js";

describe("setting a field", () => {
  it.each([
    ["a plain value", "a:   old  # why\n", ["a"], "new", "a:   new  # why\n"],
    ["single quotes", "a: 'old'\n", ["a"], "it's", "a: 'it''s'\n"],
    ["double quotes", 'a: "old"', ["a"], "new", 'a: "new"'],
    ["a text that reads as a number", "a: old\n", ["a"], "1.10", 'a: "1.10"\n'],
    ["a text that Go reads as a boolean", "a: old\n", ["a"], "on", 'a: "on"\n'],
    ["an anchored value", "a: &v old\nb: *v\n", ["a"], "new", "a: &v new\nb: *v\n"],
    ["an alias", "a: &v old\nb: *v\n", ["b"], "new", "a: &v old\nb: new\n"],
    ["a merged key", "a: &m {b: old}\nc:\n  <<: *m\n", ["c", "b"], "new", "a: &m {b: new}\nc:\n  <<: *m\n"],
    ["an empty value", "a: # why\nb: 1\n", ["a"], "new", "a: new # why\nb: 1\n"],
    ["a missing key", "a:\n    b: 1 # one\n# end\n", ["a", "c"], "x", "a:\n    b: 1 # one\n    c: x\n# end\n"],
    ["a key after a block", "a: |\n  text\n\n# end\n", ["b"], "x", "a: |\n  text\nb: x\n\n# end\n"],
    ["a block at the end of the file", "a: 1\nz: |\n  text", ["b"], "x", "a: 1\nb: x\nz: |\n  text"],
    ["a lone block at the end of the file", "a:\n  z: >\n    t", ["a", "b"], "x", "a:\n  b: x\n  z: >\n    t"],
    ["a block that keeps blank lines", "a: |+\n  text\n\n# end\n", ["b"], "x", "a: |+\n  text\n\nb: x\n# end\n"],
    ["missing maps", "a: 1", ["b", "c"], "x", "a: 1\nb:\n  c: x"],
    ["flow style", "a: {b: 1}\n", ["a", "c"], "x,y", 'a: {b: 1, c: "x,y"}\n'],
    ["JSON", '{\n  "a": 1\n}\n', ["b"], "x", '{\n  "a": 1,\n  "b": "x"\n}\n'],
    ["a list that only Go reads", "a:\n  b: [\n1,\n old]\n", ["a", "b", 1], "new", "a:\n  b: [\n1,\n new]\n"],
  ])("keeps the rest around %s", (_, before, path, value, after) => {
    expect(setField(new YamlSource(before), path, value).text).toBe(after);
  });

  it("refuses to replace a map", () => {
    expect(() => setField(new YamlSource("a: {b: 1}"), ["a"], "x")).toThrow(CannotFix);
  });
});

describe("lists and keys", () => {
  it.each([
    ["r:\n- 'a'\n# - b\n", 1, "r:\n- 'a'\n- 'x'\n# - b\n"],
    ["r: # all\n  # first\n  - a\n", 0, "r: # all\n  - x\n  # first\n  - a\n"],
    ["r: [a, b]\n", 1, "r: [a, x, b]\n"],
    ["r: [\n  a, # one\n  b # two\n]\n", 1, "r: [\n  a, # one\n  x,\n  b # two\n]\n"],
    ["r: [a, # one\n    b # two\n  ]\n", 2, "r: [a, # one\n    b, # two\n    x\n  ]\n"],
    ["r: [ # all\n  # one\n  a\n]\n", 0, "r: [ # all\n  x,\n  # one\n  a\n]\n"],
    ["r: [a,\n  b] # two\n", 2, "r: [a,\n  b, x] # two\n"],
    ["r: []\n", 0, 'r: ["x"]\n'],
    ["r:\nk: v\n", 0, "r:\n  - x\nk: v\n"],
    ["k: v\n", 0, "k: v\nr:\n  - x\n"],
  ])("adds an item to %j", (before, index, after) => {
    expect(insertItem(new YamlSource(before), ["r"], index, "x").text).toBe(after);
  });

  it.each([
    ["s:\n  a: 1\n  x:\n    - y\n  # next\n  b: 2\n", ["s", "x"], "s:\n  a: 1\n  # next\n  b: 2\n"],
    ["s:\n  x: 1 # why\n  b: 2\n", ["s", "x"], "s:\n  # why\n  b: 2\n"],
    ["s:\n  x: 1\n", ["s", "x"], "s:\n  {}\n"],
    ["- x: 1\n  b: 2\n", [0, "x"], "- b: 2\n"],
    ["a: |\n  text\nx: 1", ["x"], "a: |\n  text\n"],
    ["a: |+\n  text\nx: 1\n\nb: 2\n", ["x"], "a: |+\n  text\nb: 2\n"],
    ["{\n  b: 2, # two\n  x: 1\n}", ["x"], "{\n  b: 2 # two\n}"],
    ["{\n  x: 1,\n  # two\n  b: 2\n}", ["x"], "{\n  # two\n  b: 2\n}"],
    ["{b: 2, x: 1}", ["x"], "{b: 2}"],
    ["{x: 1, b: 2}", ["x"], "{b: 2}"],
    ['{\n  "b": 2,\n  "x": 1\n}', ["x"], '{\n  "b": 2\n}'],
  ])("removes a key from %j", (before, path, after) => {
    expect(removeKey(new YamlSource(before), path).text).toBe(after);
  });
});

describe("YAML inside a text", () => {
  it.each([
    ["p: |- # why\n    # note\n\n    v: v1beta2\n\nq: 1\n", "p: |- # why\n    # note\n\n    v: v1\n\nq: 1\n"],
    ['p: "k: \\u0041\\nv: v1beta2"\n', 'p: "k: \\u0041\\nv: v1"\n'],
    ["p: >\n  {k: a,\n  v: v1beta2}\n", "p: >\n  {k: a,\n  v: v1}\n"],
  ])("is edited in place in %j", (before, after) => {
    const address = { hosts: [{ document: 1, path: ["p"] }], document: 0 };
    const edited = editDocument(`a: 1\n---\n${before}`, address, (source) => setScalar(source, ["v"], "v1"));
    expect(edited).toBe(`a: 1\n---\n${after}`);
  });
});

describe("removed fields", () => {
  it.each([
    ["spec:\n  valuesFile: 'a' # why\n", "spec:\n  valuesFiles:\n    - 'a' # why\n"],
    ["spec:\n  valuesFiles:\n  - b\n  valuesFile: a # why\n", "spec:\n  valuesFiles:\n  - a # why\n  - b\n"],
    ["spec:\n  valuesFiles: [b]\n  valuesFile: a\n", "spec:\n  valuesFiles: [a, b]\n"],
    ["spec:\n  valuesFiles: []\n  valuesFile: a\n", "spec:\n  valuesFiles:\n    - a\n"],
    ['spec:\n  valuesFile: ""\n  chart: c\n', "spec:\n  chart: c\n"],
    ['{"spec": {"valuesFile": "a"}}', '{"spec": {"valuesFiles": ["a"]}}'],
    ["- {op: add, path: /spec, value: {valuesFile: a}}", "- {op: add, path: /spec, value: {valuesFiles: [a]}}"],
  ])("makes valuesFile the first of valuesFiles in %j", (before, after) => {
    expect(rewriteFields(new YamlSource(before), [], "HelmChart").text).toBe(after);
  });

  it("puts patches in the order in which kustomize ran them, comments and all", () => {
    const before = `spec:
  patchesJson6902:
  - target: {kind: C}
    patch: # operations
    # drop it
    - op: remove
      path: /c
  patches:
    # second
    - patch: b
  patchesStrategicMerge:
      # first
      - kind: A # the kind
# stray
        spec:
          a: 1
  prune: true
`;
    expect(rewriteFields(new YamlSource(before), [], "Kustomization").text).toBe(`spec:
  patches:
    # first
    - patch: |
        kind: A # the kind
        # stray
        spec:
          a: 1
    # second
    - patch: b
    - target: {kind: C}
      patch: | # operations
        # drop it
        - op: remove
          path: /c
  prune: true
`);
  });

  it.each([
    [
      "name: &n web\nspec:\n  patchesStrategicMerge:\n  - name: *n\n",
      "name: &n web\nspec:\n  patches:\n  - patch: |\n      name: web\n",
    ],
    ['{"spec": {"patchesStrategicMerge": [{"a": 1}]}}', '{"spec": {"patches": [{"patch": "{\\"a\\":1}"}]}}'],
    [
      "spec:\n  patchesJson6902:\n  - patch: [{op: remove, path: /a}]\n",
      `spec:\n  patches:\n  - patch: '[{"op":"remove","path":"/a"}]'\n`,
    ],
  ])("spells out a patch that cannot be quoted as written: %j", (before, after) => {
    expect(rewriteFields(new YamlSource(before), [], "Kustomization").text).toBe(after);
  });
});

describe("line ends", () => {
  it.each([
    ["\uFEFFa\r\nb\r\n", "x\nb\nc\n", "\uFEFFx\r\nb\r\nc\r\n"],
    ["a\nb\r\nc\nd\r\n", "a\nB\nC\nd\n", "a\nB\r\nC\nd\r\n"],
    ["a\r\nb", "a\nb\nc", "a\r\nb\r\nc"],
    ["a\r\nb", "a", "a"],
    ["a", "b", "b"],
  ])("follow %j", (original, text, expected) => {
    expect(encodedLike(Buffer.from(original), text).toString()).toBe(expected);
  });
});

it("the comment above a list of patches moves with its items", () => {
  const item = (name) => `    - patch: ${name}\n`;
  const before = `spec:\n  patches:\n${item("a")}  path: .\n  # why b\n  patchesJson6902:\n${item("b")}  prune: true\n`;
  expect(rewriteFields(new YamlSource(before), [], "Kustomization").text).toBe(
    `spec:\n  patches:\n${item("a")}    # why b\n${item("b")}  path: .\n  prune: true\n`,
  );
});
