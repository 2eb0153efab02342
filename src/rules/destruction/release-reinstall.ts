import { isEditable } from "../../build/declared/editable.js";
import { nameLocation, type ProblemLocation } from "../../build/declared/locations.js";
import { isKeptByHelm } from "../../build/declared/markers.js";
import { isUnknownText, originFileOf } from "../../build/declared/model.js";
import { versionLocation } from "../../build/helm/locations.js";
import { type Release, releasesOf } from "../../build/helm/release.js";
import { manifestOf } from "../../build/origins/origin.js";
import { describeObject, qualifiedName } from "../../flux/kube-object.js";
import { spanInFile } from "../../lib/files/span.js";
import { childPath, clampPath } from "../../lib/paths.js";
import type { ClusterPlan } from "../../plan/cluster-plan.js";
import type { ProblemDetails } from "../../plan/problem.js";
import type { InterimRelease } from "../../plan/releases/interim-releases.js";
import type { ReleasePlan } from "../../plan/releases/release-plan.js";
import type { Repair } from "../../plan/repair.js";
import { append } from "../examples/edits.js";
import { RELEASE } from "../examples/repository.js";
import { type Change, defineRule } from "../rule.js";
import { describeInterim, FIX_WRITES_THE_FIRST, firstMerge, suspendFirst, whyInterim } from "../shared/interim.js";
import { isSameHelmRelease, renamedReleases, successorOf } from "../shared/renamed-releases.js";
import { dataAtStake } from "../shared/stateful-kinds.js";

/** A HelmRelease that the change edits so that it names another Helm release. `field` is in its spec, or `chart`. */
type NewIdentity = ReleasePlan & { readonly base: Release; readonly head: Release; readonly field: string };

function lostWith({ deploys }: ReleasePlan): string[] {
  const objects = deploys?.before?.objects ?? [];
  return dataAtStake(objects.filter((object) => object.role === "resource" && !isKeptByHelm(object)));
}

function locationsOf({ base, head, charts, field }: NewIdentity): ProblemLocation[] {
  if (field !== "chart") {
    const { object } = head.spec[field] === undefined ? base : head;
    return [{ object, path: ["spec", field], label: "makes it a different Helm release" }];
  }
  const chartFile = charts?.head?.inputs?.files.get(childPath(clampPath(head.request?.chart ?? ""), "Chart.yaml"));
  const inChart = chartFile ? [{ span: spanInFile(chartFile, ["name"]), label: "the new name" }] : [];
  return [...inChart, versionLocation(head, "")];
}

function helpFor({ base, head, field }: NewIdentity): string {
  const [old, now] = [base.identity, head.identity];
  if (field === "chart")
    return "keep the chart's name; from Flux 2.9, upgrade.chartNameChangeStrategy: InPlaceUpdate upgrades in place instead";
  if (old.namespace !== now.namespace) return "a release cannot move between namespaces: back up its data first";
  const pins = [
    ...(old.name === now.name ? [] : [`releaseName: ${old.name}`]),
    ...(old.storageNamespace === now.storageNamespace ? [] : [`storageNamespace: ${old.storageNamespace}`]),
  ];
  return `set ${pins.join(" and ")} to keep the release`;
}

/** Whether every release that is built from this one's manifest, in any cluster, has had this name so far. */
function isNameOfAllCopies({ object }: Release, name: string, { plans }: Change): boolean {
  const [file, written] = [originFileOf(object)?.repoPath, manifestOf(object)?.written.name];
  return plans.every(({ base, head }) =>
    [...releasesOf(head)].every(([key, other]) => {
      const isCopy =
        originFileOf(other.object)?.repoPath === file && manifestOf(other.object)?.written.name === written;
      return !isCopy || ((base && releasesOf(base).get(key)) ?? other).identity.name === name;
    }),
  );
}

/** An explicit releaseName is deliberate. A default name that changes because of another edit can be pinned. */
function pinnedName({ base, head, charts }: NewIdentity, change: Change): Repair | undefined {
  const [old, now] = [base.identity, head.identity];
  const isOnlyTheName =
    old.name !== now.name &&
    old.namespace === now.namespace &&
    old.storageNamespace === now.storageNamespace &&
    charts?.base?.name === charts?.head?.name;
  const isCertain =
    isOnlyTheName &&
    head.spec.releaseName === undefined &&
    !isUnknownText(base.object, old.name) &&
    base.object.secretVariables.length === 0 &&
    isEditable(head.declared, head.object) &&
    isNameOfAllCopies(head, old.name, change);
  return isCertain
    ? { kind: "set-field", object: head.object, path: ["spec", "releaseName"], value: old.name }
    : undefined;
}

function takeoverNote(old: Release, successor: Release, isUninstalled: boolean): string {
  const [{ name, namespace }, successorName] = [old.identity, qualifiedName(successor.object)];
  if (!isSameHelmRelease(old, successor)) {
    const risk = isUninstalled ? ", so the uninstall may remove any object that both charts have" : "";
    return `${successorName} takes the release name ${name} in the namespace ${namespace}, though it is stored elsewhere${risk}`;
  }
  const risk = isUninstalled ? "so the uninstall may remove what it has just deployed" : "and replaces what is in it";
  return `${successorName} takes over the Helm release ${name}, ${risk}`;
}

/** If another HelmRelease takes the old release name, pinning that name would make the two share one release. */
function withSuccessor(problem: ProblemDetails, { base, helmAction }: NewIdentity, successor: Release): ProblemDetails {
  const [{ name }, successorName] = [base.identity, qualifiedName(successor.object)];
  const path = successor.spec.releaseName === undefined ? ["metadata", "name"] : ["spec", "releaseName"];
  return {
    ...problem,
    help: `give ${successorName} the name ${name} only in a later merge; or keep releaseName: ${name} here and give ${successorName} another, since two HelmReleases must not share one`,
    notes: [takeoverNote(base, successor, helmAction?.type === "reinstall"), ...(problem.notes ?? [])],
    locations: [...problem.locations, { object: successor.object, path, label: "takes the old release name" }],
    repair: undefined,
  };
}

function ofNewIdentity(plan: ReleasePlan, cluster: ClusterPlan, change: Change): ProblemDetails[] {
  const { head, helmAction, verdict } = plan;
  const base = plan.resumedFrom ?? plan.base;
  const field = helmAction?.identityField;
  if (!base || !head || !field || field === "kubeConfig" || verdict === "held") return [];
  const identity = { ...plan, base, head, field };
  const subject = plan.object;
  const uninstalls = helmAction.type === "reinstall";
  const action = uninstalls
    ? `uninstall ${describeObject(subject)} and install it again`
    : `install ${describeObject(subject)} a second time`;
  const problem: ProblemDetails = {
    subject,
    message: `Flux will ${action}: ${helmAction.reason}`,
    help: helpFor(identity),
    notes: uninstalls ? ["Flux uninstalls first, so a failed install leaves nothing running", ...lostWith(plan)] : [],
    locations: locationsOf(identity),
    repair: pinnedName(identity, change),
  };
  const successor = successorOf(base, cluster);
  return [successor ? withSuccessor(problem, identity, successor) : problem];
}

function ofRenamed(cluster: ClusterPlan, plan: ReleasePlan, successor: Release): ProblemDetails {
  const [subject, renamed] = [plan.object, successor.object];
  const { name, namespace, storageNamespace } = plan.base?.identity ?? {};
  const race =
    plan.base && isSameHelmRelease(plan.base, successor) ? takeoverNote(plan.base, successor, true) : undefined;
  const secondStep = race
    ? "rename it in a later merge"
    : `give the new one releaseName: ${name}, targetNamespace: ${namespace} and storageNamespace: ${storageNamespace}`;
  // Unless the new object takes over the same Helm release, the suspension would leave two releases running.
  const edit = race ? firstMerge(cluster, subject, ["spec", "suspend"], true) : undefined;
  const editedField = renamed.name === plan.object.name ? "namespace" : "name";
  return {
    subject,
    message: `Flux will uninstall ${describeObject(subject)} and install it again as ${qualifiedName(renamed)}`,
    help: `to keep the release, first merge suspend: true on the old object; then ${secondStep}${edit ? FIX_WRITES_THE_FIRST : ""}`,
    firstMerge: edit,
    notes: [...(race ? [race] : []), ...lostWith(plan)],
    locations: [
      { object: renamed, path: ["metadata", editedField], label: "Flux sees this as a new object" },
      nameLocation(plan.object, "deleted"),
    ],
  };
}

/** Only the interim build gives the release another identity, so Flux reinstalls it twice. */
function ofInterim(cluster: ClusterPlan, { build, plan }: InterimRelease): ProblemDetails[] {
  const final = cluster.releases.find(({ object }) => object.key === plan.object.key);
  if (plan.verdict !== "reinstall" || final?.helmAction?.identityField) return [];
  return [
    {
      ...suspendFirst(cluster, build),
      subject: plan.object,
      detail: "interim build",
      message: `if ${describeInterim(build)}, Flux uninstalls ${describeObject(plan.object)}: ${plan.helmAction?.reason}`,
      notes: [whyInterim(build), ...lostWith(plan)],
    },
  ];
}

export default defineRule({
  id: "release-reinstall",
  category: "Destroys",
  severity: "error",
  summary: "A release is uninstalled and installed again",
  why: "A new release name, target namespace, storage namespace or chart name makes Flux uninstall the release and install another; before 2.2 the old one may stay. Adding `targetNamespace` changes the default release name.",
  firesWhen:
    "The release name, target namespace, storage namespace or chart name changes, or the HelmRelease is renamed or moved to another namespace.",
  safeWay:
    "Pin `releaseName`, which `preflux fix` does where that is enough. To rename the object, first merge `suspend: true`, then give the new one the old release name and namespaces.",
  acceptIf: "this is intended",
  examples: {
    invalid: {
      change: [append(RELEASE, "  targetNamespace: apps")],
      at: "apps/web.yaml:11",
      names: "HelmRelease apps/web",
    },
    valid: { when: "with the name pinned", also: [append(RELEASE, "  releaseName: web")] },
  },
  plan(plan, change) {
    return [
      ...plan.releases.flatMap((release) => ofNewIdentity(release, plan, change)),
      ...[...renamedReleases(plan)].map(([old, now]) => ofRenamed(plan, old, now)),
      ...plan.interim.releases.flatMap((release) => ofInterim(plan, release)),
    ];
  },
});
