import { countOf } from "../../lib/phrases.js";
import { excerptOf } from "../diffs.js";
import type { Finding, Location, Report } from "../report.js";
import { clip, safeLine } from "../safe-text.js";
import { fixOf, positionOf, withClusters } from "../wording.js";
import { type Colors, hanging, paintDiffLine } from "./parts.js";
import { snippetOf } from "./snippet.js";

const MOST_LOCATIONS = 6;
const MOST_DIFF_COLUMNS = 160;

export const SEVERITY_COLORS = { error: "red", warning: "yellow", notice: "cyan" } as const;

interface Marker {
  readonly arrow: string;
  readonly underline: string;
  readonly paint: (text: string) => string;
}

function locationLines(location: Location, marker: Marker, gutter: number, colors: Colors): string[] {
  // The runner reads `::: ` as a command named `:`, which does not exist, so the arrow is safe in a CI log.
  const position = `${" ".repeat(gutter + 1)}${colors.blue(marker.arrow)} ${safeLine(positionOf(location))}`;
  const label = safeLine(location.label);
  const margin = (number: string): string => colors.blue(`${number.padStart(gutter)} |`);
  if (!location.snippet) return label ? [position, `${margin("")} ${marker.paint(label)}`] : [position];
  const { text, offset, width } = snippetOf(location.snippet, location);
  return [
    position,
    `${margin(String(location.line))} ${text}`.trimEnd(),
    `${margin("")} ${" ".repeat(offset)}${marker.paint(`${marker.underline.repeat(width)} ${label}`.trimEnd())}`,
  ];
}

function notDeployedLines(diff: string, colors: Colors): string[] {
  const { objects, linesLeftOut } = excerptOf(diff);
  return [
    ...objects.flatMap(({ object, lines }) => [
      `${colors.bold("not deployed:")}  ${safeLine(object)}`,
      ...lines.map((line) => paintDiffLine(clip(line, MOST_DIFF_COLUMNS), colors)),
    ]),
    ...(linesLeftOut > 0 ? [colors.dim(`… and ${countOf(linesLeftOut, "more line")} (preflux diff)`)] : []),
  ];
}

/** A finding in the style of a compiler's diagnostic. */
export function findingLines(finding: Finding, report: Report, colors: Colors): string[] {
  const paint = finding.accepted ? colors.dim : colors[SEVERITY_COLORS[finding.severity]];
  const title = `${finding.accepted ? "accepted " : ""}${finding.severity}[${safeLine(finding.rule)}]`;
  const [message = "", ...details] = finding.message.trim().split("\n");
  const locations = finding.locations.slice(0, MOST_LOCATIONS);
  const moreLocations = finding.locations.length - locations.length;
  const gutter = Math.max(1, ...locations.map(({ line }) => String(line).length));
  const indent = (line: string): string => `${" ".repeat(gutter + 1)}${line}`;
  const primary: Marker = { arrow: "-->", underline: "^", paint };
  const related: Marker = { arrow: ":::", underline: "-", paint: colors.blue };
  const notDeployed = finding.ignoredDiff ? notDeployedLines(finding.ignoredDiff, colors).map(indent) : [];
  const remarks = [
    ...(moreLocations > 0 ? [`and ${countOf(moreLocations, "more location")} (--format json lists them)`] : []),
    ...finding.notes.map((note) => hanging(note, gutter + 3)),
    ...(finding.help ? [`${colors.bold("fix")}: ${hanging(fixOf(finding), gutter + 8)}`] : []),
  ];
  return [
    `${colors.bold(paint(title))}: ${colors.bold(safeLine(withClusters(message, finding.clusters, report)))}`,
    ...details.map((line) => `    ${safeLine(line)}`),
    ...locations.flatMap((location, index) => locationLines(location, index ? related : primary, gutter, colors)),
    ...(notDeployed.length > 0 ? ["", ...notDeployed, ...(remarks.length > 0 ? [""] : [])] : []),
    ...remarks.map((remark) => indent(`${colors.blue("=")} ${remark}`)),
  ];
}
