import type { AppliedObject, Applier } from "../cluster/model.js";
import type { FieldPath } from "../core/json.js";
import { describeObject } from "../core/kube-object.js";
import type { Severity } from "../core/report.js";
import type { RuleId } from "../core/rule-ids.js";
import type { Place } from "../sources/place.js";
import type { Comparison } from "./releases/comparison.js";
import type { Repair } from "./repair.js";

/** A field of a built object. Which file and line set it is worked out only if a finding is reported. */
export interface FieldSite {
  readonly object: AppliedObject;
  readonly path: FieldPath;
  readonly part?: "key" | "value";
  /** Within a text value: the line that holds this text, the nth line, or the field of the YAML that it is. */
  readonly inside?: { readonly text: string } | { readonly line: number } | { readonly path: FieldPath };
}

export type Site = (FieldSite | { readonly place: Place }) & { readonly label: string };

/** Something wrong, as seen for one subject in one cluster. Those with one cause become one finding. */
export interface Observation {
  readonly rule: RuleId;
  /** If not the rule's own. */
  readonly severity?: Severity;
  /** `HelmRelease apps/web` */
  readonly subject: string;
  /** With the rule and the subject, tells this from other problems however files and lines move. */
  readonly detail?: string;
  /** Observations of one rule and cause are merged. By default the cause is the first site's line and the detail. */
  readonly cause?: string;
  /** As a function, it is given the subjects of all the observations that were merged. */
  readonly message: string | ((subjects: readonly string[]) => string);
  readonly help: string;
  readonly notes?: readonly string[];
  readonly sites: readonly Site[];
  /** The applier whose build as a whole this is about, when no one object is. */
  readonly build?: string;
  /** The subject whose deletion takes this one along. To accept that is to accept this. */
  readonly takenBy?: string;
  readonly repair?: Repair;
  readonly notDeployed?: Comparison;
}

/** What is wrong with a cluster on one side, whatever the change. */
export interface Fault extends Observation {
  /** The object whose own manifest is at fault. */
  readonly object?: AppliedObject;
  /** The applier that applies nothing, and prunes nothing, while this lasts. */
  readonly stops?: string;
  /** The object itself cannot work while this lasts. */
  readonly isFatal?: boolean;
}

export function identityOf({ rule, subject, detail }: Observation): string {
  return `${rule}|${subject}|${detail ?? ""}`;
}

export function wordsOf({ message, subject }: Observation): string {
  return typeof message === "string" ? message : message([subject]);
}

/** A field of an applier's spec, if its manifest is in Git. */
export function specSite({ manifest }: Applier, path: FieldPath, label: string): Site[] {
  return manifest ? [{ object: manifest, path: ["spec", ...path], label }] : [];
}

export function nameSite(object: AppliedObject, label: string): Site {
  return { object, path: ["metadata", "name"], label };
}

/** The parts of a fault that make the API server refuse `object`, which fails its whole Kustomization. */
export function rejected(object: AppliedObject): Pick<Fault, "subject" | "object" | "stops" | "isFatal"> {
  return { subject: describeObject(object), object, stops: object.applierId, isFatal: true };
}
