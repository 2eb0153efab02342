import fs from "node:fs";
import { Ajv } from "ajv";
import { describe, expect, test } from "vitest";
import { formatReport } from "../../src/report/formats.js";
import {
  FORMAT_OPTIONS,
  finding,
  fleetReport,
  ignoredEditReport,
  report,
  reportFilledWith,
} from "../support/sample-reports.js";

const GONE = { file: "apps/old.yaml", line: 7, column: 1, label: "removed", side: "base" } as const;

describe("the JSON schema", () => {
  const schema = JSON.parse(fs.readFileSync(new URL("../../schemas/report.schema.json", import.meta.url), "utf8"));
  const validate = new Ajv({ allowUnionTypes: true }).compile(schema);

  test("accepts reports, also with fields that it does not know", () => {
    for (const sample of [report({ base: null }), fleetReport(2), { ...reportFilledWith("x"), added: 1 }]) {
      validate(JSON.parse(formatReport(sample, "json", FORMAT_OPTIONS)));
      expect(validate.errors).toBeNull();
    }
  });

  test("refuses a wrong severity and a missing field", () => {
    expect(validate(report({ findings: [finding({ severity: "fatal" as never })] }))).toBe(false);
    expect(validate({ ...report(), skipped: undefined })).toBe(false);
  });

  test("describes every field", () => {
    const sample = reportFilledWith("x");
    const { cluster, release, object, finding, location, skipped } = schema.definitions;
    const pairs = [
      [schema, sample],
      [cluster, sample.clusters[0]],
      [release, sample.releases[0]],
      [object, sample.objects[0]],
      [finding, sample.findings[0]],
      [location, sample.findings[0].locations[1]],
      [skipped, sample.skipped[0]],
    ];
    for (const [part, value] of pairs) expect(Object.keys(part.properties).sort()).toEqual(Object.keys(value).sort());
  });
});

describe("SARIF", () => {
  const runOf = (sample) => JSON.parse(formatReport(sample, "sarif", FORMAT_OPTIONS)).runs[0];

  test("gives the rule, the places, the fix and the fingerprint", () => {
    const { tool, results } = runOf(ignoredEditReport());
    expect(tool.driver).toMatchObject({ name: "preflux", version: "1.2.3" });
    expect(tool.driver.rules[results[0].ruleIndex].id).toBe("chart-edit-ignored");
    const region = { startLine: 2, startColumn: 8, endColumn: 14 };
    expect(results[0]).toMatchObject({
      level: "error",
      message: { text: expect.stringContaining("Fix: run preflux fix, or set version to 0.1.3") },
      locations: [{ physicalLocation: { artifactLocation: { uri: "charts/web/values-prod.yaml" }, region } }],
      relatedLocations: [{ physicalLocation: { artifactLocation: { uri: "charts/web/Chart.yaml" } } }],
      partialFingerprints: { primaryLocationLineHash: "0123456789abcdef" },
    });
  });

  test("locates every result by a valid URI, and makes an accepted error a suppressed note", () => {
    const findings = [
      finding({ severity: "notice", rule: "cli-skew", locations: [] }),
      finding({ accepted: true, locations: [{ ...GONE, file: "my apps/é#1.yaml" }] }),
    ];
    const { tool, results } = runOf(report({ findings }));
    const uris = results.map((result) => result.locations[0].physicalLocation.artifactLocation.uri);
    expect(uris).toEqual(["clusters/production", "my%20apps/%C3%A9%231.yaml"]);
    expect(results.map(({ level }) => level)).toEqual(["note", "note"]);
    expect(tool.driver.rules[results[0].ruleIndex].id).toBe("cli-skew");
    expect(results.map((result) => result.suppressions.length)).toEqual([0, 1]);
  });

  test("says what was not checked", () => {
    expect(JSON.stringify(runOf(fleetReport(1)).invocations)).toContain("Not checked: HelmRelease apps/db (eu)");
  });
});

describe("annotations", () => {
  const linesOf = (findings) => formatReport(report({ findings }), "github", FORMAT_OPTIONS).trimEnd().split("\n");

  test("escape their properties and message", () => {
    const locations = [{ file: "a,b:c.yaml", line: 4, column: 5, endColumn: 9, label: "" }];
    expect(linesOf([finding({ message: "100%\nsure", locations })])[0]).toBe(
      "::error file=a%2Cb%3Ac.yaml,line=4,col=5,endColumn=9,title=preflux%3A build-failed::100%25%0Asure (production)%0AFix: add the file",
    );
  });

  test("never mark a line that only the base has", () => {
    const [gone, moved] = linesOf([
      finding({ locations: [GONE] }),
      finding({ locations: [GONE, ...finding().locations] }),
    ]);
    expect(gone).toMatch(/^::error file=apps\/old\.yaml,title=/);
    expect(moved).toMatch(/^::error file=apps\/kustomization\.yaml,line=4,/);
  });

  test("keep to ten of a severity and 2,000 characters, and say what is missing", () => {
    const many = Array.from({ length: 13 }, () => finding({ message: "x".repeat(9000) }));
    const lines = linesOf([...many, finding({ accepted: true })]);
    expect(lines.filter((line) => line.startsWith("::error"))).toHaveLength(10);
    expect(lines.filter((line) => line.startsWith("::notice"))).toHaveLength(1);
    expect(lines[0]).toHaveLength(2000);
    expect(lines.at(-2)).toMatch(/^3 more findings not annotated/);
  });
});
