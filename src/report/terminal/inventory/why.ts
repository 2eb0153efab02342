import { describeObject } from "../../../flux/kube-object.js";
import { countOf, listOf } from "../../../lib/phrases.js";
import type { Skipped } from "../../report.js";
import { safeLine } from "../../safe-text.js";
import { type Colors, paragraphs } from "../parts.js";
import { type ObjectName, type UnappliedObject, unappliedParagraphs } from "./list.js";
import { notReadLines } from "./table.js";

/** What `preflux why` gives. */
export interface WhyReport {
  schemaVersion: 1;
  /** A path from the repository's root, or an object as it was asked for. */
  subject: string;
  type: "file" | "directory" | "object";
  appliedBy: string[];
  notAppliedBy: string[];
  uses: Use[];
  /** Why no cluster applies it, if none does and `unapplied` does not say. */
  reason: string | null;
  unapplied: UnappliedObject[];
  /** What names an object that no cluster applies. */
  dependents: (Dependent & { cluster: string })[];
  skipped: Skipped[];
}

export type Role = "resource" | "kustomization" | "component" | "patch" | "plugin" | "data" | "chart" | "values";

/** How one Kustomization or HelmRelease of one cluster reads the file, or applies the object. */
export interface Use {
  cluster: string;
  /** Empty for an object. */
  roles: Role[];
  /** From the cluster's root down. */
  through: Step[];
  /** The entries of kustomization files that lead to the file, outermost first. */
  listedAt: Step[];
  notes: string[];
  objects: ExplainedObject[];
}

export interface Step {
  subject: string;
  /** `file:line` */
  location: string | null;
}

export interface ExplainedObject extends ObjectName {
  location: string | null;
  changes: ObjectChange[];
  dependents: Dependent[];
}

export interface ObjectChange {
  by: "patch" | "transformer";
  location: string | null;
  /** The directory of the Component that holds the patch. */
  component: string | null;
  /** The fields whose final value it gives, or that it removes. */
  fields: string[];
}

export interface Dependent extends ObjectName {
  /** The field that names the object. */
  field: string;
  /** The HelmRelease whose chart renders the dependent. */
  renderedBy: string | null;
  location: string | null;
}

const MOST_OBJECTS = 12;
const MOST_DEPENDENTS = 10;

const ROLES: Readonly<Record<Role, string>> = {
  resource: "a resource",
  kustomization: "a kustomization file",
  component: "a Component",
  patch: "a patch",
  plugin: "a kustomize plugin's configuration",
  data: "input to a generator or transformer",
  chart: "part of a chart",
  values: "a chart's values",
};

const at = (text: string, location: string | null): string => (location ? `${text} (${location})` : text);

function limited<Item>(items: readonly Item[], most: number, linesOf: (item: Item) => string[]): string[] {
  const shown = items.length > most + 1 ? items.slice(0, most) : items;
  const rest = items.length - shown.length;
  return [...shown.flatMap(linesOf), ...(rest > 0 ? [`and ${rest} more, in --format json`] : [])];
}

function labelled(label: string, lines: readonly string[]): string[] {
  return lines.map((line, index) => `  ${(index === 0 ? label : "").padEnd(12)}${line}`);
}

function dependentText(dependent: Dependent): string {
  const chart = dependent.renderedBy ? ` of ${dependent.renderedBy}` : "";
  return at(`${describeObject(dependent)}${chart}, in ${dependent.field}`, dependent.location);
}

function changeText({ by, location, component, fields }: ObjectChange): string {
  const what = by === "patch" ? `a patch${component ? ` of the Component ${component}` : ""}` : "kustomize";
  return `${at(what, location)}: ${fields.length > 0 ? listOf(fields, 4) : "no field has its final value from it"}`;
}

function objectLines(object: ExplainedObject): string[] {
  return [
    at(describeObject(object), object.location),
    ...labelled("changed by", object.changes.map(changeText)),
    ...labelled(
      "needed by",
      limited(object.dependents, MOST_DEPENDENTS, (each) => [dependentText(each)]),
    ),
  ];
}

/** The lines of one use, without the cluster and the Kustomizations that `previous` has just shown. */
function useLines(use: Use, previous: Use | undefined, colors: Colors): string[] {
  const { cluster, roles, through, listedAt, notes, objects } = use;
  const steps = (all: readonly Step[]): string[] => all.map(({ subject, location }) => at(subject, location));
  const isSameCluster = previous?.cluster === cluster;
  const isSameRoute = isSameCluster && steps(previous.through).join() === steps(through).join();
  const as = roles.map((role) => ROLES[role]);
  const lines = [
    ...labelled("through", isSameRoute ? [] : steps(through)),
    ...labelled("listed in", steps(listedAt)),
    ...labelled("read as", as.length > 0 ? [listOf(as, 8)] : []),
    ...labelled("note", notes),
    ...labelled(objects.length > 1 ? "objects" : "object", limited(objects, MOST_OBJECTS, objectLines)),
  ];
  return [...(isSameCluster ? [] : [colors.bold(safeLine(`Cluster ${cluster}`))]), ...lines.map(safeLine)];
}

function headline({ subject, appliedBy, notAppliedBy, reason, skipped }: WhyReport): string {
  const others = notAppliedBy.length > 0 ? `, and not by ${listOf(notAppliedBy, 8)}` : "";
  if (appliedBy.length > 0) return `${subject} is applied by ${listOf(appliedBy, 8)}${others}`;
  const checked = notAppliedBy.length > 3 ? countOf(notAppliedBy.length, "cluster") : listOf(notAppliedBy);
  const extent = skipped.length > 0 ? ", as far as could be read" : "";
  return `${subject} is applied by no cluster${extent} (checked: ${checked})${reason ? `: ${reason}` : ""}`;
}

export function formatWhy(report: WhyReport, colors: Colors): string {
  const { uses, unapplied, dependents, skipped } = report;
  const checked = listOf([...report.appliedBy, ...report.notAppliedBy]).replace(" and ", " or ");
  const named = limited(dependents, MOST_DEPENDENTS, (each) => [`${each.cluster}: ${dependentText(each)}`]);
  return paragraphs([
    [safeLine(headline(report))],
    ...uses.map((use, index) => useLines(use, uses[index - 1], colors)),
    uses.length > 0 && unapplied.length > 0 ? [safeLine(`These are not applied by ${checked}.`)] : [],
    ...unappliedParagraphs(unapplied, colors),
    labelled("needed by", named).map(safeLine),
    notReadLines(skipped, colors),
  ]);
}
