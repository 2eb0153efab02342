import { describe, expect, it } from "vitest";
import { composeValues } from "../../src/flux/values/compose.js";
import { ValuesError } from "../../src/flux/values/layer.js";
import { mergeMaps } from "../../src/flux/values/merge.js";

const at = (targetPath, content = "T") => ({ targetPath, content });
const whole = (values) => ({ content: JSON.stringify(values) });

function compose(entries, inline = {}, targetPathSharesInlineValues = true) {
  const before = JSON.stringify(inline);
  const composed = composeValues(entries, inline, { targetPathSharesInlineValues });
  composed.assignmentsTo(Object.keys(inline).slice(0, 1));
  expect(JSON.stringify(inline)).toBe(before);
  return composed;
}

function errorOf(...entries) {
  try {
    return compose(entries);
  } catch (error) {
    expect(error).toBeInstanceOf(ValuesError);
    return error;
  }
}

describe("mergeMaps", () => {
  it("merges maps, replaces everything else and keeps nulls", () => {
    const base = { m: { a: 1, b: 1 }, l: [1, 2], n: 1, s: { a: 1 } };
    const merged = mergeMaps(base, { m: { b: 2 }, l: [3], n: null, s: "x" });
    expect(merged).toEqual({ m: { a: 1, b: 2 }, l: [3], n: null, s: "x" });
    expect(base.m.b).toBe(1);
  });

  it("takes __proto__ for just another key", () => {
    const { values } = compose([{ content: "__proto__: {a: 1}" }, at("__proto__.b"), at("constructor.c")]);
    expect(JSON.stringify(values)).toBe('{"__proto__":{"a":1,"b":"T"},"constructor":{"c":"T"}}');
    expect({}.b).toBeUndefined();
  });
});

describe("whole documents", () => {
  it("rise in list order, below the inline values", () => {
    const { values, layers } = compose([whole({ a: 1, b: 1, c: 1 }), whole({ b: 2, c: 2 })], { c: 3 });
    expect(values).toEqual({ a: 1, b: 2, c: 3 });
    expect(layers).toEqual([{ a: 1, b: 1, c: 1 }, { b: 2, c: 2 }, { c: 3 }]);
  });

  it("are read as Go reads them, up to the end of the first", () => {
    const entries = ["", "# none\n", "a: yes\nb: 0755\n---\nc: 1\n"].map((content) => ({ content }));
    expect(compose(entries).values).toEqual({ a: true, b: 493 });
  });
});

describe("targetPath", () => {
  it.each([
    ["true", true],
    ["TRUE", true],
    ["null", null],
    ["0", 0],
    ["-5", -5],
    ["007", "007"],
    ["1.5", "1.5"],
    ["a=b", "a=b"],
    ["", ""],
    ["12\n", "12\n"],
    ["true\n", "true\n"],
    ["9223372036854775808", "9223372036854775808"],
    ['"123"', "123"],
    ["'\"true'", "true"],
    ["'", ""],
    ["{a,b}", ["a", "b"]],
    ['{"a":1,"b":2}', ['"a":1', '"b":2']],
    ["a\\,b", "a,b"],
    ["a\\b", "ab"],
  ])("reads %j as %j", (content, expected) => {
    expect(compose([at("k", content)]).values).toEqual({ k: expected });
  });

  it.each(["a,b=c", '"a,b=c"'])("makes a stray key of %s", (content) => {
    expect(compose([at("m.k", content)]).values).toEqual({ m: { k: "a" }, b: "c" });
  });

  it("nests, escapes dots and pads lists", () => {
    expect(compose([at("a.b\\.c[1].d")]).values).toEqual({ a: { "b.c": [null, { d: "T" }] } });
  });

  it.each(["{a,b}", '"1"', "a\\,b=[c]\n", "true"])("keeps the literal %j", (content) => {
    expect(compose([{ ...at("k", content), literal: true }]).values).toEqual({ k: content });
  });

  const image = { tag: "I", repo: "I" };
  it.each([
    ["loses at the top level", { x: "I" }, [at("x")], { x: "I" }],
    ["wins as the only entry", { image }, [at("image.tag")], { image: { tag: "T", repo: "I" } }],
    ["wins only once in a map", { image }, [at("image.tag"), at("image.repo")], { image: { tag: "T", repo: "I" } }],
    ["loses after any targetPath", { image }, [at("z"), at("image.tag")], { image, z: "T" }],
    ["loses after a map of the same name", { image }, [whole({ image: {} }), at("image.tag")], { image }],
    ["adds a new key", { image }, [at("z"), at("image.fresh")], { image: { ...image, fresh: "T" }, z: "T" }],
    ["writes into items", { l: [{ a: 1 }, { a: 2 }] }, [at("l[0].a"), at("l[1].a")], { l: [{ a: "T" }, { a: "T" }] }],
    ["loses a new item", { l: [{ a: 1 }] }, [at("l[1].a")], { l: [{ a: 1 }] }],
    ["loses to a later document", {}, [at("a.b"), whole({ a: { b: "D" } })], { a: { b: "D" } }],
  ])("%s", (_, inline, entries, expected) => {
    expect(compose(entries, inline).values).toEqual(expected);
  });

  it("always loses to inline values before Flux 2.4", () => {
    const inline = { image, l: [{ a: 1 }] };
    expect(compose([at("image.tag"), at("l[0].b")], inline, false).values).toEqual(inline);
  });

  it("writes to one place when the inline values use a node twice", () => {
    expect(compose([at("a.tag")], { a: image, b: image }).values.b).toEqual(image);
  });

  it("leaves each layer as it is alone", () => {
    const { layers } = compose([whole({ m: { a: 1 } }), at("m.l", "{1}"), at("m.l[0]")]);
    expect(layers).toEqual([{ m: { a: 1 } }, { m: { l: [1] } }, { m: { l: ["T"] } }, {}]);
  });
});

describe("assignments", () => {
  const layersAt = (composed, ...path) => composed.assignmentsTo(path).map(({ layer }) => layer);

  it("put the winner first, then the rest from the latest", () => {
    const composed = compose([at("image.tag"), whole({ image: { tag: "D" } })], { image: { tag: "I" } });
    expect(composed.assignmentsTo(["image", "tag"])).toEqual([
      { layer: 0, pathInLayer: [], value: "T" },
      { layer: 2, pathInLayer: ["image", "tag"], value: "I" },
      { layer: 1, pathInLayer: ["image", "tag"], value: "D" },
    ]);
  });

  it("tell equal values apart", () => {
    const composed = compose([at("m.a"), at("m.b")], { m: { a: "T", b: "T" } });
    expect([layersAt(composed, "m", "a"), layersAt(composed, "m", "b")]).toEqual([
      [0, 2],
      [2, 1],
    ]);
  });

  it("leave out the nulls that pad a list, and leaves that are gone", () => {
    const composed = compose([whole({ l: ["a", null], m: { a: 1 } }), at("l[1][0]")], { m: null });
    expect([layersAt(composed, "l", 0), layersAt(composed, "l", 1, 0), layersAt(composed, "m", "a")]).toEqual([
      [0],
      [1],
      [],
    ]);
  });
});

describe("errors", () => {
  it.each([
    [{ content: "a: 1\nb: hunter2: x\n" }, 2],
    [{ content: "hunter2" }, undefined],
    [{ content: "- hunter2" }, undefined],
    [at("k", "a,hunter2"), undefined],
    [at("k", "{hunter2"), undefined],
    [at("k", "a,b[hunter2]=c"), undefined],
    [at("scalar.k", "hunter2"), undefined],
    [at("scalar[0]", "hunter2"), undefined],
  ])("name the entry of %j without quoting it", (entry, line) => {
    const error = errorOf(whole({ scalar: 1 }), entry);
    expect(error).toMatchObject({ entry: 1, line });
    expect(error.message).not.toContain("hunter2");
  });

  it("bound what indexes can allocate", () => {
    expect(errorOf(at(`a${"[65536]".repeat(100)}`)).message).toMatch(/the limit of/);
    expect(errorOf(at("k", `1,a${"[0]".repeat(100_000)}=1`)).message).toMatch(/the limit of/);
  });
});
