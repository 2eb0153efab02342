import { describe, expect, it } from "vitest";
import { isValidVariableName, substitute } from "../../src/flux/substitution/envsubst.js";
import { SubstitutionError } from "../../src/flux/substitution/error.js";

const VALUES = { V: "abcabc", UP: "ABC", PATH: "/a/b.tar.gz", EMPTY: "", WIDE: "éß€", REF: "${V}", AMP: "$&" };

function run(text, values = VALUES) {
  return substitute(text, (name) => {
    if (name.startsWith("SECRET")) return { known: false };
    return Object.hasOwn(values, name) ? { known: true, value: values[name] } : undefined;
  });
}

function errorOf(text, values = VALUES) {
  try {
    return run(text, values);
  } catch (error) {
    expect(error).toBeInstanceOf(SubstitutionError);
    return error;
  }
}

describe("forms", () => {
  it.each([
    ["${V} $V $(V) $", "abcabc $V $(V) $"],
    ["${U}|${1}|${env:FOO}", "||"],
    ["${REF}", "${V}"],
    ["${U:=d} ${U:-d} ${U=d} ${U:+d} ${U:?d} ${U}", "d d d d d "],
    ["${EMPTY:=d} ${V:+d} ${U:=}", "d abcabc "],
    ["${U:=a-${V}-${U2:=b}}", "a-abcabc-b"],
    ["${U:={a}}", "{a}"],
    ["${U:=a\n  b}", "a\n  b"],
    ["${#V} ${#WIDE} ${#U}", "6 7 0"],
    ["${V^} ${V^^} ${UP,} ${UP,,} ${V^,} ${WIDE^^}", "Abcabc ABCABC aBC abc abcabc Éß€"],
    ["${V:2} ${V:1:2} ${V:9} ${V:4:9} ${WIDE:2:2}", "cabc bc  bc ß"],
    ["${V:x} ${V: -3} ${V:1:x}", "abcabc abcabc abcabc"],
    ["${V:${U:=-2}}", "bc"],
    ["${PATH#*/} ${PATH##*/} ${PATH%.*} ${PATH%%.*}", "a/b.tar.gz b.tar.gz /a/b.tar /a/b"],
    ["${V#[a-c]?} ${V#[^a]} ${V#[} ${V#\\a} ${V#*}", "cabc abcabc abcabc bcabc bcabc"],
    ["${V%[bc]} ${V%]bc[}", "abcabc abcab"],
    ["${V/b/X} ${V//b/X} ${V/#ab/X} ${V/%bc/X} ${V/#b/X}", "aXcabc aXcaXc Xcabc abcaX abcabc"],
    ["${V//b/} ${V/#a/} ${V/*/X} ${PATH//\\//-}", "acac abcabc abcabc -a-b.tar.gz"],
    ["${V/a/${AMP}} ${UP//${EMPTY}/-}", "$&bcabc -A-B-C-"],
    ["$${V} a$$b $$${V} $$$$", "${V} a$b $abcabc $$"],
    ["${U:=a$$b} \\${V}", "a$$b \\abcabc"],
  ])("%j gives %j", (text, expected) => {
    expect(run(text).text).toBe(expected);
  });

  it.each([
    ["missing closing brace", ["${V-d}", "${a.b}", "${a-b}", "${arr[@]}", "${V"]],
    ["unable to parse variable name", ["${}", "${ V }", "${{ x }}", "${!V}", "${"]],
    ["bad substitution", ["${V//a}", "${#}", "${V^^^}", "${V#a${V}}", "${V:é}", "${V:"]],
    ["unable to parse substitution within function", ["${V:=a", "${V#}", "${V:}", "${V:1:}"]],
    ["slice bounds out of range", ["${V:1:-1}"]],
  ])("fails with %j", (message, texts) => {
    expect(texts.map((text) => errorOf(text).message)).toEqual(texts.map(() => message));
  });

  it("names the offending expression alone, and briefly", () => {
    expect(errorOf("a: ${V}\nb: ${U:=${a.b} more}\n").expression).toBe("${a.b}");
    expect(errorOf("a: ${V:=one\nb: two\n").expression).toBe("${V:=one");
    expect(errorOf(`\${V ${"x".repeat(500)}`).expression).toHaveLength(60);
  });
});

describe("uses", () => {
  it.each([
    ["${V}", "set", true, "never"],
    ["${EMPTY}", "set", true, "never"],
    ["${V:=d}", "set", false, "never"],
    ["${EMPTY:=d}", "defaulted", false, "never"],
    ["${U:=d}", "defaulted", false, "never"],
    ["${U}", "blanked", true, "always"],
    ["${U^^}", "blanked", false, "from-2.9"],
    ["${U:FOO}", "blanked", false, "from-2.9"],
    ["${SECRET}", "unknown", true, "never"],
  ])("%s is %s", (expression, outcome, bare, failsWhenStrict) => {
    const name = /\w+/.exec(expression)[0];
    expect(run(`a ${expression} b`).uses).toEqual([{ name, expression, outcome, bare, failsWhenStrict }]);
  });

  it("fails strictly on a default that is not needed, without calling it blanked", () => {
    expect(run("${V:-${U}}").uses[1]).toMatchObject({ name: "U", outcome: "unused", failsWhenStrict: "always" });
    expect(run("${U:-${U2}}").uses[1]).toMatchObject({ name: "U2", outcome: "blanked" });
  });

  it.each([
    ["${SECRET:=a: b} ${#SECRET} ${SECRET//a/b}", "${SECRET} ${SECRET} ${SECRET}"],
    ["${U:=x-${SECRET^^}}", "x-${SECRET}"],
    ["${V/a/${U:=x${SECRET}}}", "${SECRET}"],
    ["${V:=${SECRET}} ${V/a/${UP:=${SECRET}}}", "abcabc ABCbcabc"],
  ])("leaves a placeholder only for what %s cannot know", (text, expected) => {
    expect(run(text).text).toBe(expected);
  });
});

describe("limits", () => {
  it.each([
    ["nesting", `${"${U:=".repeat(20_000)}${"}".repeat(20_000)}`],
    ["repetition", "${BIG}".repeat(1000)],
    ["growth", "${BIG//a/${BIG}}"],
    ["matching", `\${BIG##${"*a".repeat(1000)}}`],
  ])("bounds %s", (_, text) => {
    expect(errorOf(text, { BIG: "a".repeat(100_000) }).message).toMatch(/the limit of/);
  });

  it("takes any number of expressions in a row", () => {
    expect(run("${UP}$$".repeat(50_000)).text).toBe("ABC$".repeat(50_000));
  });
});

it("knows which variable names Flux accepts", () => {
  const names = ["a", "_A1", "1a", "a-b", "tls.crt", "é", "", "a\n"];
  expect(names.filter(isValidVariableName)).toEqual(["a", "_A1"]);
});
