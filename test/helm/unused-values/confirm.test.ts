import { expect, it } from "vitest";
import { confirmUnused, withoutKeys } from "../../../src/build/helm/unused-values/confirm.js";
import { HELM, renderWithHelm } from "../../values/real-helm.js";
import { chartOf, unusedKeys } from "./small-chart.js";

const EMPTY = { name: "app", values: {}, subcharts: [] };

async function confirm(template, values) {
  let renders = 0;
  const render = async (given) => (await renderWithHelm(HELM, EMPTY, template, [given])).text;
  const expected = await render(values);
  const confirmed = await confirmUnused(unusedKeys(chartOf(template), values), async (keys) => {
    renders++;
    return (await render(withoutKeys(values, keys))) === expected;
  });
  return { keys: confirmed.map(({ path }) => path.join(".")), renders };
}

it("confirms all keys with one more render", async () => {
  const values = { a: 1, list: [{ b: 1, c: 1 }] };
  expect(await confirm("{{ range .Values.list }}{{ .b }}{{ end }}", values)).toEqual({
    keys: ["a", "list.0.c"],
    renders: 1,
  });
});

it("drops a key that makes its map count as true, and keeps the others", async () => {
  const { keys } = await confirm("on: {{ with .Values.a }}yes {{ .b }}{{ end }}", { a: { c: 1 }, d: 1 });
  expect(keys).toEqual(["d"]);
});

it("renders nothing more without candidates", async () => {
  expect(await confirm("{{ .Values.a }}", { a: 1 })).toEqual({ keys: [], renders: 0 });
});
