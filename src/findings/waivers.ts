import type { Workspace } from "../cluster/workspace.js";
import { CONFIG_FILE } from "../config/prefluxrc.js";
import { type Acceptance, parseAcceptance } from "../config/settings.js";
import type { RuleId } from "../core/rule-ids.js";
import { trailersBetween } from "../git/history.js";
import type { Tree } from "../git/tree.js";
import type { Observation } from "../plan/observation.js";
import { type Place, textOf } from "../sources/place.js";
import { editedLines, firstEdit } from "./locate.js";

const IGNORE_COMMENT = /(?:#|\/\*)\s*preflux-ignore:\s*([a-z-]+(?:\s*,\s*[a-z-]+)*)/;
const COMMENT_LINE = /^\s*(#|\{\{-? *\/\*)/;

/** Whether an ignore comment for the rule stands on the line, or in the comments directly above it. */
export function isSilencedAt({ file, line }: Place, rule: RuleId): boolean {
  const text = textOf(file);
  if (!text.includes("preflux-ignore")) return false;
  const lines = text.split("\n");
  const names = (index: number): boolean =>
    IGNORE_COMMENT.exec(lines[index] ?? "")?.[1]
      ?.split(/\s*,\s*/)
      .includes(rule) ?? false;
  let above = line - 2;
  while (COMMENT_LINE.test(lines[above] ?? "") && !names(above)) above--;
  return names(line - 1) || COMMENT_LINE.test(lines[above] ?? "");
}

/** What `--accept` and the trailers of the change's commits let through. */
export async function acceptancesIn({
  settings,
  revisions: { repository, base, head },
}: Workspace): Promise<Acceptance[]> {
  if (!repository || !base?.commit || !head.commit) return [...settings.accepted];
  const trailers = await trailersBetween(repository, base.commit, head.commit, "Preflux-Accept");
  const named = trailers.flatMap((value) => value.split(",")).map((each) => each.trim().split(/\s+/)[0] ?? "");
  return [...settings.accepted, ...named.flatMap((text) => parseAcceptance(text) ?? [])];
}

/** `web`, `apps/web` and `HelmRelease/apps/web` all name the subject `HelmRelease apps/web`. */
export function isAccepted({ rule, subject }: Observation, accepted: readonly Acceptance[]): boolean {
  return accepted.some(
    (each) =>
      each.rule === rule && (each.name === undefined || `/${subject.replace(" ", "/")}`.endsWith(`/${each.name}`)),
  );
}

/** `data-loss:shop/uploads` */
export function acceptanceFor({ rule, subject }: Observation): string {
  return `${rule}:${subject.slice(subject.indexOf(" ") + 1)}`;
}

/** Where the change itself alters what preflux reports. */
export function policyEdits(base: Tree, head: Tree, changed: readonly string[]): { place: Place; label: string }[] {
  return changed.flatMap((path) => {
    const [before, after] = [base.files.get(path), head.files.get(path)];
    const edit = path === CONFIG_FILE && firstEdit(before, after);
    if (edit) return [{ place: edit, label: `${after ? "edits" : "removes"} ${CONFIG_FILE}` }];
    if (!after || !/\.(ya?ml|tpl|lock|txt)$|\.sourceignore$/.test(path) || !textOf(after).includes("preflux-ignore"))
      return [];
    const lines = textOf(after).split("\n");
    return editedLines(before, after).flatMap((line) => {
      const rules = IGNORE_COMMENT.exec(lines[line - 1] ?? "")?.[1];
      return rules ? { place: { file: after, line, column: 1, width: 0 }, label: `silences ${rules}` } : [];
    });
  });
}
