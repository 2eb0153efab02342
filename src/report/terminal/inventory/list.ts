import { describeObject, qualifiedName } from "../../../flux/kube-object.js";
import { groupBy, unique } from "../../../lib/collections.js";
import { countOf, listOf } from "../../../lib/phrases.js";
import type { Skipped } from "../../report.js";
import { safeLine } from "../../safe-text.js";
import { withShortDigest } from "../../wording.js";
import { type Colors, paragraphs } from "../parts.js";
import { notReadLines, table } from "./table.js";

export interface ObjectName {
  kind: string;
  namespace: string | null;
  name: string;
}

export interface ChartFacts {
  /** A name in a repository, or a path in a source. */
  chart: string;
  /** Null if it is unknown, as for a range that was not resolved. */
  version: string | null;
  /** The range, tag or digest that selects the version, unless it is the version itself. */
  constraint: string | null;
  source: string | null;
}

export interface ListedRelease extends ChartFacts, Omit<ObjectName, "kind"> {
  cluster: string;
  suspended: boolean;
  appliedBy: string | null;
  /** `file:line` */
  location: string | null;
}

export interface ListedImage {
  cluster: string;
  image: string;
  /** The workload or custom resource, or the HelmRelease. */
  usedBy: ObjectName;
  /** `values` means that the chart was not rendered, so it may use other images too. */
  foundIn: "manifest" | "chart" | "values";
}

export interface ListedKustomization extends ObjectName {
  cluster: string;
  path: string | null;
  source: string | null;
  dependsOn: string[];
  suspended: boolean;
  state: "built" | "partial" | "failed" | "skipped";
  /** How many objects it applies. Null unless it was built. */
  objects: number | null;
  appliedBy: string | null;
  location: string | null;
}

export interface UnappliedObject extends ObjectName {
  file: string;
  line: number;
  reason: string;
}

interface Listing {
  schemaVersion: 1;
  clusters: string[];
  skipped: Skipped[];
}

/** What `preflux list` gives. */
export type ListReport = Listing &
  (
    | { releases: ListedRelease[] }
    | { images: ListedImage[] }
    | { kustomizations: ListedKustomization[] }
    | { unapplied: UnappliedObject[] }
  );

export function versionText({ version, constraint }: ChartFacts): string {
  return version && constraint ? `${version} (${constraint})` : (version ?? constraint ?? "unknown");
}

function releaseLines(releases: readonly ListedRelease[], colors: Colors): string[] {
  const rows = releases.map((each) => [
    each.cluster,
    `${qualifiedName(each)}${each.suspended ? " (suspended)" : ""}`,
    each.chart,
    versionText(each),
    each.location ?? "",
  ]);
  return table(["CLUSTER", "RELEASE", "CHART", "VERSION", "FILE"], rows, colors);
}

const WIDEST_IMAGE = 90;

function imageLines(images: readonly ListedImage[], colors: Colors): string[] {
  const userOf = ({ usedBy, foundIn }: ListedImage): string =>
    `${foundIn === "values" ? "values of " : ""}${describeObject(usedBy)}`;
  const rows = [...groupBy(images, ({ cluster, image }) => `${cluster} ${image}`).values()].map((group) => [
    group[0].cluster,
    withShortDigest(group[0].image),
    listOf(group.map(userOf), 2),
  ]);
  return table(["CLUSTER", "IMAGE", "USED BY"], rows, colors, WIDEST_IMAGE);
}

function kustomizationLines(owners: readonly ListedKustomization[], colors: Colors): string[] {
  const rows = owners.map((each) => [
    each.cluster,
    `${each.kind === "Kustomization" ? qualifiedName(each) : describeObject(each)}${each.suspended ? " (suspended)" : ""}`,
    each.objects === null ? each.state : `${each.objects}${each.state === "partial" ? " or more" : ""}`,
    each.path ?? "",
    each.source ?? "",
    each.dependsOn.join(", "),
  ]);
  return table(["CLUSTER", "KUSTOMIZATION", "OBJECTS", "PATH", "SOURCE", "DEPENDS ON"], rows, colors);
}

/** One paragraph for each cause, with a line for each file. */
export function unappliedParagraphs(objects: readonly UnappliedObject[], colors: Colors): string[][] {
  return [...groupBy(objects, ({ reason }) => reason)].map(([reason, group]) => [
    colors.bold(safeLine(`${reason}:`)),
    ...[...groupBy(group, ({ file }) => file)].map(([file, inFile]) =>
      safeLine(`  ${file}: ${listOf(inFile.map(describeObject))}`),
    ),
  ]);
}

function unappliedSummary(objects: readonly UnappliedObject[], clusters: readonly string[]): string {
  if (objects.length === 0) return `no unapplied manifests found for ${listOf(clusters)}`;
  const files = countOf(unique(objects.map(({ file }) => file)).length, "file");
  const releases = objects.filter(({ kind }) => kind === "HelmRelease").length;
  const among = releases > 0 ? `, among them ${countOf(releases, "HelmRelease")}` : "";
  return `not applied by ${listOf(clusters).replace(" and ", " or ")}: ${countOf(objects.length, "object")} in ${files}${among}`;
}

function partsOf(report: ListReport, colors: Colors): { body: string[][]; summary: string } {
  if ("unapplied" in report) {
    const { unapplied, clusters } = report;
    return { body: unappliedParagraphs(unapplied, colors), summary: unappliedSummary(unapplied, clusters) };
  }
  const counted = (lines: string[], count: number, noun: string): { body: string[][]; summary: string } => ({
    body: [lines],
    summary: `${countOf(count, noun)} in ${countOf(report.clusters.length, "cluster")}`,
  });
  if ("releases" in report) return counted(releaseLines(report.releases, colors), report.releases.length, "release");
  if ("images" in report)
    return counted(imageLines(report.images, colors), unique(report.images.map(({ image }) => image)).length, "image");
  const count = report.kustomizations.filter(({ kind }) => kind === "Kustomization").length;
  return counted(kustomizationLines(report.kustomizations, colors), count, "Kustomization");
}

export function formatList(report: ListReport, colors: Colors): string {
  const { body, summary } = partsOf(report, colors);
  const caveat = report.skipped.length > 0 ? "; not everything could be read" : "";
  return paragraphs([...body, notReadLines(report.skipped, colors), [safeLine(summary + caveat)]]);
}
