import { execaSync } from "execa";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { highestMatch, isExactVersion, parseChartVersion, satisfies, withBuildMetadata } from "../../src/lib/semver.js";
import { writeContents } from "../support/archives.js";
import { testDirectory } from "../support/loopback.js";

test("versions are read leniently", () => {
  expect(parseChartVersion("v1.02-rc.1+a.b")).toMatchObject({
    major: 1,
    minor: 2,
    patch: 0,
    prerelease: "rc.1",
    metadata: "a.b",
  });
  for (const text of ["", "latest", "1.2.3.4", "V1.2.3", "1.2.3-01", "1.2.3-", " 1.2.3", "18446744073709551616.0.0"])
    expect(parseChartVersion(text), text).toBeUndefined();
});

test("only three plain parts make an exact version", () => {
  expect(["1.2.3", "v1.2.3", "1.2.3-rc.1+b"].map(isExactVersion)).toEqual([true, true, true]);
  expect(["1.2", "1.02.3", "1.2.x", "=1.2.3", "1.2.3 - 2.0.0", ""].filter(isExactVersion)).toEqual([]);
});

test("a suffix replaces metadata and normalises the rest", () => {
  expect(withBuildMetadata("v1.2+abc", "7")).toBe("1.2.0+7");
  expect(withBuildMetadata("1.2.3-rc.1", "0123456789ab.2")).toBe("1.2.3-rc.1+0123456789ab.2");
  expect(withBuildMetadata("1.0.9007199254740993", "1")).toBe("1.0.9007199254740993+1");
  expect(withBuildMetadata("one", "1")).toBeUndefined();
  expect(withBuildMetadata("1.2.3", "a_b")).toBeUndefined();
});

test.each([
  ["", "v2.1.0"],
  ["*", "v2.1.0"],
  ["1.x", "1.10.0"],
  [">=1.0.0, <2, != 1.10.0", "1.9.0"],
  [">=2.0.0-0", "3.0.0-rc.1"],
  ["2.1.0", "v2.1.0"],
  ["4.0", "4.0"],
  [">=4", undefined],
  ["not a range", undefined],
])("the range %j picks %s", (range, expected) => {
  expect(highestMatch(["1.9.0", "1.10.0", "v2.1.0", "3.0.0-rc.1", "4.0", "latest", "1.2.0"], range)).toBe(expected);
});

test("a range built to make a pattern backtrack is refused", () => {
  expect(satisfies("1.0.0", `${"1    ".repeat(100)}!`)).toBeUndefined();
  expect(satisfies("1.0.0", "1 ".repeat(100_000))).toBeUndefined();
});

describe("against helm's semverCompare", () => {
  const seed = Number(process.env.TEST_SEED ?? 5);
  const joined = (...parts: fc.Arbitrary<string>[]) => fc.tuple(...parts).map((texts) => texts.join(""));
  const listed = (item: fc.Arbitrary<string>, maxLength: number, ...separators: string[]) =>
    fc
      .tuple(fc.array(item, { minLength: 1, maxLength }), fc.constantFrom(...separators))
      .map(([items, by]) => items.join(by));
  const rarely = (...texts: string[]) => fc.oneof({ arbitrary: fc.constant(""), weight: 2 }, fc.constantFrom(...texts));
  const numbers = ["0", "0", "0", "1", "1", "1", "2", "10", "01"];
  const versionOf = (...parts: string[]) =>
    joined(
      rarely("v"),
      fc
        .tuple(...[0, 1, 2].map(() => fc.constantFrom(...parts)), fc.constantFrom(1, 2, 3, 3, 3))
        .map((all) => all.slice(0, Number(all[3])).join(".")),
      rarely("-0", "-1", "-10", "-rc", "-rc.2", "-rc.10", "-RC", "-0a", "-a-b"),
      rarely("+b", "+01"),
    );
  const pattern = versionOf(...numbers, "x", "*", "X");
  const operator = fc.constantFrom("", "=", "!=", ">", "<", ">=", "=>", "<=", "=<", "~", "~>", "^");
  const term = fc.oneof(
    { arbitrary: joined(operator, rarely(" "), pattern), weight: 6 },
    joined(pattern, fc.constant(" - "), pattern),
  );
  const range = listed(listed(term, 2, " ", ",", ", ", " , "), 2, "||", " || ");
  const version = versionOf(...numbers);

  /** Undefined if helm refuses any of the pairs. */
  function askHelm(pairs: [string, string][]) {
    const chart = testDirectory();
    writeContents(chart, {
      "Chart.yaml": "apiVersion: v2\nname: ranges\nversion: 1.0.0\n",
      "values.yaml": JSON.stringify({ pairs }),
      "templates/answers.yaml": 'answers: "{{ range .Values.pairs }}{{ semverCompare (last .) (first .) }} {{ end }}"',
    });
    const { stdout, stderr, failed } = execaSync(String(process.env.PREFLUX_HELM), ["template", chart], {
      reject: false,
    });
    if (failed && !stderr.includes("error calling semverCompare")) throw new Error(stderr);
    return failed ? undefined : stdout.match(/\b(true|false)\b/g)?.map((word) => word === "true");
  }

  const damaged = fc
    .tuple(range, fc.nat(), fc.constantFrom(..." ,|-+.vx0=<!\t", ""), fc.nat(1))
    .map(
      ([text, at, inserted, cut]) => text.slice(0, at % text.length) + inserted + text.slice((at % text.length) + cut),
    );

  test("ranges give the same answers", () => {
    const sound = fc.sample(fc.tuple(version, range), { seed, numRuns: 10_000 });
    const odd = fc.sample(fc.tuple(version, damaged), { seed, numRuns: 5000 });
    const pairs = [...sound, ...odd].filter((pair) => satisfies(...pair) !== undefined);
    expect(pairs.length).toBeGreaterThan(10_000);
    const answers = askHelm(pairs);
    expect(answers).toHaveLength(pairs.length);
    expect(answers?.filter(Boolean).length).toBeGreaterThan(pairs.length / 10);
    expect(pairs.filter((pair, index) => satisfies(...pair) !== answers?.[index])).toEqual([]);
  });

  // One refusal ends a render, so each of these takes a process.
  test("what does not parse here does not parse there", () => {
    const refused = fc
      .sample(damaged, { seed, numRuns: 2000 })
      .filter((text) => satisfies("1.0.0", text) === undefined);
    const ranges = ["", "1,", "1 ||", "> = 1", ...refused.slice(0, Number(process.env.TEST_REFUSALS ?? 20))];
    expect(ranges.filter((text) => satisfies("1.0.0", text) !== undefined || askHelm([["1.0.0", text]]))).toEqual([]);
  });
});
