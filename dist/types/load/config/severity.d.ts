export type Severity = "error" | "warning" | "notice";
export type FailOn = "error" | "warning" | "never";
