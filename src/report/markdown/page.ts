import { unique } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import { type Diff, deployedDiffs, undeployedDiffs } from "../diffs.js";
import { type Group, hasNews } from "../groups.js";
import type { LinkTo } from "../links.js";
import type { Report } from "../report.js";
import { clip } from "../safe-text.js";
import { countsOf, coverage, emptyUpgradeSentence, findingCounts } from "../wording.js";
import { skippedItems } from "./diffs.js";
import { findingBlock, findingExcerpt, findingSection, policyWarning, splitFindings } from "./findings.js";
import { fittedDiffs } from "./fitted-diffs.js";
import { lead } from "./lead.js";
import { Room } from "./room.js";
import { blocks, code, folded, markdownDocument, prose, section } from "./syntax.js";
import { OPEN_ROWS, objectRows, objectTable, verdictRows, verdictTable } from "./tables.js";

/** GitHub's limit for a comment is this many characters, so this many bytes always fit. */
export const COMMENT_BYTES = 65_536;
// Headings, table heads and tallies, the folds around lists, and the sentence on what was cut.
const FRAME_BYTES = 2400;
const NAMES_BYTES = 400;
const BYTES_FOR_OTHER_OBJECTS = 12_000;
const OPEN_DIFFS = 8;

export interface MarkdownOptions {
  readonly maxBytes?: number;
  /** How much of `maxBytes` may go to the diffs of objects that are no workload, role or CRD. */
  readonly bytesForOthers?: number;
  readonly linkTo?: LinkTo;
  /** Distinguishes this report from others on the same page. */
  readonly label?: string;
  /** Markdown that says where to find what was cut. */
  readonly restIsIn?: string;
  /** A sentence of Markdown to go under the title. */
  readonly remark?: string;
}

export function markdownTitle(text: string, label?: string): string {
  return `### preflux${label ? ` (${code(label)})` : ""}: ${text}`;
}

function markdownNote(note: string): string {
  return `**Note:** ${prose(note)}`;
}

/** The page of `audit`, `diff` or `upgrade`, which has no size limit. */
export function markdownPage(title: string, body: readonly string[], { notes }: Report): string {
  return markdownDocument(markdownTitle(title), ...body, ...notes.map(markdownNote));
}

function diffSection(title: string, folds: readonly string[]): string {
  const list = blocks(...folds);
  return section(title, folds.length > OPEN_DIFFS ? folded(countOf(folds.length, "diff"), list) : list);
}

function footer(report: Report): string {
  const short = (commit: string): string => code(commit.replace(/^([0-9a-f]{7})[0-9a-f]{33,}$/, "$1"));
  const compared = report.base ? `${short(report.head)} against ${short(report.base)}` : short(report.head);
  return `<sub>Checked ${compared}: ${findingCounts(report)}${coverage(report, "")}.</sub>`;
}

/** `unshown` has the subjects of the diffs that are missing whole. */
function cutNotice(missing: Record<string, number>, unshown: readonly string[], restIsIn: string): string {
  const parts = countsOf(missing);
  const names = unique(unshown).map((subject) => code(clip(subject, 60)));
  const named = listOf(names, 5);
  const without = names.length > 0 && Buffer.byteLength(named) <= NAMES_BYTES ? ` No diff is shown for ${named}.` : "";
  return parts.length === 0 ? "" : `✂️ **Cut to fit:** ${listOf(parts, 5)}. The rest is in ${restIsIn}.${without}`;
}

/** The report as a pull request comment. What does not fit in `maxBytes` is cut, diffs first and findings last. */
export function formatMarkdown(report: Report, options: MarkdownOptions = {}): string {
  const { maxBytes = COMMENT_BYTES, bytesForOthers = BYTES_FOR_OTHER_OBJECTS, linkTo = () => undefined } = options;
  const { restIsIn = "the output of `preflux check` and `preflux diff`" } = options;
  const emptyUpgrade = emptyUpgradeSentence(report);
  const isQuiet = !hasNews(report) && report.scope === "change";
  const top = blocks(
    markdownTitle(findingCounts(report), options.label),
    options.remark,
    isQuiet && "This change alters nothing that Flux applies or renders.",
  );

  // Parts get room in order of importance, which differs from their order on the page.
  const room = new Room(maxBytes - FRAME_BYTES - Buffer.byteLength(top + footer(report) + restIsIn));
  const alerts = room.claimLeading([lead(report), policyWarning(report, linkTo)]);
  const allNotes = unique(report.notes).map((note) => markdownNote(clip(note, 500)));
  const notes = room.claimLeading(allNotes.slice(0, OPEN_ROWS));
  const allVerdicts = verdictRows(report);
  const verdicts = room.claimLeading(allVerdicts.slice(0, OPEN_ROWS));
  const { open, rest } = splitFindings(report);
  const allFindings = [...open, ...rest];
  const findings = room.claimLeading(allFindings.map((finding) => findingBlock(finding, report, linkTo)));
  verdicts.push(...room.claimLeading(allVerdicts.slice(verdicts.length)));
  const emptyUpgradeLine = room.claimLeading(emptyUpgrade ? [`Upgrade of ${prose(emptyUpgrade)}.`] : []);
  const allObjects = objectRows(report);
  const objects = room.claimLeading(allObjects);
  // Skipped items that the change touches are also `not-checked` findings, so diffs get room before the others.
  const allSkipped = skippedItems(report.skipped, report);
  const skipped = room.claimLeading(allSkipped.slice(0, report.scope === "all" ? undefined : OPEN_ROWS));
  const illustrated = allFindings.slice(0, findings.length).map((finding) => {
    const excerpt = findingExcerpt(finding);
    return findingBlock(finding, report, linkTo, excerpt && room.claim(excerpt) ? excerpt : "");
  });
  const [undeployed, deployed] = [undeployedDiffs(report), deployedDiffs(report)];
  const { folds, cut } = fittedDiffs([...undeployed, ...deployed], report, room, bytesForOthers);
  const foldsOf = (groups: readonly Group<Diff>[]): string[] => groups.flatMap((group) => folds.get(group) ?? []);
  const unshown = [...undeployed, ...deployed].flatMap((group) => (folds.has(group) ? [] : group.first.subject));
  notes.push(...room.claimLeading(allNotes.slice(notes.length)));
  skipped.push(...room.claimLeading(allSkipped.slice(skipped.length)));

  const missing = {
    finding: allFindings.length - findings.length,
    verdict: allVerdicts.length - verdicts.length,
    object: allObjects.length - objects.length,
    diff: cut,
    note: allNotes.length - notes.length + allSkipped.length - skipped.length,
  };
  const skippedCount = countOf(report.skipped.length, "item");
  return markdownDocument(
    top,
    ...alerts,
    verdictTable(verdicts, report),
    ...emptyUpgradeLine,
    findingSection(illustrated, open, rest),
    section("Objects that Kustomizations apply", objectTable(objects, report)),
    diffSection("What does not deploy", foldsOf(undeployed)),
    diffSection("What deploys", foldsOf(deployed)),
    cutNotice(missing, unshown, restIsIn),
    section("Not checked", skipped.length > 0 ? folded(skippedCount, skipped.join("\n")) : ""),
    ...notes,
    footer(report),
  );
}
