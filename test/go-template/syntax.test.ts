import { expect, it } from "vitest";
import { parseTemplate } from "../../src/lib/go-template/syntax.js";
import { TemplateSyntaxError, tokenize } from "../../src/lib/go-template/tokens.js";
import { HELM, renderWithHelm } from "../values/real-helm.js";

const parse = (text, delimiters?) => parseTemplate(tokenize(text, delimiters));
const operandsOf = (action) => parse(`{{ ${action} }}`).nodes[0].pipeline.commands[0];

const LITERALS =
  String.raw`0 -7 +7 1_000 0x1F 0X1e 0o17 017 0b101 1.5 .5 -.5 1. 25e-2 1E+2 0x1.8p1 'a' '\n' '\'' 'é' '\xe9'
  true false "}}" "a\"b\\" "\a\b\f\r\t\v" "\xc3\xa9\101" "\u00e9\U0001F600"`
    .split(/\s+/)
    .concat("`a\\n\r\n}}`");

it("reads literals as the real helm does", async () => {
  const chart = { name: "app", values: {}, subcharts: [] };
  const { text } = await renderWithHelm(HELM, chart, LITERALS.map((each) => `{{ ${each} }}`).join("|"), []);
  expect(
    operandsOf(`list ${LITERALS.join(" ")}`)
      .slice(1)
      .map(({ value }) => String(value)),
  ).toEqual(text.split("|"));
});

it("trims only the white space that Go trims, and drops comments", () => {
  expect(parse("a\u00a0 \r\n{{- /* }} */ -}}\r\n\tb {{/* c */}} d").nodes).toEqual(["a\u00a0", "b ", " d"]);
  expect(parse("a {{-3}} b").nodes).toMatchObject(["a ", { pipeline: { commands: [[{ value: -3n }]] } }, " b"]);
});

it("takes other delimiters", () => {
  expect(parse("{{ a }} [[- .b -]] ", ["[[", "]]"]).nodes).toMatchObject(["{{ a }}", { kind: "print" }]);
});

it("tells a chain of fields from separate arguments", () => {
  const fields = operandsOf("f .a.b .c $.d $x.e (g).h . .é").map((operand) => operand.fields.join("."));
  expect(fields).toEqual(["", "a.b", "c", "d", "e", "h", "", "é"]);
});

it("collects definitions, and runs a block where it stands", () => {
  const { nodes, definitions } = parse(
    '{{ define "a" }}A{{ end }}{{ define "a" }} {{ end }}{{ block "b" . }}B{{ end }}{{ template `a` }}',
  );
  expect(Object.fromEntries(definitions)).toEqual({ a: ["A"], b: ["B"] });
  expect(nodes).toMatchObject([
    { kind: "template", name: "b", pipeline: {} },
    { kind: "template", name: "a", pipeline: undefined },
  ]);
});

it("parses assignments, chained branches and jumps", () => {
  const text = "{{range $i,$v:=.a|}}{{with $v = 1}}{{break}}{{else with 2}}{{continue}}{{else}}c{{end}}{{end}}";
  const chained = { kind: "with", body: [{ kind: "continue" }], otherwise: ["c"] };
  expect(parse(text).nodes).toMatchObject([
    {
      pipeline: { variables: ["$i", "$v"], declares: true },
      body: [{ pipeline: { variables: ["$v"], declares: false }, body: [{ kind: "break" }], otherwise: [chained] }],
    },
  ]);
});

it.each(["{{ .a", "{{ 1x }}", '{{ "\\q" }}', '{{ define "a" }}', "{{ template .a }}", "{{ else }}", "{{ .a ) }}"])(
  "refuses %s",
  (text) => expect(() => parse(text)).toThrow(TemplateSyntaxError),
);
