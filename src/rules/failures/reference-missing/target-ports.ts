// A Service whose `targetPort` names a port that its pods lack.

import { nameLocation } from "../../../build/declared/locations.js";
import { describeResource, isUnknownText, type Resource } from "../../../build/declared/model.js";
import { valuesAlong } from "../../../build/references/references.js";
import { podTemplateOf } from "../../../build/references/table.js";
import { describeObject } from "../../../flux/kube-object.js";
import { unique, uniqueBy } from "../../../lib/collections.js";
import type { FieldPath } from "../../../lib/json.js";
import type { ProblemDetails } from "../../../plan/problem.js";
import type { ResourceChange } from "../../../plan/resource-changes.js";
import type { ClusterContext } from "../../rule.js";
import { isOutdated, lacksValues } from "../../shared/checked-resources.js";
import { selects } from "../../shared/selectors.js";
import { isTypoOf } from "../../shared/typos.js";

function portNamesOf(workload: Resource | undefined): string[] {
  const template = workload && podTemplateOf(workload);
  if (!template) return [];
  return ["containers", "initContainers"]
    .flatMap((field) => valuesAlong(workload.body, [...template, "spec", `${field}[]`, "ports[]", "name"].join(".")))
    .map(([, name]) => String(name));
}

function namedTargetsOf(service: Resource | undefined): { path: FieldPath; name: string }[] {
  if (service?.kind !== "Service" || service.group !== "") return [];
  return valuesAlong(service.body, "spec.ports[].targetPort").flatMap(([path, name]) =>
    typeof name === "string" && /\D/.test(name) && !isUnknownText(service, name) ? { path, name } : [],
  );
}

function namesIn(object: Resource | undefined): string[] {
  return [...portNamesOf(object), ...namedTargetsOf(object).map(({ name }) => name)];
}

/**
 * Looks among one owner's objects, and those that have a port name that it edits. A webhook may add a sidecar with the
 * port, so it takes evidence.
 */
export async function missingTargetPorts(
  context: ClusterContext,
  changes: readonly ResourceChange[],
): Promise<ProblemDetails[]> {
  const { cluster, declared } = context;
  const former = new Map(context.changes.map(({ before, after }) => [after.key, before]));
  const oldOf = (object: Resource): Resource | undefined => (former.has(object.key) ? former.get(object.key) : object);
  const edited = changes.filter(
    ({ before, after }) => namesIn(before).join() !== namesIn(after).join() && !lacksValues(after),
  );
  const othersFor = async ({ before, after }: ResourceChange): Promise<Resource[]> => {
    const [old, now] = [namesIn(before), namesIn(after)];
    const names = old.some((name) => !now.includes(name)) ? unique([...old, ...now]) : [];
    const found = await Promise.all(names.map((name) => cluster.mentioning({ ...after, name })));
    return found.flat().filter((each) => each.ownerId !== after.ownerId && !isOutdated(declared, each));
  };
  const check = async ({ after: { ownerId, provenance } }: ResourceChange): Promise<ProblemDetails[]> => {
    const rendered = "release" in provenance ? await cluster.renderedBy(ownerId) : undefined;
    const own: readonly Resource[] = rendered
      ? "found" in rendered
        ? rendered.found
        : []
      : (declared.owners.get(ownerId)?.objects ?? []);
    const others = await Promise.all(edited.filter(({ after }) => after.ownerId === ownerId).map(othersFor));
    const objects = uniqueBy([...own, ...others.flat()], ({ key }) => key);
    return objects.flatMap((service) =>
      namedTargetsOf(service).flatMap(({ path, name }, position): ProblemDetails[] => {
        const workloads = objects.filter((each) => selects(service, each));
        const [workload] = workloads;
        const ports = workloads.flatMap(portNamesOf);
        if (!workload || ports.includes(name) || ports.some((port) => isUnknownText(workload, port))) return [];
        const meant = ports.find((port) => isTypoOf(name, port));
        const oldName = namedTargetsOf(oldOf(service))[position]?.name ?? "";
        if (!meant && !workloads.some((each) => portNamesOf(oldOf(each)).includes(oldName))) return [];
        return [
          {
            subject: service,
            object: service,
            detail: `targetPort ${name}`,
            message: `${describeResource(service)} has the targetPort ${name}, and ${describeObject(workload)} has no port of that name`,
            help: meant ? `did you mean ${meant}?` : "give the container's port and the targetPort the same name",
            notes: ["the Service will have no endpoints for this port"],
            locations: [{ object: service, path, label: "no such port" }, nameLocation(workload, "selected")],
          },
        ];
      }),
    );
  };
  return (await Promise.all(uniqueBy(edited, ({ after }) => after.ownerId).map(check))).flat();
}
