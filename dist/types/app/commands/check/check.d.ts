import type { CheckOptions } from "../../../load/config/options.js";
import type { Report } from "../../../report/report.js";
/** Says what Flux will do with a change. Throws `PrefluxError` when it cannot do its job. */
export declare function check(options?: CheckOptions): Promise<Report>;
