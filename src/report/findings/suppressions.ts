import type { Workspace } from "../../build/workspace.js";
import { qualifiedName } from "../../flux/kube-object.js";
import { remember } from "../../lib/collections.js";
import { linesOf, type Span, textOf } from "../../lib/files/span.js";
import { trailersBetween } from "../../lib/git/history.js";
import type { Repository } from "../../lib/git/repository.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { parseSuppression, type Suppression } from "../../load/config/settings.js";
import type { Problem, Subject } from "../../plan/problem.js";

export const IGNORE_COMMENT = /(?:#|\/\*)\s*preflux-ignore:\s*([a-z-]+(?:\s*,\s*[a-z-]+)*)/;
/** A `---` may come between a file's opening comment and its first line. */
const COMMENT_LINE = /^\s*(#|\{\{-? *\/\*)|^--- *$/;
const BLOCK_START = /[:-] +[|>][-+\d]* *(#.*)?$/;

const hasIgnoreComment = new WeakMap<TreeFile, boolean>();

/** The index of the line that opens the block scalar around a line, if there is one. */
function blockStartAbove(lines: readonly string[], index: number): number | undefined {
  let indent = lines[index]?.search(/\S/) ?? 0;
  for (let above = index - 1; above >= 0 && indent > 0; above--) {
    const own = lines[above]?.search(/\S/) ?? -1;
    if (own < 0 || own >= indent) continue;
    if (BLOCK_START.test(lines[above] ?? "")) return above;
    indent = own;
  }
  return undefined;
}

/**
 * Whether an ignore comment for the rule is on the line, or in the comments directly above it.
 * Inside a block scalar a comment would become part of the text, so one at the block's key counts too.
 */
export function isSuppressedAt({ file, line }: Span, rule: string): boolean {
  if (!remember(hasIgnoreComment, file, () => textOf(file).includes("preflux-ignore"))) return false;
  const lines = linesOf(file);
  const namesRule = (index: number): boolean =>
    (IGNORE_COMMENT.exec(lines[index] ?? "")?.[1] ?? "").split(/\s*,\s*/).includes(rule);
  const isSuppressed = (index: number): boolean => {
    let above = index - 1;
    while (COMMENT_LINE.test(lines[above] ?? "") && !namesRule(above)) above--;
    return namesRule(index) || COMMENT_LINE.test(lines[above] ?? "");
  };
  return isSuppressed(line - 1) || isSuppressed(blockStartAbove(lines, line - 1) ?? line - 1);
}

/** Each `RULE` or `RULE:NAME` in the trailers of the commits that `head` has and `base` lacks. */
export async function acceptedBetween(repository: Repository, base: string, head: string): Promise<string[]> {
  const trailers = await trailersBetween(repository, base, head, "Preflux-Accept");
  const named = trailers.flatMap((value) => value.split(",")).map((each) => each.trim().split(/\s+/)[0] ?? "");
  return named.filter((text) => parseSuppression(text) !== undefined);
}

/** What `--accept` and the trailers of the change's commits let through. */
export async function suppressionsIn({ settings, revisions }: Workspace): Promise<Suppression[]> {
  const { repository, base, head } = revisions;
  if (!repository || !base?.commit || !head.commit) return [...settings.accepted];
  const named = await acceptedBetween(repository, base.commit, head.commit);
  return [...settings.accepted, ...named.flatMap((text) => parseSuppression(text) ?? [])];
}

/** `web`, `apps/web` and `HelmRelease/apps/web` all name the HelmRelease apps/web. */
function isNameOf(subject: Subject, name: string): boolean {
  return `/${subject.kind}/${qualifiedName(subject)}`.endsWith(`/${name}`);
}

/** A suppression may name any object that the problem points at, such as the new name of a renamed one. */
export function isAccepted({ rule, subject, takenBy, locations }: Problem, accepted: readonly Suppression[]): boolean {
  const shown = locations.flatMap((location) => ("object" in location ? location.object : []));
  const subjects = [subject, takenBy ?? subject, ...shown];
  return accepted.some(
    ({ rule: id, name }) => id === rule && (name === undefined || subjects.some((each) => isNameOf(each, name))),
  );
}

/** `data-loss:shop/uploads` */
export function suppressionFor({ rule, subject, takenBy = subject }: Problem): string {
  return `${rule}:${qualifiedName(takenBy)}`;
}
