import type { Secrets } from "../../build/secrets/secrets.js";
import { HIDDEN, SENSITIVE_KEY } from "../../build/secrets/texts.js";
import { linesOf, type Span } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import type { Location } from "../report.js";

function snippetOf({ file, line }: Span, secrets: Secrets): string | undefined {
  const written = linesOf(file)[line - 1];
  if (written === undefined || written.includes("\0") || secrets.files.mayHoldSecret(file, line)) return undefined;
  const [, lead, key = ""] = /^([\s-]*["']?([\w.-]+)["']?: +)[^\s{$]/.exec(written) ?? [];
  return lead && SENSITIVE_KEY.test(key) ? lead + HIDDEN : secrets.hide(written);
}

export function toLocation(span: Span, label: string, { head, secrets }: { head: Tree; secrets: Secrets }): Location {
  const { file, line, width } = span;
  const path = file.repoPath ?? "";
  const written = linesOf(file)[line - 1] ?? "";
  const column = width === 0 && span.column === 1 ? Math.max(1, written.search(/\S/) + 1) : span.column;
  const snippet = snippetOf(span, secrets);
  // The underline must not reveal the length of a hidden value.
  const end = width > 0 && snippet === written ? column + width : (snippet?.trimEnd().length ?? 0) + 1;
  return {
    file: path,
    line,
    column,
    ...(end > column && { endColumn: end }),
    label,
    ...(snippet !== undefined && { snippet }),
    ...(head.files.get(path)?.id !== file.id && { side: "base" }),
  };
}
