// How the formats word a change that alters what preflux reports.
import type { PolicyEdit, Report } from "./report.js";

export function weakeningEdits({ policyEdits }: Report): PolicyEdit[] {
  return policyEdits.filter(({ weakens }) => weakens);
}

/** Line numbers in annotations refer to the head, so a removed line is shown at the top of its file. */
export function positionAtHead(edit: PolicyEdit): Pick<PolicyEdit, "file" | "line" | "column"> {
  return edit.side === "base" ? { file: edit.file, line: 1, column: 1 } : edit;
}

export function weakeningSentence({ label }: PolicyEdit): string {
  return `this change weakens the check: it ${label}`;
}
