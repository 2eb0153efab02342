import { nameLocation, type ProblemLocation } from "../../build/declared/locations.js";
import { describeResource, isUnknownText, type Resource } from "../../build/declared/model.js";
import { POD_TEMPLATES, splitKind } from "../../build/references/table.js";
import { describeObject } from "../../flux/kube-object.js";
import { uniqueBy } from "../../lib/collections.js";
import type { ProblemDetails } from "../../plan/problem.js";
import type { ResourceChange } from "../../plan/resource-changes.js";
import { append, replace } from "../examples/edits.js";
import { CLAIM } from "../examples/repository.js";
import { type ClusterContext, defineRule } from "../rule.js";
import { belongsToOperator, checkedResources, isOutdated, lacksValues } from "../shared/checked-resources.js";
import { type Labels, labelsPath, lackedBy, podLabelsOf, selectorOf, selects } from "../shared/selectors.js";
import { isTypoOf } from "../shared/typos.js";

const WORKLOADS = Object.keys(POD_TEMPLATES).map(splitKind);
/** Every upgrade of a chart changes these, and its own Services are checked anyway. */
const CHART_VERSION = /^(helm\.sh\/)?chart$|^app\.kubernetes\.io\/version$/;

/** The label of the workload that the selector misses by a typo, in its key or in its value. */
function typoBetween(selector: Labels, workload: Resource): Labels[number] | undefined {
  const labels = podLabelsOf(workload);
  const [lacking, more] = lackedBy(labels, selector);
  if (!lacking || more) return undefined;
  const [key, value] = lacking;
  return labels.find((label) =>
    label[0] === key ? isTypoOf(value, label[1]) : label[1] === value && isTypoOf(key, label[0]),
  );
}

const show = (labels: Labels): string => labels.map((label) => label.join("=")).join(",");

/** The Services that selected a workload that the change deletes, or whose pods lose a label. */
async function servicesLeftBy({ cluster }: ClusterContext, before: Resource, after?: Resource): Promise<Resource[]> {
  const lost = lackedBy(podLabelsOf(after), podLabelsOf(before));
  if (lost.length === 0) return [];
  const isInChart = "release" in before.provenance;
  const own = isInChart ? await cluster.renderedBy(before.ownerId) : undefined;
  const names = lost.filter(([key, value]) => value && !(isInChart && CHART_VERSION.test(key)));
  const others = await Promise.all(names.map(([, name]) => cluster.mentioning({ ...before, name })));
  return [...(own && "found" in own ? own.found : []), ...others.flat()].filter((each) => selects(each, before));
}

async function checkService(
  context: ClusterContext,
  service: Resource,
  old: Resource | undefined,
): Promise<ProblemDetails[]> {
  const { cluster, before, changes, deleted, declared } = context;
  const selector = selectorOf(service);
  if (
    selector.length === 0 ||
    isUnknownText(service, show(selector)) ||
    lacksValues(service) ||
    isOutdated(declared, service)
  )
    return [];
  const changed = new Map(changes.map(({ after }) => [after.key, after]));
  const own = "release" in service.provenance ? await cluster.renderedBy(service.ownerId) : undefined;
  const siblings = own ? ("found" in own ? own.found : []) : (declared.owners.get(service.ownerId)?.objects ?? []);
  const current = (objects: readonly Resource[]): Resource[] =>
    objects.filter(({ key }) => !deleted.has(key)).map((each) => changed.get(each.key) ?? each);
  if ([...changed.values(), ...current(siblings)].some((each) => selects(service, each))) return [];

  const { found, unknown } = await cluster.list(WORKLOADS, service);
  const workloads = current(found);
  const mayMatch = (each: Resource): boolean =>
    isOutdated(declared, each) || selects(service, each) || isUnknownText(each, show(podLabelsOf(each)));
  if (workloads.some(mayMatch)) return [];
  const former = old && (await before?.list(WORKLOADS, service))?.found.find((each) => selects(old, each));
  const near = workloads.find((each) => typoBetween(selector, each));
  const typo = near && typoBetween(selector, near);
  const isSelectorEdited = show(selectorOf(old)) !== show(selector);
  // An operator's pods are not in Git. They have labels of their own, or come with a new custom resource.
  const isForeign = ([key]: Labels[number]): boolean =>
    !key.startsWith("app") && !workloads.some((each) => podLabelsOf(each).some((label) => label[0] === key));
  const addsForeignKey = lackedBy(selectorOf(old), selector).some(isForeign);
  const addsOperand = changes.some(
    (each) => !each.before && each.after.namespace === service.namespace && belongsToOperator(each.after),
  );
  if (!typo && (!former || addsOperand || addsForeignKey)) return [];
  // The pods may now come from a chart that could not be rendered, unless they are plainly still there.
  const stays = former && workloads.find(({ key }) => key === former.key);
  if (unknown && !(stays && !isSelectorEdited) && !(near && near.ownerId === service.ownerId)) {
    context.skip({
      ...unknown,
      subject: service,
      reason: `its selector matches no pods that preflux can see: ${unknown.reason}`,
    });
    return [];
  }
  const workload = near ?? stays ?? former;
  if (!workload) return [];
  const [lacking] = lackedBy(podLabelsOf(workload), selector);
  const atPods: ProblemLocation =
    near || stays
      ? { object: workload, path: labelsPath(workload) ?? [], label: "the labels of its pods" }
      : nameLocation(workload, "deleted");
  const was = former ? `; it selected those of ${describeObject(former)}` : "";
  return [
    {
      subject: service,
      message: `${describeResource(service)} selects no pods with ${show(selector)}${was}`,
      help: typo
        ? `did you mean ${show([typo])}, as in ${describeObject(workload)}?`
        : stays
          ? `make the selector and the pod labels of ${describeObject(workload)} agree`
          : `keep ${describeObject(workload)}, or remove the Service too`,
      notes: ["the Service will have no endpoints, and Flux reports it as healthy"],
      locations: [
        { object: service, path: ["spec", "selector", ...(lacking ? [lacking[0]] : [])], label: "matches no pods" },
        atPods,
      ],
      object: service,
    },
  ];
}

const workload = append(
  CLAIM,
  "---",
  "apiVersion: v1",
  "kind: Pod",
  "metadata: { name: worker, labels: { app: worker } }",
  "spec: { containers: [{ name: worker, image: worker:1 }] }",
  "---",
  "apiVersion: v1",
  "kind: Service",
  "metadata: { name: worker }",
  "spec:",
  "  ports: [{ port: 80 }]",
  "  selector: { app: worker }",
);

export default defineRule({
  id: "selector-matches-nothing",
  category: "Will fail",
  severity: "warning",
  summary: "A Service selects no pods",
  why: "The Service has no endpoints, so requests to it fail, while Flux reports it as healthy.",
  firesWhen:
    "A Service selected pods and no longer does, or its selector differs from the labels of some by a typo. Pods from charts count.",
  safeWay: "Make the selector and the labels of the pod template agree, in one merge.",
  examples: {
    invalid: {
      merged: [workload],
      change: [replace(CLAIM, "  selector: { app: worker }", "  selector: { app: jobs }")],
      at: "apps/uploads.yaml:19",
      names: "Service apps/worker",
    },
    valid: {
      when: "when the pods get the label too",
      also: [
        replace(
          CLAIM,
          "metadata: { name: worker, labels: { app: worker } }",
          "metadata: { name: worker, labels: { app: jobs } }",
        ),
      ],
    },
  },
  async cluster(context) {
    const { changes, deleted } = context;
    const changed = new Map(changes.map((change) => [change.after.key, change]));
    const edited = (await checkedResources(context))
      .map((change) => changed.get(change.after.key) ?? change)
      .filter(({ before, after }) => show(selectorOf(before)) !== show(selectorOf(after)));
    const left = await Promise.all([
      ...changes.flatMap(({ before, after }) => (before ? servicesLeftBy(context, before, after) : [])),
      ...[...deleted.values()].map((object) => servicesLeftBy(context, object)),
    ]);
    const others = left
      .flat()
      .map((service): ResourceChange => changed.get(service.key) ?? { before: service, after: service });
    const services = uniqueBy([...edited, ...others], ({ after }) => after.key).filter(
      ({ after }) => !deleted.has(after.key),
    );
    return (await Promise.all(services.map(({ before, after }) => checkService(context, after, before)))).flat();
  },
});
