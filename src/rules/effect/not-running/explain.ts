// Why what Git declares is not running in a live cluster, and the command that gets it going.

import { nameLocation } from "../../../build/declared/locations.js";
import { isSuspended } from "../../../build/declared/markers.js";
import { type Declared, lineageOf, type Resource } from "../../../build/declared/model.js";
import { describeObject, isFluxKustomization, isHelmRelease } from "../../../flux/kube-object.js";
import type { Verdict } from "../../../flux/verdict.js";
import { countOf } from "../../../lib/phrases.js";
import type { LiveCluster } from "../../../load/cluster-facts/live-cluster.js";
import { commitIn, describeCondition, type FluxStatus } from "../../../load/cluster-facts/status.js";
import type { Problem } from "../../../plan/problem.js";
import { fluxCommand, kubectlCommand } from "../../shared/flux-commands.js";
import { stalledRelease } from "../release-stalled.js";

const SOURCES = ["GitRepository", "OCIRepository", "HelmRepository", "Bucket", "HelmChart"];

/** A problem of a HelmRelease also gives it a verdict. */
export interface NotRunning extends Problem {
  readonly verdict: Verdict;
}

type Explanation = Pick<NotRunning, "rule" | "severity" | "verdict" | "message" | "help" | "notes">;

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
    const message = `${subject} is waiting (${describeCondition(failure)})`;
    const help = `make that dependency ready, and then run \`${fluxCommand(declared, "reconcile", object)}\``;
    return { rule: "not-running", severity: "warning", verdict: "held", message, help };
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

/** A source that has not fetched the audited commit, or a Kustomization that has not applied what its source has. */
async function lag(
  declared: Declared,
  live: LiveCluster,
  object: Resource,
  status: FluxStatus,
): Promise<Explanation | undefined> {
  const pending = (what: string): Explanation => ({
    rule: "not-running",
    severity: "warning",
    verdict: "held",
    message: `${describeObject(object)} ${what}`,
    help: `wait for its next interval, or run \`${fluxCommand(declared, "reconcile", object)}\``,
  });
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

async function explain(declared: Declared, live: LiveCluster, object: Resource): Promise<Explanation | undefined> {
  const status = live.statusOf(object);
  if (!status) {
    const owner = declared.owners.get(object.ownerId);
    const isOwnerThere = owner?.kind === "Kustomization" && live.statusOf(owner) !== undefined;
    // If the owner is missing too, that is the cause.
    if (declared.facts.objectOf(object) !== "absent" || (owner?.parentId !== undefined && !isOwnerThere))
      return undefined;
    const root = lineageOf(declared, object.ownerId).at(-1);
    if (!isOwnerThere && root?.manifest && root.manifest !== object) return undefined;
    return {
      rule: "not-running",
      severity: "warning",
      verdict: "held",
      message: `${describeObject(object)} is in Git, but not in the cluster`,
      help:
        owner && isOwnerThere
          ? `run \`${fluxCommand(declared, "reconcile", owner, "--with-source")}\``
          : "bootstrap Flux in this cluster",
    };
  }
  if (status.isSuspended) return suspension(declared, object);
  const stalled = stalledRelease(declared, object);
  if (stalled) return { ...stalled, rule: "release-stalled", severity: "warning", verdict: "fail" };
  return failure(declared, object, status) ?? lag(declared, live, object, status);
}

/** One problem for each source, Kustomization and release that does not run what Git declares. */
export async function notRunning(declared: Declared): Promise<NotRunning[]> {
  const { facts, index, clusterRoot } = declared;
  const objects = [...SOURCES, "Kustomization", "HelmRelease"].flatMap((kind) => index.ofKind(kind));
  const problems: NotRunning[] = [];
  for (const object of objects.filter(({ target }) => target === "")) {
    const explanation = facts.live && (await explain(declared, facts.live, object));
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
