import fc from "fast-check";
import { marked } from "marked";
import { expect, test } from "vitest";
import { formatAuditReport } from "../../src/report/audit-formats.js";
import { formatDiffReport } from "../../src/report/diff-formats.js";
import { FORMATS, formatReport } from "../../src/report/formats.js";
import { code, prose } from "../../src/report/markdown/syntax.js";
import { terminalSafe } from "../../src/report/safe-text.js";
import { FORMAT_OPTIONS, reportFilledWith } from "../support/sample-reports.js";

const PIECES = [
  ...["\n", "\n\n", "\r", " ", "\t", "\u001b[2J", "\u009b", "\u202e", "\u2028", "\u200d", "\ud800", "\0"],
  ...[
    "::",
    ":",
    "::warning::x",
    "##[",
    "#",
    "[",
    "]",
    "##vso[",
    "%0A",
    "\\",
    "|",
    "`",
    "``",
    "```",
    "~~~",
    "(",
    ")",
    "!",
  ],
  ...[
    "<img src=x>",
    "</details>",
    "</code>",
    "<!--",
    "@someone",
    "#12",
    "GH-12",
    "https://example.com",
    "www.example.com",
  ],
  ...["[a](b)", "**", "_", "# ", "> ", "- ", "1. ", "---", "===", "&#64;someone", ":tada:", "$x$", "word", "語"],
];
const awkwardText = fc.array(fc.constantFrom(...PIECES), { minLength: 1, maxLength: 8 }).map((all) => all.join(""));
const COMMANDS = [formatReport, formatDiffReport, formatAuditReport];

function forAllText(assertion: (text: string) => void) {
  fc.assert(fc.property(awkwardText, assertion), { seed: 4, numRuns: 300, examples: PIECES.map((piece) => [piece]) });
}

test("terminalSafe shows what would act, and leaves other text alone", () => {
  expect(terminalSafe("a\u001b[31m\r\u202eb")).toBe("a\\u001b[31m\\u000d\\u202eb");
  expect(terminalSafe("ok\n \u00a0::error::x\na ##[group]")).toBe("ok\n \u00a0:\\:error::x\na ##\\[group]");
  const ordinary = "std::string\tمی‌خواهم 👩‍💻 ## [x]\n";
  expect(terminalSafe(ordinary)).toBe(ordinary);
});

test("no format lets repository text act on a terminal or a CI runner", () => {
  forAllText((text) => {
    for (const format of FORMATS) {
      for (const command of COMMANDS) {
        const output = command(reportFilledWith(text), format, FORMAT_OPTIONS);
        expect(output).not.toMatch(/(?![\n\t])[\p{Cc}\p{Cs}\u202e\u2028]|##\w*\[/u);
        const commands = output.split("\n").filter((line) => /^\s*::/.test(line) && !/^ +::: /.test(line));
        expect(commands).toHaveLength(format === "github" ? 1 : 0);
      }
    }
  });
});

test("JSON keeps its meaning", () => {
  forAllText((text) => {
    const report = reportFilledWith(text);
    expect(JSON.parse(formatReport(report, "json", FORMAT_OPTIONS))).toEqual(report);
  });
});

test("in Markdown, repository text adds no element, and nothing that GitHub would link is outside code", () => {
  const render = (command, text) => marked.parse(command(reportFilledWith(text), "markdown", FORMAT_OPTIONS)) as string;
  const withoutCode = (html) => html.replace(/<pre>.*?<\/pre>/gs, "").replace(/<code>.*?<\/code>/gs, "");
  const elements = (html) =>
    withoutCode(html)
      .match(/<\/?\w+/g)
      .filter((tag) => !/^<\/?p$/.test(tag));
  for (const command of COMMANDS) {
    const expected = elements(render(command, "plain"));
    forAllText((awkward) => {
      for (const text of [`x ${awkward}`, `${awkward} x`]) {
        const html = render(command, text);
        expect(elements(html)).toEqual(expected);
        expect(withoutCode(html)).not.toMatch(/@|&#64;|(?<!&)#\d|GH-\d|:\/\/|www\.|:tada:|\$|<!--/);
      }
    });
  }
});

test("prose stays readable", () => {
  expect(prose("fix(apps): add a probe (again)")).toBe("`fix(apps)`: add a probe (again)");
  expect(prose("Flux 2.6 won't read apps/web (see Chart.yaml), so run `preflux fix`.")).toBe(
    "Flux 2.6 won't read `apps/web` (see `Chart.yaml`), so run `preflux fix`.",
  );
  expect(marked.parseInline(code("a|`b`"))).toBe("<code>a</code>|<code>`b`</code>");
});
