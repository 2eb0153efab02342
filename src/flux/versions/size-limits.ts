import type { FluxInstall } from "./detect.js";

/** The size limit of source-controller for one kind of file. Defaults follow v1.9.1, internal/helm/helm.go. */
export interface SizeLimit {
  readonly bytes: number;
  /** The flag of source-controller that sets the limit. */
  readonly flag: string;
  /** False when Flux is not installed from Git, so that its flags cannot be read. */
  readonly isCertain: boolean;
}

export interface SizeLimits {
  readonly index: SizeLimit;
  readonly chart: SizeLimit;
}

export const DEFAULT_INDEX_BYTES = 50 * 1024 * 1024;
const DEFAULT_CHART_BYTES = 10 * 1024 * 1024;

export function sizeLimitsOf(install: FluxInstall): SizeLimits {
  const limit = (flag: string, fallback: number): SizeLimit => {
    const bytes = Number(install.flagValue("source-controller", flag) ?? fallback);
    // A value that is not a number is an unresolved variable.
    if (Number.isNaN(bytes)) return { flag, bytes: fallback, isCertain: false };
    return { flag, bytes, isCertain: install.origin !== undefined };
  };
  return {
    index: limit("--helm-index-max-size", DEFAULT_INDEX_BYTES),
    chart: limit("--helm-chart-max-size", DEFAULT_CHART_BYTES),
  };
}
