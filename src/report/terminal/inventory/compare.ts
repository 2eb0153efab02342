import { imageName } from "../../../build/origins/images.js";
import { describeObject, qualifiedName } from "../../../flux/kube-object.js";
import { groupBy } from "../../../lib/collections.js";
import { type FieldPath, formatPath, type Json } from "../../../lib/json.js";
import { countOf, listOf } from "../../../lib/phrases.js";
import type { Skipped } from "../../report.js";
import { clip, safeLine } from "../../safe-text.js";
import { withShortDigest } from "../../wording.js";
import { type Colors, paragraphs } from "../parts.js";
import { type ChartFacts, type ObjectName, versionText } from "./list.js";
import { notReadLines, table } from "./table.js";

/** What the first and the second cluster have. */
export interface Sides<Value> {
  a: Value;
  b: Value;
}

/** A side that does not set the field is null. */
export interface FieldDifference extends Sides<{ value: Json; location?: string | null } | null> {
  path: FieldPath;
}

export interface LoneObject extends ObjectName {
  cluster: string;
  /** The Kustomization that applies it, or the HelmRelease whose chart renders it. */
  appliedBy: string | null;
}

/** What `preflux compare` gives. An object that both clusters have is named as in the first. */
export interface CompareReport {
  schemaVersion: 1;
  clusters: Sides<{ name: string; fluxVersion: string | null }>;
  charts: (ObjectName & Sides<ChartFacts>)[];
  images: (ObjectName & Sides<string | null>)[];
  values: (ObjectName & { fields: FieldDifference[] })[];
  objects: (ObjectName & { fields: FieldDifference[] })[];
  onlyIn: LoneObject[];
  skipped: Skipped[];
}

const ABSENT = "-";
const LONGEST_VALUE = 48;
const MOST_VALUES = 30;
const MOST_FIELDS = 8;

/** Two long texts are cut so that the place where they first differ stays in view. */
function valueCells({ a, b }: FieldDifference): string[] {
  const [first = "", second = ""] = [a, b].map((side) => (side ? JSON.stringify(side.value) : ABSENT));
  let shared = 0;
  while (shared < first.length && first[shared] === second[shared]) shared++;
  const isCut = Math.max(first.length, second.length) > LONGEST_VALUE && shared > LONGEST_VALUE / 2;
  return [first, second].map((text) => clip(isCut ? `…${text.slice(shared - 12)}` : text, LONGEST_VALUE));
}

function fieldRows(fields: readonly FieldDifference[], most: number): string[][] {
  const shown = fields.length > most + 1 ? fields.slice(0, most) : fields;
  const rest = fields.length - shown.length;
  return [
    ...shown.map((field) => [`  ${formatPath(field.path)}`, ...valueCells(field)]),
    ...(rest > 0 ? [[`  and ${rest} more, in --format json`]] : []),
  ];
}

/** Objects that differ in the same way, as by one variable, are named together above their fields. */
function objectRows(
  objects: CompareReport["objects"],
  nameOf: (object: ObjectName) => string,
  most: number,
): string[][] {
  const likeness = ({ fields }: CompareReport["objects"][number]): string =>
    JSON.stringify(fields.map(({ path, a, b }) => [path, a && [a.value], b && [b.value]]));
  return [...groupBy(objects, likeness).values()].flatMap((alike) => [
    ...alike.map((each) => [nameOf(each)]),
    ...fieldRows(alike[0].fields, most),
  ]);
}

function chartRow(release: CompareReport["charts"][number]): string[] {
  const { a, b } = release;
  const cell = (side: ChartFacts): string =>
    `${a.chart === b.chart ? "" : `${side.chart} `}${versionText(side)}${a.source === b.source ? "" : ` from ${side.source}`}`;
  return [qualifiedName(release), cell(a), cell(b)];
}

function imageRow({ a, b }: Sides<string | null>): string[] {
  const name = imageName(a ?? b ?? "");
  const isSameName = !a || !b || imageName(b) === name;
  const cell = (image: string | null): string => {
    if (image === null) return ABSENT;
    const short = withShortDigest(image);
    return isSameName ? short.slice(name.length).replace(/^:/, "") || "no tag" : short;
  };
  return [`  ${isSameName ? name : name.slice(name.lastIndexOf("/") + 1)}`, cell(a), cell(b)];
}

function loneLines(cluster: string, all: readonly LoneObject[], colors: Colors): string[] {
  const own = all.filter((each) => each.cluster === cluster);
  const rows = [...groupBy(own, ({ appliedBy }) => appliedBy)].flatMap(([appliedBy, group]) => [
    [appliedBy ? `from ${appliedBy}` : "from the cluster's directory"],
    ...[...groupBy(group, ({ kind }) => kind)].map(([kind, objects]) => [
      `  ${kind} ${listOf(objects.map(qualifiedName), kind === "HelmRelease" ? Infinity : 4)}`,
    ]),
  ]);
  return table([`ONLY IN ${cluster}`], rows, colors);
}

function summaryOf({ clusters: { a, b }, charts, images, values, objects, onlyIn, skipped }: CompareReport): string {
  const counts: [number, string, string?][] = [
    [Number(a.fluxVersion !== b.fluxVersion), "Flux version"],
    [charts.length, "chart"],
    [images.length, "image"],
    [values.flatMap(({ fields }) => fields).length, "value"],
    [objects.length, "object"],
    [onlyIn.length, "object that only one has", "objects that only one has"],
  ];
  const found = counts.filter(([count]) => count > 0).map((each) => countOf(...each));
  const names = `${a.name} and ${b.name}`;
  if (found.length === 0)
    return skipped.length > 0 ? `${names} do not differ in what could be read` : `${names} do not differ`;
  return `${names} differ in ${listOf(found, 6)}${skipped.length > 0 ? "; not everything could be read" : ""}`;
}

export function formatComparison(report: CompareReport, colors: Colors): string {
  const { a, b } = report.clusters;
  const section = (title: string, rows: string[][]): string[] => table([title, a.name, b.name], rows, colors);
  const flux = ["version", a.fluxVersion ?? "unknown", b.fluxVersion ?? "unknown"];
  const images = [...groupBy(report.images, describeObject)].flatMap(([user, each]) => [[user], ...each.map(imageRow)]);
  const values = objectRows(report.values, qualifiedName, MOST_VALUES);
  const objects = objectRows(report.objects, describeObject, MOST_FIELDS);
  return paragraphs([
    section("FLUX", a.fluxVersion === b.fluxVersion ? [] : [flux]),
    section("CHARTS", report.charts.map(chartRow)),
    section("IMAGES", images),
    section("VALUES", values),
    section("OBJECTS", objects),
    loneLines(a.name, report.onlyIn, colors),
    loneLines(b.name, report.onlyIn, colors),
    notReadLines(report.skipped, colors),
    [safeLine(summaryOf(report))],
  ]);
}
