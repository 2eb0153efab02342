export { audit } from "./commands/audit.js";
export { check } from "./commands/check/check.js";
export type { CheckOptions } from "./config/options.js";
export { PrefluxError } from "./core/errors.js";
export * from "./core/report.js";
