import { groupBy, unique } from "../../lib/collections.js";
import { type Json, type JsonObject, listAt, stringAt, stringsAt } from "../../lib/json.js";

/** One verb on one resource or URL. `name` is empty if it holds for all objects. */
interface Right {
  readonly verb: string;
  readonly group: string;
  readonly resource: string;
  readonly name: string;
}

/** A rule multiplies its four lists. One that gives more rights than this is only said to change. */
const MOST_RIGHTS = 5000;

function listsOf(rule: Json): [verbs: string[], groups: string[], resources: string[], names: string[]] {
  const orEmpty = (key: string): string[] => (stringsAt(rule, key).length > 0 ? stringsAt(rule, key) : [""]);
  const resources = [...stringsAt(rule, "resources"), ...stringsAt(rule, "nonResourceURLs")];
  return [stringsAt(rule, "verbs"), orEmpty("apiGroups"), resources, orEmpty("resourceNames")];
}

function rightsOf(rule: Json): Right[] {
  const [verbs, groups, resources, names] = listsOf(rule);
  return groups.flatMap((group) =>
    resources.flatMap((resource) => names.flatMap((name) => verbs.map((verb) => ({ verb, group, resource, name })))),
  );
}

function allows([verbs, groups, resources, names]: ReturnType<typeof listsOf>, right: Right): boolean {
  const has = (list: readonly string[], item: string): boolean => list.includes(item) || list.includes("*");
  const hasName = names.includes("") || names.includes(right.name);
  return has(verbs, right.verb) && has(groups, right.group) && has(resources, right.resource) && hasName;
}

function targetOf({ group, resource, name }: Right): string {
  const [plural, ...subresource] = resource.split("/");
  const qualified = group ? [`${plural}.${group}`, ...subresource].join("/") : resource;
  return name ? `${qualified} named ${name}` : qualified;
}

function newInRole(before: JsonObject | undefined, after: JsonObject): string[] {
  const rules = listAt(after, "rules");
  const count = rules.reduce((sum: number, rule) => sum + listsOf(rule).reduce((n, list) => n * list.length, 1), 0);
  if (count > MOST_RIGHTS) return ["too many to compare"];
  const old = listAt(before, "rules").map(listsOf);
  const added = rules.flatMap(rightsOf).filter((right) => !old.some((rule) => allows(rule, right)));
  const verbsOf = ([, rights]: [string, Right[]]): string =>
    unique(rights.map(({ verb }) => verb))
      .sort()
      .join(", ");
  return [...groupBy(groupBy(added, targetOf), verbsOf)].map(
    ([verbs, targets]) => `${verbs} on ${targets.map(([target]) => target).join(", ")}`,
  );
}

function grantsOf(binding: JsonObject | undefined): string[] {
  const describe = (ref: Json | undefined): string =>
    `${stringAt(ref, "kind")} ${[stringAt(ref, "namespace"), stringAt(ref, "name")].filter(Boolean).join("/")}`;
  return listAt(binding, "subjects").map((subject) => `${describe(binding?.roleRef)} for ${describe(subject)}`);
}

/** What a role or a binding allows that its former revision did not. */
export function newRights(before: JsonObject | undefined, after: JsonObject | undefined): string[] {
  if (!after || !stringAt(after, "apiVersion")?.startsWith("rbac.authorization.k8s.io/")) return [];
  const old = grantsOf(before);
  return [...newInRole(before, after), ...unique(grantsOf(after)).filter((grant) => !old.includes(grant))];
}
