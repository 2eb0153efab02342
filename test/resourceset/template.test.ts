import { expect, it } from "vitest";
import { Budget, NotExpandable } from "../../src/flux/resourceset/not-expandable.js";
import { parseResourceTemplate } from "../../src/flux/resourceset/parse.js";
import { renderTemplate } from "../../src/flux/resourceset/template.js";
import { HELM, renderWithHelm } from "../values/real-helm.js";

const INPUTS = {
  name: "Web-App",
  count: 3,
  ratio: 1.5,
  digits: "42",
  off: false,
  blank: "",
  nothing: null,
  list: ["a", "b"],
  none: [],
  app: { tag: "1.10", "my-key": "v", ports: [{ name: "http", port: 80 }], note: 'say "a<b"\nnow\n' },
  odd: ["yes", "1_000", "", "a: b", "*.x", "12:30", "2024-01-02", "a #b", "it's", "<< x >>", "0o7", " a", {}, null],
};

const render = (text, inputs = INPUTS) => renderTemplate(parseResourceTemplate(text), inputs, new Budget());

const SHARED_WITH_HELM = [
  "<< inputs.name >> <<inputs.app.tag>> << (inputs.app).tag >> << inputs.count >> << inputs.ratio >> << inputs.off >>",
  '<< inputs.list >> << inputs.app.ports >> << -3 >> << 1.5 >> << `a\\b >>` >> << "a\\tb\\"" >>',
  'a \n <<- " b " ->> \n c <</* no >> end */>> d <<- /* gone */ ->> e',
  "<< inputs.name | quote >> << inputs.app.note | quote >> << quote 1 inputs.nothing true >> << squote inputs.count >>",
  "<< inputs.digits | int >> << int inputs.ratio >> << inputs.count | toString | quote >>",
  '<< inputs.blank | default "d" >> << inputs.off | default 1 >> << inputs.none | default inputs.name | lower | upper >>',
  '<< get inputs "absent" | default "d" >> << index inputs "absent" | default "d" >> << hasKey inputs.app "tag" >>',
  '<< index inputs.app "my-key" >> << (index inputs.app.ports 0).port >> << index inputs "list" 1 >>',
  "a:<< inputs.app | toYaml | nindent 2 >>\n<< toYaml inputs.odd | indent 4 >>\n<< toYaml inputs.none >> << toYaml 1 >>",
  '<< toJson inputs.app >> << dict "b" (list 1 "x") "a" inputs.off | toJson >>',
  '<< if inputs.off >>a<< else if eq inputs.name "x" "Web-App" >>b<< else >>c<< end >>',
  "<< if inputs.none >>a<< end >><< if not inputs.blank >>b<< end >><< if inputs.nothing >>c<< else >>d<< end >>",
  '<< and inputs.name inputs.count >> << or inputs.blank "z" >> << and false inputs.nothing.x >> << 1 | or 0 >>',
  '<< ne inputs.name "a" >> << lt 1 2 >> << ge (len inputs.list) 3 >> << le "a" "a" >> << gt (int inputs.count) 2 >>',
  "<< range inputs.list >>[<< . >>]<< end >><< range inputs.none >>a<< else >>empty<< end >>",
  "<< range $i, $v := inputs.list >><< $i >>=<< $v >> << end >><< range $k, $_ := inputs.app >><< $k >>,<< end >>",
  '<< range $p := inputs.app.ports >><< $p.name >>:<< .port >> << printf "%v/%v" .name .port >><< end >>',
  "<< with inputs.app >><< .tag >><< end >><< with inputs.blank >>a<< else with $n := inputs.name >><< $n >><< end >>",
  "<< $x := 1 >><< if true >><< $x = 2 >><< $x := 3 >><< $x >><< end >><< $x >>",
  '<< printf "%s-%d %q 5%%" inputs.name 7 "q" >> << join "," inputs.list >> << splitList "-" inputs.name >>',
  '<< inputs.name | replace "-" "$&" | trunc 5 >> << trunc -3 inputs.name >> << trim " a " >> << b64enc "é" >>',
  '<< trimPrefix "Web" inputs.name >> << trimSuffix "App" inputs.name >> << trimSuffix "" inputs.name >>',
  '<< contains "b-" inputs.name >> << hasPrefix "x" inputs.name >> << hasSuffix "pp" inputs.name >>',
  '<< ternary "a" "b" inputs.off >> << empty inputs.none >> << len "é" >> << len inputs.app >>',
];

it("renders what Go templates and sprig render in the real helm", async () => {
  const inHelm = (text) =>
    text.replace(
      /`[^`]*`|\/\*.*?\*\/|<<|>>|inputs/g,
      (token) => ({ "<<": "{{", ">>": "}}", inputs: "$.Values" })[token] ?? token,
    );
  const chart = { name: "app", values: {}, subcharts: [] };
  const { text, error } = await renderWithHelm(HELM, chart, SHARED_WITH_HELM.map(inHelm).join("\n=====\n"), [INPUTS]);
  expect(error).toBeUndefined();
  expect(SHARED_WITH_HELM.map((template) => render(template))).toEqual(text.split("\n=====\n"));
});

it.each([
  ['<< "Feat/New UI--2." | slugify >>', "feat-new-ui-2"],
  ['<< "true" | bool >> << inputs.off | bool >>', "true false"],
  ["<< inputs.nothing >>", "<no value>"],
  ['<< "${TAG}" | default "d" | quote >>', '"${TAG}"'],
  ['<< "12345678" | int >>', "12345678"],
])("renders %s", (template, expected) => {
  expect(render(template)).toBe(expected);
});

it.each([
  ["<< inputs.name | sha256sum >>", "the function sha256sum"],
  ["<< constructor >>", "the function constructor"],
  ['<< define "a" >><< end >>', "the define action"],
  ["<< range inputs.list >><< break >><< end >>", "the break action"],
  ["<< range 3 >><< end >>", "range over anything but"],
  ["<< .name >>", "a . outside"],
  ["<< 0x10 >>", "plain decimal"],
  ['<< printf "%05d" 1 >>', "printf format"],
  ['<< slugify "a&b" >>', "slugify"],
  ['<< eq "${ENV}" "prod" >>', "only known in the cluster"],
  ["<< 12345678.0 >>", "very large"],
  ['<< inputs.absent | default "d" >>', "has no key absent"],
  ["<< inputs.toString >>", "has no key toString"],
  ['<< eq 1 "1" >>', "different types"],
  ["<< lower >>", "wrong number of arguments"],
  ["<< inputs.name 1 >>", "no function"],
  ["<< if true >><< $x := 1 >><< end >><< $x >>", "$x is not defined"],
  ["<< if true >>", "if has no end"],
  ["<< end >>", "nothing to close"],
  ["<< (1 >>", "has no )"],
  ["<< >>", "lacks a value"],
  ["cat <<EOF\n- a\nEOF", "is not followed by an action"],
])("gives up on %j", (template, reason) => {
  expect(() => render(template)).toThrow(NotExpandable);
  expect(() => render(template)).toThrow(reason);
});

it.each([
  ["loops", `${"<< range inputs.list >>".repeat(60)}${"<< end >>".repeat(60)}`, "limit"],
  ["indents", '<< indent 99999999999 "a" >>', "limit"],
  ["replacements", `<< "aaaa" ${'| replace "a" "aaaaaaaaaaaaaaaa" '.repeat(20)}>>`, "limit"],
  ["doubling", `<< $a := 1 >>${"<< $a = list $a $a >>".repeat(60)}`, "limit"],
  ["parentheses", `<< ${"(".repeat(50_000)} >>`, "nested deeper"],
  ["blocks", "<< if 1 >>".repeat(50_000), "nested deeper"],
])("bounds %s", (_, template, reason) => {
  expect(() => render(template)).toThrow(reason);
});
