export { audit } from "./app/commands/audit/audit.js";
export { check } from "./app/commands/check/check.js";
export type { Verdict } from "./flux/verdict.js";
export { PrefluxError } from "./lib/errors.js";
export type { CommitSummary } from "./lib/git/commit-summary.js";
export type { CheckOptions } from "./load/config/options.js";
export type { FailOn, Severity } from "./load/config/severity.js";
export * from "./report/report.js";
