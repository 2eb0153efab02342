import fc from "fast-check";
import { expect } from "vitest";
import { coalesceValues } from "../../src/flux/values/coalesce.js";
import { composeValues } from "../../src/flux/values/compose.js";
import { mergeMaps } from "../../src/flux/values/merge.js";
import { SubchartValuesError } from "../../src/flux/values/overlay.js";
import { leavesOf, valueAt } from "../../src/lib/json.js";
import { satisfies } from "../../src/lib/semver.js";
import { valuesFromHelm, versionOf } from "./real-helm.js";

// Few names, so that the layers collide often.
const someOf = (fields) => fc.record(fields, { requiredKeys: [], noNullPrototype: true });
const mostly = (usual, rare) => fc.oneof({ weight: 30, arbitrary: usual }, rare);
const leaf = fc.oneof(fc.constant(null), fc.nat(999), fc.constantFrom("", [], [null, { a: null }]));
const node = (depth) => (depth === 0 ? leaf : fc.oneof(leaf, table(depth - 1), table(depth - 1)));
const table = (depth) => someOf({ a: node(depth), b: node(depth) });
const flag = fc.constantFrom(true, true, false, null, "false");
const NAMES = [["db", "web"], ["cache"], []];

function valuesAt(level) {
  const sections = NAMES[level].map((name) => [name, mostly(valuesAt(level + 1), leaf)]);
  const shared = { a: node(2), b: node(1), enabled: flag, tags: someOf({ x: flag, z: flag }) };
  return someOf({ ...shared, global: mostly(table(2), leaf), ...Object.fromEntries(sections) });
}

function chartAt(level, name) {
  const switches = fc.constantFrom(
    {},
    { condition: `${name}.enabled` },
    { condition: `absent,${name}.enabled,enabled`, tags: ["x"] },
    { tags: ["x", "z"] },
    // Helm takes unlisted siblings in random order, which can change their globals from run to run.
    { unlisted: name !== "web" },
  );
  const subcharts = fc.tuple(...NAMES[level].map((child) => fc.option(chartAt(level + 1, child))));
  return fc
    .tuple(valuesAt(level), subcharts, switches)
    .map(([values, children, rest]) => ({ name, values, subcharts: children.filter(Boolean), ...rest }));
}

const release = fc.record({
  chart: chartAt(0, "app"),
  valuesFile: valuesAt(0),
  valuesFrom: fc.array(valuesAt(0), { maxLength: 2 }),
  inline: valuesAt(0),
});

function expectTrueOrigins({ values, contributionsTo }, chart, user) {
  for (const [path, value] of leavesOf(values)) {
    const contributions = contributionsTo(path);
    if (typeof value === "number") expect(contributions[0]?.value).toBe(value);
    for (const contribution of contributions) {
      const owner = contribution.chart?.reduce((parent, name) => parent.subcharts.find((c) => c.name === name), chart);
      expect(valueAt(owner?.values ?? user, ...contribution.path)).toEqual(contribution.value);
    }
  }
}

/** Random charts, subcharts and layers of values give the same `.Values` here as in the real Helm. */
export async function expectAgreementWith(helm, numRuns) {
  const { major, version } = await versionOf(helm);
  // Other versions treat nulls in ways of their own, and are compared without any.
  const hasModelledNulls = satisfies(version, "3.19.0 - 3.19.4 || ~4.2.0");
  let rendered = 0;
  for (const drawn of fc.sample(release, { seed: 5, numRuns })) {
    const sample = hasModelledNulls ? drawn : JSON.parse(JSON.stringify(drawn), (_, value) => value ?? "none");
    const before = JSON.stringify(sample);
    const chart = { ...sample.chart, values: mergeMaps(sample.chart.values, sample.valuesFile) };
    const entries = sample.valuesFrom.map((values) => ({ content: JSON.stringify(values) }));
    const user = composeValues(entries, sample.inline, { targetPathSharesInlineValues: true }).values;
    const real = await valuesFromHelm(helm, chart, [...sample.valuesFrom, sample.inline]);
    if (real.error) {
      expect(real.error).toContain("type mismatch");
      expect(() => coalesceValues(chart, user, major), before).toThrow(SubchartValuesError);
      continue;
    }
    const coalesced = coalesceValues(chart, user, major);
    expect(coalesced.values, before).toEqual(real.values);
    expectTrueOrigins(coalesced, chart, user);
    expect(JSON.stringify(sample)).toBe(before);
    rendered++;
  }
  expect(rendered).toBeGreaterThan(numRuns / 2);
}
