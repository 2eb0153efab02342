import type { Finding, Report } from "../../report/report.js";

export interface Fix {
  /** What was done, or with `dryRun` would be. */
  summary: string;
  /** The rules whose findings it removes. */
  rules: string[];
  files: string[];
  /** Consequences that the user should know about, one sentence each. */
  notes: string[];
}

export interface NotFixed {
  finding: Finding;
  reason: string;
}

/** Edits that have to be merged and applied before the change. They are not made in the working tree. */
export interface FirstMerge {
  fixes: Fix[];
  /** The commit that the patch is for. */
  base: string | null;
  /** The edits, for `git apply`. */
  patch: string;
  /** Where the patch was saved; null with `dryRun`. */
  file: string | null;
  /** The fingerprints of the findings that it removes from the change. */
  findings: string[];
}

/** What `preflux fix --format json` prints. */
export interface FixResult {
  schemaVersion: 1;
  dryRun: boolean;
  fixes: Fix[];
  /** Findings that have a repair that was not applied. */
  notFixed: NotFixed[];
  /** Every file that the fixes change. */
  files: string[];
  /** The edits, for `git apply`. */
  patch: string;
  /** Files that `patch` leaves out, because their hunks would show a secret or control characters. */
  withheld: string[];
  firstMerge: FirstMerge | null;
  /** What `check` reports after the fixes. */
  remaining: Report;
}
