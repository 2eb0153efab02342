// Finds where a change itself alters what preflux reports: in the config or a snapshot, or with a new ignore comment.

import { firstEdit, newLines } from "../../build/origins/locate.js";
import { lazy } from "../../lib/collections.js";
import { linesOf, type Span, spanInFile, startOf, textOf } from "../../lib/files/span.js";
import type { TreeFile } from "../../lib/git/tree.js";
import { isSnapshotPath } from "../../load/cluster-facts/snapshot.js";
import { configIfValid } from "../../load/config/config-source.js";
import { withInherited } from "../../load/config/inherit.js";
import type { Config } from "../../load/config/prefluxrc.js";
import type { Change } from "../../rules/rule.js";
import { IGNORE_COMMENT } from "./suppressions.js";
import { weakenings } from "./weakened-config.js";

interface Edit {
  readonly span: Span;
  readonly label: string;
  readonly weakens: boolean;
}

const MAY_HOLD_FINDINGS = /\.(ya?ml|tpl|lock|txt|env|properties|sourceignore|helmignore)$|(^|\/)Kustomization$/;

async function inConfig(
  path: string,
  before: TreeFile | undefined,
  after: TreeFile | undefined,
  inherited?: Config,
): Promise<Edit[]> {
  const [old = {}, now = {}] = await Promise.all([configIfValid(before), configIfValid(after)]);
  const weaker = weakenings(withInherited(old, inherited), withInherited(now, inherited)).flatMap(
    ({ path: field, isRemoved, label }) => {
      const file = isRemoved ? before : after;
      return file ? { span: spanInFile(file, field), label, weakens: true } : [];
    },
  );
  const span = weaker.length === 0 && firstEdit(before, after);
  return span ? [{ span, label: `${after ? "edits" : "removes"} ${path}`, weakens: false }] : weaker;
}

function newIgnoreComments(before: TreeFile | undefined, file: TreeFile): Edit[] {
  return newLines(before, file).flatMap((line) => {
    const rules = IGNORE_COMMENT.exec(linesOf(file)[line - 1] ?? "")?.[1];
    return rules ? { span: { file, line, column: 1, width: 0 }, label: `silences ${rules}`, weakens: true } : [];
  });
}

export async function policyEdits({ workspace, base, head, changedPaths }: Change): Promise<Edit[]> {
  const deleted = lazy(() => base.entries(changedPaths.filter((path) => !head.files.has(path))));
  const found = changedPaths.map((path) => {
    const [before, after] = [base.files.get(path), head.files.get(path)];
    if (path === workspace.settings.source.path) return inConfig(path, before, after, workspace.fleet?.config);
    const snapshot = isSnapshotPath(path) && (after ?? before);
    if (snapshot) {
      const label = `${!after ? "removes" : before ? "edits" : "adds"} the snapshot ${path}`;
      return [{ span: startOf(snapshot), label, weakens: !after }];
    }
    if (!after || !MAY_HOLD_FINDINGS.test(path) || !textOf(after).includes("preflux-ignore")) return [];
    // A file that only moves silences nothing new.
    return newIgnoreComments(before ?? deleted().find(([, { id }]) => id === after.id)?.[1], after);
  });
  return (await Promise.all(found)).flat();
}
