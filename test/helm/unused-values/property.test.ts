import { expect, it } from "vitest";
import { leavesOf, mapScalars, startsWithPath } from "../../../src/lib/json.js";
import { HELM, renderWithHelm } from "../../values/real-helm.js";
import { chartOf, unusedKeys } from "./small-chart.js";

const KEYS = ["a", "b", "c"];
const DEPTH = 3;

/** Writes templates that lead a map through random constructs, and print or serialize some of it. */
function templateWriter(seed) {
  let state = seed;
  const pick = (choices) => {
    state = (state * 48271) % 2147483647;
    return choices[state % choices.length];
  };
  const definitions = [];
  const define = (body) => {
    definitions.push(`{{ define "t${definitions.length}" }}${body}{{ end }}`);
    return `"t${definitions.length - 1}"`;
  };
  const same = (map) =>
    pick([
      () => map,
      () => `(deepCopy ${map})`,
      () => `(${map} | default dict)`,
      () => `(merge (dict) ${map})`,
      () => `(toJson ${map} | fromJson)`,
      () => `(include ${define("{{ toYaml . }}")} ${map} | fromYaml)`,
      () => `(tpl (toYaml ${map}) (dict) | fromYaml)`,
      () => `(last (append (list 1) ${map}))`,
      () => `(first (reverse (list 1 ${map})))`,
      () => `(get (set (dict) "k" ${map}) "k")`,
      () => `(omit ${map} "z")`,
    ])();
  const child = (map, key = pick(KEYS)) =>
    pick([
      `(${map}).${key}`,
      `(index ${map} (lower "${key.toUpperCase()}"))`,
      `(dig "${key}" 0 ${map})`,
      `(pick ${map} "${key}").${key}`,
      `(first (pluck "${key}" ${map}))`,
      `(get ${map} (substr 0 1 "${key}"))`,
    ]);
  function use(map, depth) {
    if (depth === 0) return `{{ ${map} }} `;
    const next = (inner) => use(child(same(inner)), depth - 1);
    return pick([
      () => next(map) + next(map),
      () => `{{ with ${map} }}${next(".")}{{ end }}`,
      () => `{{ range ${same(map)} }}${use(".", depth - 1)}{{ end }}`,
      () => `{{ $v := dict }}{{ if true }}{{ $v = ${map} }}{{ end }}{{ with $v }}${next(".")}{{ end }}`,
      () =>
        `{{ $m := ${map} }}{{ $v := 0 }}{{ range until 2 }}{{ with $v }}${next(".")}{{ end }}{{ $v = $m }}{{ end }}`,
      () => `{{ include ${define(next(".k"))} (dict "k" ${map}) }}`,
      () => `{{ template ${define(next("(index . 1)"))} (list 0 ${map}) }}`,
      () => `{{ toJson ${child(same(map))} }} `,
    ])();
  }
  return { use, definitions };
}

const tree = (depth) => (depth === 0 ? "old" : Object.fromEntries(KEYS.map((key) => [key, tree(depth - 1)])));

it("names no key whose value the real helm prints", async () => {
  const { use, definitions } = templateWriter(20_260_101);
  const names = Array.from({ length: 150 }, (_, index) => `case${index}`);
  const body = names.map((name) => use(`$.Values.${name}`, DEPTH)).join("\n");
  const values = Object.fromEntries(names.map((name) => [name, tree(DEPTH)]));
  const unused = unusedKeys(chartOf(definitions.join("") + body), values);
  const isUnused = (path) => unused.some((key) => startsWithPath(path, key.path));
  const marked = mapScalars(values, (value, path) => (isUnused(path) ? `unused:${path.join(".")}` : value));

  // The template becomes the body of a definition, so this ends that one before the others begin.
  const template = `{{ template "body" . }}{{ end }}${definitions.join("")}{{ define "body" }}${body}`;
  const { text, error } = await renderWithHelm(HELM, { name: "app", values: {}, subcharts: [] }, template, [marked]);
  expect(error).toBeUndefined();
  expect(text).toContain("old");
  expect(text.match(/unused:[\w.]+/g)).toBeNull();
  const leaves = [...leavesOf(values)];
  expect(leaves.filter(([path]) => isUnused(path)).length).toBeGreaterThan(leaves.length / 2);
});
