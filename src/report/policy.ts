// How the formats word a change that alters what preflux reports.
import type { PolicyEdit, Report } from "./report.js";

export function weakeningEdits({ policyEdits }: Report): PolicyEdit[] {
  return policyEdits.filter(({ weakens }) => weakens);
}

export function weakeningSentence({ label }: PolicyEdit): string {
  return `this change weakens the check: it ${label}`;
}
