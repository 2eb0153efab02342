import { bodyBeforeSubstitution, type Declared, type Resource } from "../../build/declared/model.js";
import { refFrom } from "../../build/declared/resource-index.js";
import { describeTarget } from "../../build/kustomize/patch-target.js";
import { assignments } from "../../build/origins/assignments.js";
import { type EditedField, editedFields } from "../../build/origins/edited-fields.js";
import { spanOfOrigin } from "../../build/origins/locate.js";
import { describeObject, withoutHashSuffix } from "../../flux/kube-object.js";
import { isBuiltInKind } from "../../flux/tables/built-in-kinds.js";
import { uniqueBy } from "../../lib/collections.js";
import { type FieldPath, formatPath, type Json, leavesOf, listAt, objectAt, stringAt } from "../../lib/json.js";
import { listOf } from "../../lib/phrases.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { LIST, RELEASE } from "../examples/repository.js";
import { defineRule } from "../rule.js";

/** In built-in kinds, kustomize merges lists like these by name, so a patch that names only its own entry is usual. */
const MERGED_ELSEWHERE = /^(extra)?(env(s|vars)?|volumes|volumeMounts|(init)?containers)$/i;
const REFERENCES = /^spec\.(valuesFrom|postBuild\.substituteFrom|dependsOn)$/;

const PATCHES = /^spec\.(patches|postRenderers)$/;

/** An entry's name. A patch or a post-renderer has none, and goes by what it changes. */
function namesOf(item: Json): string[] {
  const name = stringAt(item, "name");
  if (name) return [name];
  const patches = [item, ...listAt(item, "kustomize", "patches")].flatMap((patch) => {
    const target = objectAt(patch, "target");
    return target ? `the patch for ${describeTarget(target)}` : [];
  });
  return [...patches, ...listAt(item, "kustomize", "images").map((image) => `the image ${stringAt(image, "name")}`)];
}

/** Entries for the same kind of object may be a variant of each other, however their targets are written. */
function isVariant(item: Json, other: Json): boolean {
  const kindsOf = (each: Json): Json[] =>
    [...leavesOf(each)].flatMap(([path, value]) => (path.slice(-2).join() === "target,kind" ? [value] : []));
  return (
    namesOf(item).some((name) => namesOf(other).includes(name)) ||
    kindsOf(item).some((kind) => kindsOf(other).includes(kind))
  );
}

/** A dependency is wanted while it exists. A ConfigMap or Secret is wanted if it is applied and nothing else uses it. */
function isStillWanted({ index }: Declared, object: Resource, list: FieldPath, item: Json): boolean {
  if (!REFERENCES.test(formatPath(list))) return true;
  if (list.at(-1) === "dependsOn") return index.find(refFrom(object, item, object.kind)) !== undefined;
  const { kind, name } = refFrom(object, item);
  // A generated name ends in a hash.
  const isIt = (each: Resource): boolean => each.kind === kind && withoutHashSuffix(each.name) === name;
  const mentions = index.mentioning(name).filter(({ namespace }) => namespace === object.namespace);
  return (
    mentions.some(isIt) &&
    mentions.every((each) => isIt(each) || !JSON.stringify(each.body).includes(`"name":"${name}"`))
  );
}

function replacedList(declared: Declared, { object, before }: EditedField, list: FieldPath): ProblemDetails[] {
  const [winner, earlier] = assignments({ object, path: list });
  if (winner?.by !== "patch" || !winner.origin || !earlier?.origin) return [];
  const [kept, items] = [listAt(winner.value), listAt(earlier.value)];
  // A patch that repeats an entry was written by someone who knows that the list is replaced.
  if (items.some((item) => kept.some((other) => isVariant(item, other)))) return [];
  const running = before && listAt(bodyBeforeSubstitution(before), ...list).flatMap(namesOf);
  const wasThere = (name: string): boolean => running?.some((each) => each.startsWith(name)) ?? true;
  const dropped = items.flatMap((item) =>
    namesOf(item).filter((name) => wasThere(name) && isStillWanted(declared, object, list, item)),
  );
  if (dropped.length === 0) return [];
  return [
    {
      subject: object,
      detail: formatPath(list),
      message: `the patch replaces ${formatPath(list)} of ${describeObject(object)} whole, which drops ${listOf(dropped)}`,
      help: `repeat the ${dropped.length > 1 ? "entries" : "entry"} in the patch, or append with a JSON patch: op: add, path: /${list.join("/")}/-`,
      notes: ["kustomize merges lists only in built-in kinds"],
      locations: [
        { span: spanOfOrigin(winner.origin, "key"), label: "replaces the list" },
        { span: spanOfOrigin(earlier.origin, "key"), label: "dropped" },
      ],
    },
  ];
}

const patchWith = (...entries: string[]): string[] => [
  "patches:",
  "  - patch: |",
  "      apiVersion: helm.toolkit.fluxcd.io/v2",
  "      kind: HelmRelease",
  "      metadata: { name: web }",
  `      spec: { values: { env: [${entries.join(", ")}] } }`,
];
const [MODE, DEBUG] = ["{ name: MODE, value: fast }", "{ name: LOG, value: debug }"] as const;

export default defineRule({
  id: "patch-replaces-list",
  category: "Will not take effect",
  severity: "warning",
  summary: "A patch replaces a list that it was meant to add to",
  why: "kustomize merges lists by key only in built-in kinds. In a HelmRelease or any other custom resource, a patch replaces the list whole.",
  firesWhen:
    "A new patch repeats no entry of `valuesFrom`, `substituteFrom` or `dependsOn` while what the entries name is still applied, or of `patches`, `postRenderers` or a list of variables, volumes or containers.",
  safeWay: "Repeat the entries in the patch, or append with a JSON patch whose path ends in `/-`.",
  examples: {
    invalid: {
      merged: [
        append(RELEASE, `  values: { env: [${MODE}] }`),
        append("charts/web/templates/config.yaml", "  env: {{ toJson .Values.env | quote }}"),
      ],
      change: [append(LIST, ...patchWith(DEBUG))],
      at: "apps/kustomization.yaml:10",
      names: "MODE",
    },
    valid: { when: "when the patch repeats the entry", instead: [append(LIST, ...patchWith(MODE, DEBUG))] },
  },
  plan(plan) {
    const lists = editedFields(plan).flatMap((edit) => {
      const { object, path, merge } = edit;
      const depth = path.findIndex((step) => typeof step === "number");
      if (!merge || depth < 0 || isBuiltInKind(object.kind)) return [];
      const list = path.slice(0, depth);
      const isNamed = path.slice(depth + 1).join() === "name";
      const isMergeExpected = REFERENCES.test(formatPath(list)) || MERGED_ELSEWHERE.test(String(list.at(-1)));
      return (isNamed && isMergeExpected) || PATCHES.test(formatPath(list)) ? { edit, list } : [];
    });
    return uniqueBy(lists, ({ edit, list }) => `${edit.object.key} ${list}`).flatMap(({ edit, list }) =>
      replacedList(plan.head, edit, list),
    );
  },
});
