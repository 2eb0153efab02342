import type { ProblemLocation } from "../build/declared/locations.js";
import type { Resource } from "../build/declared/model.js";
import { describeObject } from "../flux/kube-object.js";
import { groupBy } from "../lib/collections.js";
import type { FieldPath } from "../lib/json.js";
import type { Severity } from "../load/config/severity.js";
import type { Comparison } from "./releases/comparison.js";
import type { FirstMerge, Repair } from "./repair.js";

/** What a problem is about: an object, a cluster or a file. */
export interface Subject {
  readonly kind: string;
  readonly namespace: string | null;
  readonly name: string;
}

/** What a rule says about a problem. */
export interface ProblemDetails {
  /** If it differs from the rule's. */
  readonly severity?: Severity;
  readonly subject: Subject;
  /** Distinguishes the problems of one rule and subject. It must not change when files move or messages are reworded. */
  readonly detail?: string;
  /** Problems with the same rule and cause become one finding. The default is the first location and the detail. */
  readonly cause?: string;
  /** A function is given the subjects of all the problems in the finding. */
  readonly message: string | ((subjects: readonly Subject[]) => string);
  readonly help: string;
  readonly notes?: readonly string[];
  /** The fields or lines to point at, the most important first. */
  readonly locations: readonly ProblemLocation[];
  /** The id of the owner, when the problem is with its whole build rather than with one object. */
  readonly build?: string;
  /** The subject is deleted because this one is, so accepting this deletion accepts both. */
  readonly takenBy?: Subject;
  readonly repair?: Repair;
  readonly firstMerge?: FirstMerge;
  readonly notDeployed?: Comparison;
  /** The object whose manifest is wrong. */
  readonly object?: Resource;
  /** The id of the owner that applies and prunes nothing until the problem is fixed. */
  readonly stops?: string;
  /** `object` cannot work until the problem is fixed. */
  readonly isFatal?: boolean;
  /** Flux applies `object` without this field. */
  readonly droppedField?: FieldPath;
  /** It holds only for the versions that preflux assumes. If the base has it too, the cluster runs another version. */
  readonly isAssumed?: boolean;
  /** Overrides the comparison with the base. */
  readonly isNew?: boolean;
}

/** Something that a rule found in one cluster. */
export interface Problem extends ProblemDetails {
  readonly rule: string;
  readonly severity: Severity;
  readonly cluster: string;
}

export const SEVERITIES: readonly Severity[] = ["error", "warning", "notice"];

/** The same for one problem at the base and at the head. */
export function identityOf({ rule, subject, detail, cluster }: Problem): string {
  return `${rule}|${describeObject(subject)}|${detail ?? ""}|${cluster}`;
}

/** The problems of `after` that `before` lacks, or has at a lower severity. */
export function newProblems(before: readonly Problem[], after: readonly Problem[]): Problem[] {
  const known = groupBy(before, identityOf);
  const rank = ({ severity }: Problem): number => SEVERITIES.indexOf(severity);
  return after.filter((problem) => !known.get(identityOf(problem))?.some((old) => rank(old) <= rank(problem)));
}

export function messageOf({ message, subject }: ProblemDetails): string {
  return typeof message === "string" ? message : message([subject]);
}

export function namedSubject(kind: string, name: string): Subject {
  return { kind, namespace: null, name };
}

/** Marks a problem as one that fails the object's whole Kustomization, or the release whose chart renders it. */
export function rejected(object: Resource): Pick<ProblemDetails, "subject" | "object" | "stops" | "isFatal"> {
  if ("release" in object.provenance) return failsRelease(object.provenance.release);
  return { subject: object, object, stops: object.ownerId, isFatal: true };
}

/** Marks a problem as one that fails a HelmRelease, though its Kustomization applies it. */
export function failsRelease(object: Resource): Pick<ProblemDetails, "subject" | "object" | "isFatal"> {
  return { subject: object, object, isFatal: true };
}
