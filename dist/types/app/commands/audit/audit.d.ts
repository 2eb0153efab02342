import type { CheckOptions } from "../../../load/config/options.js";
import type { Report } from "../../../report/report.js";
/**
 * Finds the edits already in history that Flux never deployed. They are reported as releases with the verdict
 * `ignored`. With a live cluster, it also reports what is suspended, failing, stalled or behind.
 */
export declare function audit(options?: CheckOptions): Promise<Report>;
