// Why what Git declares is not running in a live cluster, and the command that gets it going.

import { knownObject } from "../../../build/declared/known-objects.js";
import { nameLocation } from "../../../build/declared/locations.js";
import { isLeftAlone, isSuspended } from "../../../build/declared/markers.js";
import { type Declared, isUnknownText, type Resource } from "../../../build/declared/model.js";
import { describeObject, isFluxKustomization, isHelmRelease, qualifiedName } from "../../../flux/kube-object.js";
import type { Verdict } from "../../../flux/verdict.js";
import { countOf } from "../../../lib/phrases.js";
import type { LiveCluster } from "../../../load/cluster-facts/live-cluster.js";
import { commitIn, describeCondition, type FluxStatus, RECONCILE } from "../../../load/cluster-facts/status.js";
import type { Problem } from "../../../plan/problem.js";
import { fluxCommand, kubectlCommand } from "../../shared/flux-commands.js";
import { stalledRelease } from "../release-stalled.js";

const SOURCES = ["GitRepository", "OCIRepository", "HelmRepository", "Bucket", "HelmChart"];
const BOOTSTRAP = "bootstrap Flux in this cluster";

/** A problem of a HelmRelease also gives it a verdict. */
export interface NotRunning extends Problem {
  readonly verdict: Verdict;
}

type Explanation = Pick<NotRunning, "rule" | "severity" | "verdict" | "message" | "help" | "notes">;

function held(message: string, help: string): Explanation {
  return { rule: "not-running", severity: "warning", verdict: "held", message, help };
}

function suspension(declared: Declared, object: Resource): Explanation {
  const isInGit = isSuspended(object);
  return {
    rule: "suspended",
    severity: "warning",
    verdict: "held",
    message: `${describeObject(object)} is suspended ${isInGit ? "in Git" : "in the cluster, though not in Git"}, so no change gets past it`,
    help: isInGit
      ? "remove suspend from its manifest; the next apply would undo `flux resume`"
      : `run \`${fluxCommand(declared, "resume", object)}\``,
  };
}

export function failure(declared: Declared, object: Resource, { failure }: FluxStatus): Explanation | undefined {
  if (!failure) return undefined;
  const isRelease = isHelmRelease(object);
  const subject = describeObject(object);
  if (failure.reason === "DependencyNotReady") {
    const help = `make that dependency ready, and then run \`${fluxCommand(declared, "reconcile", object)}\``;
    return held(`${subject} is waiting (${describeCondition(failure)})`, help);
  }
  const flags = isRelease || isFluxKustomization(object) ? ["--with-source"] : [];
  return {
    rule: "not-running",
    severity: "error",
    verdict: "fail",
    message: `${subject} is failing (${describeCondition(failure)})`,
    help: `once the cause is gone, run \`${fluxCommand(declared, "reconcile", object, ...flags)}\``,
    notes: failure.message ? [] : [`\`${kubectlCommand(declared, "describe", object)}\` shows Flux's message`],
  };
}

/** A release in progress, a source that has not fetched the audited commit, or a Kustomization that has not applied what its source has. */
async function lag(
  declared: Declared,
  live: LiveCluster,
  object: Resource,
  status: FluxStatus,
): Promise<Explanation | undefined> {
  const reconcile = `\`${fluxCommand(declared, "reconcile", object)}\``;
  if (isHelmRelease(object) && status.isInProgress)
    return held(`${describeObject(object)} is still being deployed`, `wait; ${reconcile} returns when it is done`);
  const pending = (what: string): Explanation =>
    held(`${describeObject(object)} ${what}`, `wait for its next interval, or run ${reconcile}`);
  if (isFluxKustomization(object)) {
    const revision = live.statusOf(status.source)?.artifact?.revision;
    return revision && revision !== status.appliedRevision ? pending(`has not applied ${revision} yet`) : undefined;
  }
  const { repository, head } = declared.request.workspace.revisions;
  const fetched = object.kind === "GitRepository" ? commitIn(status.artifact?.revision) : undefined;
  if (!fetched || !repository || !head.commit || !(await repository.commitOf(fetched))) return undefined;
  if ((await declared.sources.resolve(object, { path: "", fetch: false })).relation !== "delivers") return undefined;
  const behind = await repository.ask(["rev-list", "--first-parent", `${fetched}..${head.commit}`]);
  if (behind.length === 0) return undefined;
  return {
    ...pending(`is at ${fetched.slice(0, 7)}, ${countOf(behind.length, "commit")} behind ${head.commit.slice(0, 7)}`),
    notes: ["Flux sees only what has been pushed to the branch that it follows"],
  };
}

function absence(declared: Declared, live: LiveCluster, object: Resource): Explanation | undefined {
  const isNameKnown = !isUnknownText(object, qualifiedName(object));
  if (!isNameKnown || isLeftAlone(object) || knownObject(declared, object) !== "absent") return undefined;
  const what = `${describeObject(object)} is in Git, but not in the cluster`;
  const owner = declared.owners.get(object.ownerId);
  if (owner?.kind === "Kustomization" && live.statusOf(owner))
    return held(what, `run \`${fluxCommand(declared, "reconcile", owner, "--with-source")}\``);
  // Only the root is reported, since everything below it is missing for that one cause.
  if (owner?.parentId !== undefined) return undefined;
  if (owner?.manifest) return owner.manifest.key === object.key ? held(what, BOOTSTRAP) : undefined;
  const hasFlux = [...live.statuses.values()].some(({ kind }) => kind === "Kustomization");
  return held(what, hasFlux ? "reconcile the Kustomization that applies it, with --with-source" : BOOTSTRAP);
}

function leftAlone(declared: Declared, object: Resource): Explanation {
  const [annotate, label] = ["annotate", "label"].map(
    (verb) => `${kubectlCommand(declared, verb, object)} ${RECONCILE}-`,
  );
  return held(
    `${describeObject(object)} has ${RECONCILE}: disabled in the cluster, so Flux does not apply its manifest`,
    `run \`${annotate} && ${label}\``,
  );
}

async function explain(declared: Declared, live: LiveCluster, object: Resource): Promise<Explanation | undefined> {
  const status = live.statusOf(object);
  if (!status) return absence(declared, live, object);
  if (status.isSuspended) return suspension(declared, object);
  if (status.isLeftAlone && !isLeftAlone(object)) return leftAlone(declared, object);
  const stalled = stalledRelease(declared, object);
  if (stalled) return { ...stalled, rule: "release-stalled", severity: "warning", verdict: "fail" };
  return failure(declared, object, status) ?? lag(declared, live, object, status);
}

/** One problem for each source, Kustomization and release that does not run what Git declares. */
export async function notRunning(declared: Declared): Promise<NotRunning[]> {
  const { facts, index, clusterRoot } = declared;
  if (!facts.live) return [];
  const objects = [...SOURCES, "Kustomization", "HelmRelease"].flatMap((kind) => index.ofKind(kind));
  const problems: NotRunning[] = [];
  for (const object of objects.filter(({ target }) => target === "")) {
    const explanation = await explain(declared, facts.live, object);
    if (explanation)
      problems.push({
        ...explanation,
        subject: object,
        object,
        cluster: clusterRoot.name,
        locations: [nameLocation(object, "")],
      });
  }
  return problems;
}
