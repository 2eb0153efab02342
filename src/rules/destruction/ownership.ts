import { type AppliedObject, type Applier, lineageOf } from "../../cluster/model.js";
import { groupBy, uniqueBy } from "../../core/collections.js";
import { differingPaths, formatPath } from "../../core/json.js";
import { describeObject } from "../../core/kube-object.js";
import { listOf } from "../../core/phrases.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import { hasMarker, isNeverUpdated } from "../../plan/markers.js";
import { nameSite, type Observation, specSite } from "../../plan/observation.js";
import { inEachCluster, inEachPlan } from "../rule.js";
import { dataAtStake } from "./stateful.js";

interface Move {
  readonly object: AppliedObject;
  readonly from: Applier;
  readonly to: Applier;
}

/** Objects that get a new owner while the old one deletes them. */
function movesIn({ objects, base, head }: ClusterPlan): Move[] {
  return [...objects.changes.values()].flatMap(({ after, prunedBy }) => {
    const to = after && head.appliers.get(after.applierId);
    const wasOwner = base?.index.byKey.get(after?.key ?? "")?.some(({ applierId }) => applierId === to?.id);
    return after && prunedBy && to && !wasOwner ? [{ object: after, from: prunedBy, to }] : [];
  });
}

/** The outermost applier that the change removes, of those that lead to this one. */
export function removedAncestor({ base, head }: ClusterPlan, id: string): Applier | undefined {
  const lineage = base ? lineageOf(base, id) : [];
  const firstKept = lineage.findIndex((applier) => head.appliers.has(applier.id));
  return firstKept < 0 ? lineage.at(-1) : lineage[firstKept - 1];
}

export const objectsRecreated = inEachPlan((plan) =>
  [...groupBy(movesIn(plan), ({ from }) => removedAncestor(plan, from.id))].flatMap(
    ([removed, moves]): Observation[] => {
      if (!removed) return [];
      const objects = moves.map(({ object }) => object);
      const { to } = moves[0];
      const subject = describeObject(removed);
      const safeSetting = removed.spec.deletionPolicy ? "deletionPolicy: Orphan" : "prune: false";
      return [
        {
          rule: "objects-recreated",
          subject,
          message: `deleting ${subject} deletes ${listOf(objects.map(describeObject))}, which ${describeObject(to)} then has to create again`,
          help: `use two merges: first set ${safeSetting} on ${removed.name} and let Flux apply it, then rename or move it`,
          notes: dataAtStake(objects),
          sites: [
            ...(to.manifest && !plan.base?.appliers.has(to.id)
              ? [nameSite(to.manifest, "a new Kustomization to Flux")]
              : []),
            ...(removed.manifest ? [nameSite(removed.manifest, "deleted, with all that it applied")] : []),
          ],
        },
      ];
    },
  ),
);

export const ownershipRace = inEachPlan((plan) =>
  movesIn(plan)
    .filter(({ from }) => plan.head.appliers.has(from.id))
    .map(({ object, from, to }) => ({
      rule: "ownership-race",
      subject: describeObject(object),
      cause: `${from.id} ${to.id}`,
      message: (subjects) =>
        `${describeObject(from)} may prune ${listOf(subjects)} before ${describeObject(to)} takes over`,
      help: "use two merges: first annotate it kustomize.toolkit.fluxcd.io/prune: disabled and let Flux apply that, then move it",
      notes: [
        ...(object.kind === "Kustomization" ? ["a pruned Kustomization deletes all that it applied"] : []),
        ...dataAtStake([object]),
      ],
      sites: [
        nameSite(object, "moves here"),
        ...specSite(plan.head.appliers.get(from.id) ?? from, ["prune"], "the old owner prunes"),
      ],
    })),
);

export const duplicateOwner = inEachCluster(({ cluster }) =>
  [...cluster.index.byKey.values()].flatMap((all): Observation[] => {
    if (all.length < 2) return [];
    const isContender = (object: AppliedObject): boolean =>
      !cluster.appliers.get(object.applierId)?.isUnseen &&
      !isNeverUpdated(object) &&
      !hasMarker(object, "ssa", "merge");
    const [first, ...rest] = uniqueBy(all.filter(isContender), ({ applierId }) => applierId);
    const rival = first && rest.find(({ body }) => differingPaths(first.body, body).length > 0);
    const [one, other] = [first, rival].map((object) => object && cluster.appliers.get(object.applierId));
    if (!first || !rival || !one || !other) return [];
    const [path = []] = differingPaths(first.body, rival.body);
    const owners = [one, other].map(describeObject).sort();
    return [
      {
        rule: "duplicate-owner",
        subject: describeObject(first),
        detail: owners.join(),
        cause: owners.join(),
        message: (subjects) => `${owners.join(" and ")} both apply ${listOf(subjects)}, with different content`,
        help: "apply it from one Kustomization only",
        notes: [`they differ in ${formatPath(path)}, and overwrite each other on every run with no error`],
        sites: [nameSite(rival, `applied by ${other.name}`), nameSite(first, `applied by ${one.name}`)],
      },
    ];
  }),
);
