import type { CheckOptions } from "../../config/options.js";
import type { Report } from "../../core/report.js";
/** Says what Flux will do with a change. Throws `PrefluxError` when it cannot do its job. */
export declare function check(options?: CheckOptions): Promise<Report>;
