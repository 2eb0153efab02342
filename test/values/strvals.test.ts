import fc from "fast-check";
import { expect, it } from "vitest";
import { composeValues } from "../../src/flux/values/compose.js";
import { ValuesError } from "../../src/flux/values/layer.js";
import { groupBy } from "../../src/lib/collections.js";
import { HELM, valuesFromHelm, versionOf } from "./real-helm.js";

const CHART = { name: "app", values: {}, subcharts: [] };
const BENEATH = { m: { a: 1 }, l: [{ a: 1 }, [1], null, "s"], s: "s", nil: null };

const joined = (pieces, maxLength) => fc.array(fc.constantFrom(...pieces), { maxLength }).map((list) => list.join(""));
const path = joined([".m", ".l", ".l[0]", ".s", ".nil", ".a", ".a\\.b", "[0]", "[1]", "[2]", "[5]"], 3);
const content = joined([..."ab0017-+.,,={}[]\\ \né", "true", "FALSE", "Null", ",b=", "[1]", "{a,1}"], 5);

function compose(settings) {
  const beneath = Object.fromEntries(settings.map(({ root }) => [root, BENEATH]));
  const entries = settings.map(({ root, path, content, quoted }) => ({
    targetPath: root + path,
    content: quoted ? `"${content}"` : content,
  }));
  const flags = settings.map(
    ({ root, path, content, quoted }) => `--set${quoted ? "-string" : ""}=${root}${path}=${content}`,
  );
  const real = () => valuesFromHelm(HELM, CHART, [beneath], flags);
  try {
    const all = [{ content: JSON.stringify(beneath) }, ...entries];
    return { real, flags, values: composeValues(all, {}, { targetPathSharesInlineValues: true }).values };
  } catch (error) {
    if (!(error instanceof ValuesError)) throw error;
    return { real, flags, error };
  }
}

it("reads a targetPath and its content as the real helm reads --set", async () => {
  const isHelm3 = (await versionOf(HELM)).major === 3;
  const settings = fc
    .sample(fc.record({ path, content, quoted: fc.boolean() }), { seed: 3, numRuns: 3000 })
    .map((setting, index) => ({ ...setting, root: `k${index}` }))
    // Helm 3 alone fails on an index that is never closed.
    .filter(({ content }) => !(isHelm3 && /\[/.test(content.replaceAll("[1]", ""))));
  const outcomes = groupBy(settings, (setting) => compose([setting]).error?.message);

  // Sound settings share a run, each under its own root. Helm applies every --set before any --set-string.
  let waiting = outcomes.get(undefined).toSorted((a, b) => a.quoted - b.quoted);
  expect(waiting.length).toBeGreaterThan(1000);
  while (waiting.length > 0) {
    const batch = waiting.slice(0, 200);
    // The stray keys of two settings can clash.
    for (let run = compose(batch); run.error; run = compose(batch)) batch.length = run.error.entry - 1;
    const { real, values } = compose(batch);
    expect({ values }).toEqual(await real());
    waiting = waiting.slice(batch.length);
  }

  outcomes.delete(undefined);
  expect(outcomes.size).toBeGreaterThanOrEqual(5);
  for (const setting of [...outcomes.values()].flatMap((group) => group.slice(0, 4))) {
    const { real, flags } = compose([setting]);
    expect((await real()).error, flags[0]).toContain("failed parsing --set");
  }
});

it.each([
  [".a[65536]", true],
  [".a[65537]", false],
  [".a".repeat(30), true],
  [".a".repeat(31), false],
])("shares Helm's limit at %s", async (path, isAccepted) => {
  const { real, error } = compose([{ root: "k", path, content: "1" }]);
  expect([!error, !(await real()).error]).toEqual([isAccepted, isAccepted]);
});
