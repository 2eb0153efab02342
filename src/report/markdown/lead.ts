// The top of the comment: what a reviewer must know even if they read nothing else.

import { describeObject, qualifiedName } from "../../flux/kube-object.js";
import type { Verdict } from "../../flux/verdict.js";
import { unique } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { ruleOf } from "../../rules/index.js";
import type { Rule } from "../../rules/rule.js";
import { notableObjects } from "../groups.js";
import type { Finding, ReleaseResult, Report } from "../report.js";
import { clip } from "../safe-text.js";
import { countFindings, withClusters } from "../wording.js";
import { alert, blocks, bullets, code, prose } from "./syntax.js";

const MOST_MESSAGES = 2;
const MOST_MESSAGE_CHARACTERS = 200;

function named(names: readonly string[], where: readonly { cluster: string }[], report: Report): string {
  return withClusters(listOf(unique(names).map(code)), unique(where.map(({ cluster }) => cluster)), report, prose);
}

/** `phrase`, with the releases in place of its `%`; nothing if there are none. */
function naming(phrase: string, releases: readonly ReleaseResult[], report: Report): string[] {
  return releases.length === 0 ? [] : [phrase.replace("%", () => named(releases.map(qualifiedName), releases, report))];
}

function releasesWith(verdict: Verdict, { releases }: Report): ReleaseResult[] {
  return releases.filter((release) => release.verdict === verdict);
}

function findingsOf(headline: Rule["headline"], { findings }: Report): Finding[] {
  return findings.filter(({ rule, severity }) => ruleOf(rule)?.headline === headline && severity !== "notice");
}

function isAbout({ subjects = [] }: Finding, name: string): boolean {
  return subjects.includes(name);
}

function messages(findings: readonly Finding[]): string[] {
  const shown = findings.slice(0, MOST_MESSAGES).map(({ message }) => prose(clip(message, MOST_MESSAGE_CHARACTERS)));
  const more = findings.length - shown.length;
  return more > 0 ? [...shown, `${countOf(more, "more finding")} below`] : shown;
}

function whatWillNotDeploy(report: Report): string[] {
  const findings = findingsOf("Will not deploy", report);
  // The finding names the CRDs. "Edits to" the release would say that its upgrade does not deploy.
  const lacksOnlyCrds = (release: ReleaseResult): boolean =>
    Boolean(release.ignoredObjects?.every(({ crd }) => crd)) &&
    findings.some((each) => each.rule === "crd-edit-ignored" && isAbout(each, `HelmRelease ${qualifiedName(release)}`));
  const ignored = report.releases.filter(
    (each) =>
      each.verdict === "ignored" || (each.verdict !== "held" && each.ignoredDiff !== null && !lacksOnlyCrds(each)),
  );
  const held = releasesWith("held", report);
  return [
    ...naming("edits to %", ignored, report),
    ...naming("edits to %, which are held", held, report),
    ...messages(findings.filter(({ rule }) => held.length === 0 || rule !== "suspended")),
  ];
}

/** Why a release fails is in the table just below. */
function whatWillFail(report: Report): string[] {
  const failing = releasesWith("fail", report);
  const others = findingsOf("Will fail", report).filter(
    (finding) =>
      finding.severity === "error" &&
      !failing.some((release) => isAbout(finding, `HelmRelease ${qualifiedName(release)}`)),
  );
  return [...naming("%", failing, report), ...messages(others)];
}

function whatIsDestroyed(report: Report): string[] {
  const findings = findingsOf("Destroys", report);
  const isMentioned = (name: string): boolean => findings.slice(0, MOST_MESSAGES).some((each) => isAbout(each, name));
  const deleted = notableObjects(report).filter(
    (each) => each.change === "delete" && !isMentioned(describeObject(each)),
  );
  return [
    ...messages(findings),
    ...naming("uninstalls and reinstalls %", releasesWith("reinstall", report), report),
    ...naming("uninstalls %", releasesWith("uninstall", report), report),
    ...(deleted.length > 0 ? [`deletes ${named(deleted.map(describeObject), deleted, report)}`] : []),
  ];
}

function consequence(title: string, parts: readonly string[]): string | undefined {
  return parts.length > 1 ? `**${title}:**\n${bullets(parts)}` : parts[0] && `**${title}:** ${parts[0]}`;
}

export function lead(report: Report): string {
  const body = blocks(
    consequence("Will not deploy", whatWillNotDeploy(report)),
    consequence("Will fail", whatWillFail(report)),
    consequence("Destroys", whatIsDestroyed(report)),
  );
  return body && alert(countFindings(report, "error") > 0 ? "CAUTION" : "WARNING", body);
}
