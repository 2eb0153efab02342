import type { AppliedObject } from "../../cluster/model.js";
import { type FieldPath, formatPath, sameJson, stringAt, valueAt } from "../../core/json.js";
import { describeObject, isHelmRelease } from "../../core/kube-object.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { Observation } from "../../plan/observation.js";
import { satisfies } from "../../remote/range.js";
import { GIT_REF_PRECEDENCE, OCI_REF_PRECEDENCE } from "../../sources/git-ref.js";
import { inEachPlan } from "../rule.js";

interface Edit {
  readonly plan: ClusterPlan;
  readonly before: AppliedObject | undefined;
  readonly after: AppliedObject;
}

/** A field that has no effect here. It is reported only if the change adds or edits it. */
interface Inert {
  readonly path: FieldPath;
  readonly why: string;
  readonly help: string;
}

function isEdited({ before, after }: Edit, path: FieldPath): boolean {
  const value = valueAt(after.body, ...path);
  return value !== undefined && !sameJson(valueAt(before?.body, ...path), value);
}

function inertRefFields(edit: Edit): Inert[] {
  const { kind, group, body } = edit.after;
  const order: readonly string[] =
    group !== "source.toolkit.fluxcd.io"
      ? []
      : kind === "GitRepository"
        ? GIT_REF_PRECEDENCE
        : kind === "OCIRepository"
          ? OCI_REF_PRECEDENCE
          : [];
  const [winner, ...outranked] = order.filter((field) => stringAt(body, "spec", "ref", field));
  // A tag that moves along with its digest is a label for it. A branch tells Flux where to look for a commit.
  if (!winner || isEdited(edit, ["spec", "ref", winner])) return [];
  return outranked
    .filter((field) => !(winner === "commit" && field === "branch"))
    .map((field) => ({
      path: ["spec", "ref", field],
      why: `ref.${winner} outranks it`,
      help: `edit or remove ref.${winner}`,
    }));
}

function inertChartFields({ plan, after }: Edit): Inert[] {
  const spec = isHelmRelease(after)
    ? ["spec", "chart", "spec"]
    : after.kind === "HelmChart" && after.group === "source.toolkit.fluxcd.io"
      ? ["spec"]
      : undefined;
  const sourceKind = spec && stringAt(after.body, ...spec, "sourceRef", "kind");
  if (!spec || !sourceKind) return [];
  if (sourceKind === "HelmRepository") {
    const isRevision = stringAt(after.body, ...spec, "reconcileStrategy") === "Revision";
    return isRevision
      ? [
          {
            path: [...spec, "reconcileStrategy"],
            why: "Flux reads the strategy only for Git repositories and buckets",
            help: "remove it; publish a new version to upgrade",
          },
        ]
      : [];
  }
  // A version that agrees with Chart.yaml misleads nobody.
  const own = plan.releases.find(({ head }) => head?.request?.holder.key === after.key)?.charts?.head?.version;
  const asked = stringAt(after.body, ...spec, "version");
  if (asked === undefined || asked === "*" || (own !== undefined && satisfies(own, asked))) return [];
  const why = `a chart from a ${sourceKind} always has the version in its Chart.yaml${own ? `, which is ${own}` : ""}`;
  return [{ path: [...spec, "version"], why, help: "set the version in Chart.yaml, or move the source's ref" }];
}

function inertReleaseFields({ plan, after }: Edit): Inert[] {
  const { behaviours } = plan.head;
  if (!isHelmRelease(after)) return [];
  const skipsCrds =
    valueAt(after.body, "spec", "install", "skipCRDs") === true && !stringAt(after.body, "spec", "install", "crds");
  const isLeftBehind = plan.releases.some(
    ({ object, decision }) => object.key === after.key && decision?.action === "none",
  );
  return [
    ...(skipsCrds && !behaviours.readsSkipCrds
      ? [
          {
            path: ["spec", "install", "skipCRDs"],
            why: "Flux has not read it since 2.2",
            help: "use install.crds: Skip",
          },
        ]
      : []),
    ...(isLeftBehind && !behaviours.upgradesOnPostRenderers
      ? [
          {
            path: ["spec", "postRenderers"],
            why: "Flux 2.2 does not run Helm for it, so it waits for some other upgrade",
            help: "force an upgrade with equal, new forceAt and requestedAt annotations",
          },
        ]
      : []),
  ];
}

export const fieldIgnored = inEachPlan((plan) =>
  [...plan.objects.changes.values()].flatMap(({ before, after }): Observation[] => {
    if (!after) return [];
    const edit = { plan, before, after };
    const subject = describeObject(after);
    return [...inertRefFields(edit), ...inertChartFields(edit), ...inertReleaseFields(edit)]
      .filter(({ path }) => isEdited(edit, path))
      .map(({ path, why, help }) => ({
        rule: "field-ignored",
        subject,
        detail: formatPath(path),
        message: `${formatPath(path)} of ${subject} has no effect: ${why}`,
        help,
        sites: [{ object: after, path, label: "ignored" }],
        notDeployed:
          path.at(-1) === "postRenderers"
            ? plan.releases.find(({ object }) => object.key === after.key)?.notDeployed
            : undefined,
      }));
  }),
);
