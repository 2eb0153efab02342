import type { Span } from "../../lib/files/span.js";

/** `apps/web.yaml:12` */
export function lineOf(span: Span | undefined): string | null {
  if (span?.file.outsidePath !== undefined) return `fleet:${span.file.outsidePath}:${span.line}`;
  return span?.file.repoPath === undefined ? null : `${span.file.repoPath}:${span.line}`;
}
