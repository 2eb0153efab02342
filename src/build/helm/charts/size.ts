import type { SizeLimit } from "../../../flux/versions/size-limits.js";
import { formatBytes } from "../../../lib/limits.js";
import { ChartError, ChartUnavailable } from "./chart.js";

/** Throws if source-controller would refuse a file of this size, or might. */
export function checkSize(subject: string, bytes: number, limit: SizeLimit): void {
  if (bytes <= limit.bytes) return;
  const cause = `${subject} is larger than Flux's limit of ${formatBytes(limit.bytes)}`;
  if (!limit.isCertain) throw new ChartUnavailable("not-in-git", `${cause}, unless ${limit.flag} is set outside Git`);
  throw new ChartError(cause, {
    help: `raise source-controller's ${limit.flag}, which counts bytes, to at least ${bytes}`,
    specPath: ["chart"],
  });
}
