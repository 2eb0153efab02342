import { groupBy } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import type { Finding } from "../../report/report.js";
import type { FirstMerge, Fix, FixResult } from "./result.js";

function findingLine({ severity, rule, message, locations: [first] }: Finding): string {
  return `${severity}[${rule}]: ${message}${first ? ` (${first.file}:${first.line})` : ""}`;
}

function refusalLines(reason: string, findings: readonly Finding[]): string[] {
  if (findings.length === 0) return [];
  return [`not fixed, because ${reason}`, ...findings.map((each) => `  ${findingLine(each)}`)];
}

/** A note that many fixes share is printed once, after the last fix. */
function fixLines(fixes: readonly Fix[], verb: string): string[] {
  const allNotes = fixes.flatMap(({ notes }) => notes);
  const byNote = groupBy(allNotes, (note) => note);
  const isCommon = (note: string): boolean => (byNote.get(note)?.length ?? 0) > 3;
  return [
    ...fixes.flatMap(({ summary, files, notes }) => [
      `${verb}: ${summary}`,
      `  in ${listOf(files)}`,
      ...notes.filter((note) => !isCommon(note)).map((note) => `  = ${note}`),
    ]),
    ...[...byNote]
      .filter(([note]) => isCommon(note))
      .map(([note, all]) => `note for ${all.length} of these fixes: ${note}`),
  ];
}

function firstMergeLines({ fixes, base, patch, file }: FirstMerge): string[] {
  const quoted = file && (/^[\w./-]+$/.test(file) ? file : `'${file.replaceAll("'", "'\\''")}'`);
  return [
    "This change is safe only after another merge:",
    ...fixes.map(({ summary, files }) => `  ${summary}, in ${listOf(files)}`),
    "",
    ...patch
      .trimEnd()
      .split(/\r?\n/)
      .map((line) => `  ${line}`),
    "",
    quoted
      ? `1. Commit your work. Then run: git switch -c first-merge ${base?.slice(0, 12)} && git apply ${quoted}`
      : "1. Run preflux fix without --dry-run to save this patch, and apply it on a new branch from the base.",
    "2. Commit and merge that branch, and wait until Flux has applied it.",
    "3. Rebase this change, undo the patch's edits in it, and merge it.",
  ];
}

function closingLine({ dryRun, fixes, files, remaining, firstMerge }: FixResult): string {
  const done =
    fixes.length === 0
      ? `Nothing was changed${firstMerge ? " in the working tree" : ""}.`
      : `${dryRun ? "Would make" : "Made"} ${countOf(fixes.length, "fix", "fixes")} in ${countOf(files.length, "file")}.`;
  const counts = (["error", "warning"] as const).flatMap((level) => {
    const count = remaining.findings.filter(({ severity, accepted }) => severity === level && !accepted).length;
    return count > 0 ? [countOf(count, level)] : [];
  });
  const scope = remaining.scope === "change" ? " in this change" : "";
  return counts.length > 0
    ? `${done} Remaining${scope}: ${listOf(counts)}. Run \`preflux check${scope ? "" : " --all"}\` for details.`
    : `${done} No error or warning is left${scope}.${scope && fixes.length === 0 ? " Use --all to fix the whole repository." : ""}`;
}

/** What was fixed, what was not and why, one line per item. */
export function summaryLines(result: FixResult): string[] {
  const { dryRun, fixes, notFixed, withheld, remaining, firstMerge } = result;
  const explained = new Set([...notFixed.map(({ finding }) => finding.fingerprint), ...(firstMerge?.findings ?? [])]);
  const byHand = remaining.findings.filter(
    ({ severity, accepted, fixable, fingerprint }) =>
      severity !== "notice" && !accepted && !fixable && !explained.has(fingerprint),
  );
  const sections = [
    fixLines(fixes, dryRun ? "would fix" : "fixed"),
    firstMerge ? firstMergeLines(firstMerge) : [],
    ...[...groupBy(notFixed, ({ reason }) => reason)].map(([reason, alike]) =>
      refusalLines(
        reason,
        alike.map(({ finding }) => finding),
      ),
    ),
    refusalLines("preflux has no safe automatic repair", byHand),
    dryRun && withheld.length > 0
      ? [`The patch leaves out ${withheld.join(", ")}: it would show a secret or control characters.`]
      : [],
  ];
  return [...sections.flatMap((lines) => (lines.length > 0 ? [...lines, ""] : [])), closingLine(result)];
}
