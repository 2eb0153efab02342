import type { AppliedObject, Cluster } from "../../cluster/model.js";
import { type FieldPath, formatPath, type Json, leavesOf, valueAt } from "../../core/json.js";
import { describeObject, isHelmRelease } from "../../core/kube-object.js";
import { originOf } from "../../findings/origin.js";
import type { Observation } from "../../plan/observation.js";
import { inEachCluster } from "../rule.js";

const NOT_TEXT =
  /^(replicas|(min|max)Replica(s|Count)|instances|port|\w+Port|number|weight|\w+Seconds|\w+Threshold|\w+Limit|runAs\w+|fsGroup|enabled|suspend|cpu|memory|storage)$/;

/** Where a string would be refused, the quotes were only there to keep the YAML valid. */
function wantsNoText({ api }: Cluster, object: AppliedObject, path: FieldPath): boolean {
  if (path[0] === "metadata" || path[0] === "data" || path[0] === "stringData") return false;
  const isFreeForm = isHelmRelease(object) && path[1] === "values";
  return (
    !isFreeForm && (NOT_TEXT.test(String(path.at(-1))) || api.servedVersions(object.group, object.kind) !== undefined)
  );
}

function typeOf(value: Json): string {
  return value === null ? "null" : `a ${typeof value}`;
}

function observe(cluster: Cluster, object: AppliedObject): Observation[] {
  if (object.uses.length === 0 || object.substitutionError || !("built" in object.provenance)) return [];
  return [...leavesOf(object.provenance.built.body)].flatMap(([path, written]): Observation[] => {
    const value = typeof written === "string" && written.includes("${") ? valueAt(object.body, ...path) : "";
    if (value === undefined || typeof value === "string" || (value !== null && typeof value === "object")) return [];
    const use = object.uses.find(({ expression }) => String(written).includes(expression));
    if (
      !use ||
      use.outcome === "blanked" ||
      wantsNoText(cluster, object, path) ||
      originOf(object, path)?.field?.style !== "quoted"
    )
      return [];
    const subject = describeObject(object);
    return [
      {
        rule: "variable-retyped",
        subject,
        detail: `${formatPath(path)} ${use.name}`,
        message: `"\${${use.name}}" in ${subject} comes out as ${typeOf(value)}: quotes do not survive substitution`,
        help: `to keep it text, define a variable quote: '"' and write \${quote}\${${use.name}}\${quote}; if ${typeOf(value)} is meant, drop the quotes`,
        sites: [{ object, path, label: `becomes ${typeOf(value)}` }],
      },
    ];
  });
}

export const variableRetyped = inEachCluster(({ cluster, examined }) =>
  [...examined].flatMap((id) => cluster.appliers.get(id)?.objects ?? []).flatMap((object) => observe(cluster, object)),
);
