/** What Flux will do with a HelmRelease. */
export type Verdict = "install" | "upgrade" | "reinstall" | "uninstall" | "orphan" | "ignored" | "held" | "fail" | "unknown" | "unchanged";
