import { existsSync, realpathSync } from "node:fs";
import { isAbsolute, join, relative, sep } from "node:path";
import { PrefluxError } from "../../../lib/errors.js";
import { isWithin, resolveInside } from "../../../lib/paths.js";
import { countOf } from "../../../lib/phrases.js";
import type { Revisions } from "../../../load/revisions/revisions.js";
import type { Report } from "../../../report/report.js";

/** The path from the repository's root of one that is given from the current directory, from the root, or absolute. */
export function findFile(written: string, { root, repository, head, base }: Revisions): string | undefined {
  const exists = (path: string): boolean =>
    [head, base].some((each) => each?.tree.files.has(path) || each?.tree.isDirectory(path)) ||
    existsSync(join(root, path));
  // An editor may have opened the repository through a symlink.
  const absolute = isAbsolute(written) && (existsSync(written) ? realpathSync(written) : written);
  const path = (absolute ? relative(realpathSync(root), absolute) : written).split(sep).join("/");
  return (absolute ? [""] : [repository?.prefix ?? "", ""])
    .map((start) => resolveInside(start, path))
    .find((each) => each !== undefined && exists(each));
}

export function resolveFiles(files: readonly string[], revisions: Revisions): string[] {
  return files.map((written) => {
    const found = findFile(written, revisions);
    if (found !== undefined) return found;
    throw new PrefluxError(`${written} is not a file of this repository`, "Check its spelling, or leave it out.");
  });
}

/** Keeps the findings that point at any line in these files or directories. */
export function onlyFiles(report: Report, paths: readonly string[]): Report {
  if (paths.length === 0) return report;
  const findings = report.findings.filter(({ locations }) =>
    locations.some(({ file }) => paths.some((path) => isWithin(file, path))),
  );
  const hidden = report.findings.length - findings.length;
  const note = `${countOf(hidden, "finding")} in other files ${hidden === 1 ? "is" : "are"} not shown.`;
  return { ...report, findings, notes: hidden > 0 ? [...report.notes, note] : report.notes };
}
