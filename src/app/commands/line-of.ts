import type { Span } from "../../lib/files/span.js";

/** `apps/web.yaml:12` */
export function lineOf(span: Span | undefined): string | null {
  return span?.file.repoPath === undefined ? null : `${span.file.repoPath}:${span.line}`;
}
