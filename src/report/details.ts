// The lines below a verdict or a changed object. `quote` makes text from the repository safe for the format.

import { HIDDEN } from "../build/secrets/texts.js";
import { groupBy, unique, uniqueBy } from "../lib/collections.js";
import { countOf, listOf } from "../lib/phrases.js";
import type { CrdChange, ObjectResult, ObjectSummary, ReleaseResult, RenderedChange, ValueChange } from "./report.js";
import { clip } from "./safe-text.js";
import { countsOf, imageChange, type Quote } from "./wording.js";

/** `label` is a word or two in lower case, such as `restarts`. */
export interface Detail {
  readonly label: string;
  readonly text: string;
}

const MOST = { value: 5, image: 10, right: 5, name: 6, field: 8 };
const LONGEST_VALUE = 60;
const LONGEST_RIGHT = 200;

function labelled(label: string, texts: readonly string[], most: number, noun: string): Detail[] {
  const more = texts.length - most;
  const shown = more > 1 ? [...texts.slice(0, most), `and ${countOf(more, `more ${noun}`)}`] : texts;
  return shown.map((text) => ({ label, text }));
}

function valueChange({ key, before, after }: ValueChange, quote: Quote): string {
  if (key === null) return "changed under a secret key";
  const isShort = (text: string | null): text is string =>
    text !== null && text !== HIDDEN && text.length <= LONGEST_VALUE && !text.includes("\n");
  if (after === null) return `${quote(key)} removed`;
  if (before === null) return isShort(after) ? `${quote(key)} set to ${quote(after)}` : `${quote(key)} set`;
  const canShow = isShort(before) && isShort(after) && before !== after;
  return canShow ? `${quote(key)} ${quote(before)} → ${quote(after)}` : `${quote(key)} changed`;
}

/** `Deployment web, worker; StatefulSet db` */
function namesByKind(objects: readonly ObjectSummary[], quote: Quote): string {
  const named = uniqueBy(objects, ({ kind, name }) => `${kind} ${name}`);
  const shown = named.length > MOST.name + 1 ? named.slice(0, MOST.name) : named;
  const kinds = [...groupBy(shown, ({ kind }) => kind)].map(
    ([kind, each]) =>
      `${/^[A-Za-z]+$/.test(kind) ? kind : quote(kind)} ${each.map(({ name }) => quote(name)).join(", ")}`,
  );
  return [...kinds, ...(named.length > shown.length ? [`and ${named.length - shown.length} more`] : [])].join("; ");
}

/** What changes in one CRD, with the removals first. */
export function crdSummary(crd: CrdChange, quote: Quote, most = MOST.field): string {
  const part = (noun: string, names: readonly string[], verb: string): string[] =>
    names.length === 0
      ? []
      : [
          `${verb} ${noun}${names.length > 1 ? "s" : ""} ${listOf(
            names.map((name) => quote(name)),
            most,
          )}`,
        ];
  const parts = [
    ...part("version", crd.versionsRemoved, "removes"),
    ...part("field", crd.fieldsRemoved, "removes"),
    ...part("version", crd.versionsAdded, "adds"),
    ...part("field", crd.fieldsAdded, "adds"),
    ...(crd.fieldsChanged.length > 0
      ? [`changes the validation of ${countOf(crd.fieldsChanged.length, "field")}`]
      : []),
  ];
  return parts.join("; ") || "the same versions and fields";
}

function crdTotals(objects: readonly RenderedChange[], label: string): Detail[] {
  const crds = uniqueBy(objects, ({ kind, name }) => `${kind} ${name}`).flatMap(({ crd, change }) =>
    crd && change === "update" ? crd : [],
  );
  const sum = (key: keyof CrdChange): number => crds.reduce((total, crd) => total + crd[key].length, 0);
  const part = (verb: string, version: number, field: number): string[] =>
    version + field > 0 ? [`${listOf(countsOf({ version, field }))} ${verb}`] : [];
  const parts = [
    `${crds.length} changed`,
    ...part("removed", sum("versionsRemoved"), sum("fieldsRemoved")),
    ...part("added", sum("versionsAdded"), sum("fieldsAdded")),
  ];
  return crds.length === 0 ? [] : [{ label, text: parts.join(", ") }];
}

function imageDetails({ images }: Pick<ObjectSummary, "images">, quote: Quote): Detail[] {
  return labelled(
    "image",
    images.map((image) => imageChange(image, quote)),
    MOST.image,
    "image",
  );
}

/** What releases with the same verdict, values and images do, the most telling first. */
export function releaseDetails(releases: readonly ReleaseResult[], quote: Quote): Detail[] {
  const [first] = releases;
  const objects = releases.flatMap((release) => release.objects ?? []);
  const naming = (label: string, isNamed: (object: RenderedChange) => unknown): Detail[] => {
    const named = objects.filter(isNamed);
    return named.length === 0 ? [] : [{ label, text: namesByKind(named, quote) }];
  };
  const rights = objects.flatMap((object) =>
    (object.rights ?? []).map((right) => `${namesByKind([object], quote)}: ${quote(clip(right, LONGEST_RIGHT))}`),
  );
  const isHook = (event: RegExp, { hook = [] }: RenderedChange): boolean => hook.some((each) => event.test(each));
  return [
    ...labelled(
      "value",
      (first?.values ?? []).map((value) => valueChange(value, quote)),
      MOST.value,
      "value",
    ),
    ...(first ? imageDetails(first, quote) : []),
    ...naming("restarts", ({ restarts }) => restarts),
    ...labelled("new right", unique(rights), MOST.right, "right"),
    ...naming("deletes", ({ change }) => change === "delete"),
    ...naming("leaves in the cluster", ({ change }) => change === "orphan"),
    ...naming("creates", ({ change }) => change === "create"),
    // A hook's account and role only serve its Job.
    ...naming("runs hook", ({ change, kind }) => change === "run" && (kind === "Job" || kind === "Pod")),
    ...naming("stores for an uninstall", (each) => each.change === "none" && isHook(/-delete$/, each)),
    ...naming("does not run hook", (each) => each.change === "none" && !isHook(/-delete$/, each)),
    ...crdTotals(objects, "CRDs"),
    ...crdTotals(
      releases.flatMap((release) => release.ignoredObjects ?? []),
      "CRDs not deployed",
    ),
  ];
}

export function objectDetails(object: ObjectResult, quote: Quote): Detail[] {
  const rights = (object.rights ?? []).map((right) => quote(clip(right, LONGEST_RIGHT)));
  return [
    ...imageDetails(object, quote),
    ...(object.restarts ? [{ label: "restarts", text: "its pods" }] : []),
    ...labelled("new right", rights, MOST.right, "right"),
    ...(object.crd && object.change === "update" ? [{ label: "schema", text: crdSummary(object.crd, quote, 2) }] : []),
  ];
}
