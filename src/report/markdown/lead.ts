// The top of the comment: what a reviewer must know even if they read nothing else.
import { unique } from "../../core/collections.js";
import { describeObject, qualifiedName } from "../../core/kube-object.js";
import { countOf, listOf } from "../../core/phrases.js";
import type { ReleaseResult, Report, Verdict } from "../../core/report.js";
import { notableObjects } from "../groups.js";
import { clip } from "../safe-text.js";
import { clusterList, countFindings } from "../wording.js";
import { alert, code, prose } from "./syntax.js";

const MOST_MESSAGES = 2;
const MOST_MESSAGE_CHARACTERS = 200;

// Rules whose consequence no verdict and no deleted object shows.
const NOT_DEPLOYING = [
  "values-edit-ignored",
  "crd-edit-ignored",
  "chart-lock-stale",
  "file-not-applied",
  "field-dropped",
];
const FAILING = [
  "yaml-invalid",
  "build-failed",
  "api-not-served",
  "schema-invalid",
  "reference-missing",
  "dependency-cycle",
  "sops-not-decrypted",
  "namespace-missing",
  "immutable-field",
];
const DESTROYING = ["objects-recreated", "data-loss"];

function named(names: readonly string[], where: readonly { cluster: string }[], report: Report): string {
  const clusters = clusterList(unique(where.map(({ cluster }) => cluster)), report);
  return `${listOf(unique(names).map(code))} (${prose(clusters)})`;
}

function releases(report: Report, phrase: string, matches: (release: ReleaseResult) => boolean): string[] {
  const found = report.releases.filter(matches);
  return found.length === 0 ? [] : [phrase.replace("%", () => named(found.map(qualifiedName), found, report))];
}

function having(verdict: Verdict): (release: ReleaseResult) => boolean {
  return (release) => release.verdict === verdict;
}

function messages(report: Report, rules: readonly string[]): string[] {
  const found = report.findings.filter(({ rule, severity }) => rules.includes(rule) && severity !== "notice");
  const shown = found.slice(0, MOST_MESSAGES).map(({ message }) => prose(clip(message, MOST_MESSAGE_CHARACTERS)));
  return found.length > shown.length
    ? [...shown, `${countOf(found.length - shown.length, "more finding")} below`]
    : shown;
}

function deletions(report: Report): string[] {
  const told = report.findings.filter(({ rule }) => DESTROYING.includes(rule)).slice(0, MOST_MESSAGES);
  const deleted = notableObjects(report).filter(
    (object) =>
      object.change === "delete" && !told.some(({ message }) => message.includes(`${describeObject(object)} `)),
  );
  return deleted.length === 0 ? [] : [`deletes ${named(deleted.map(describeObject), deleted, report)}`];
}

function isIgnored({ verdict, ignoredDiff }: ReleaseResult): boolean {
  return verdict === "ignored" || (verdict !== "held" && ignoredDiff !== null);
}

export function lead(report: Report): string {
  const consequences = {
    "Will not deploy": [
      ...releases(report, "edits to %", isIgnored),
      ...releases(report, "edits to %, which are held", having("held")),
      ...messages(report, NOT_DEPLOYING),
    ],
    "Will fail": [...releases(report, "%", having("fail")), ...messages(report, FAILING)],
    Destroys: [
      ...messages(report, DESTROYING),
      ...releases(report, "uninstalls and reinstalls %", having("reinstall")),
      ...releases(report, "uninstalls %", having("uninstall")),
      ...deletions(report),
    ],
  };
  const lines = Object.entries(consequences).flatMap(([title, parts]) =>
    parts.length === 0 ? [] : `**${title}:** ${parts.join("; ")}`,
  );
  return lines.length === 0
    ? ""
    : alert(countFindings(report, "error") > 0 ? "CAUTION" : "WARNING", lines.join("\n\n"));
}
