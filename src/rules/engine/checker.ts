import { isLeftAlone, isNeverUpdated } from "../../build/declared/markers.js";
import { type Declared, hasOwnObjects, type Resource } from "../../build/declared/model.js";
import type { RenderedRelease } from "../../build/helm/rendered-release.js";
import type { RenderedResource } from "../../build/helm/rendering/rendered.js";
import { appliedObjects } from "../../build/helm/rendering/resources.js";
import type { Workspace } from "../../build/workspace.js";
import { running } from "../../plan/cluster.js";
import type { Problem, ProblemDetails } from "../../plan/problem.js";
import type { ClusterContext, Context, Found, ResourceContext, Rule } from "../rule.js";

export function toProblem(rule: Rule, cluster: string, details: ProblemDetails): Problem {
  return { ...details, rule: rule.id, severity: details.severity ?? rule.severity, cluster };
}

/** Runs the rules' checks on one revision of one cluster. */
export class Checker {
  private readonly rules: readonly Rule[];
  private readonly context: Context;

  constructor(rules: readonly Rule[], context: Context) {
    this.rules = rules;
    this.context = context;
  }

  /** Checks these Kustomizations and ResourceSets, and what they apply. */
  async owners(ids: Iterable<string>): Promise<Problem[]> {
    const { declared, before } = this.context;
    const problems: Problem[] = [];
    for (const id of ids) {
      const owner = declared.owners.get(id);
      if (!owner || owner.kind === "HelmRelease") continue;
      await this.collect(problems, (rule) => rule.owner?.(owner, this.context));
      const context = { ...this.context, owner };
      for (const resource of hasOwnObjects(owner) ? owner.objects : []) {
        const copies = before?.declared.index.byKey.get(resource.key);
        const old = copies?.find(({ ownerId }) => ownerId === id) ?? copies?.[0];
        await this.resource(problems, resource, isNeverUpdated(resource) ? undefined : old, context);
      }
    }
    return problems;
  }

  /** Checks a release and what its chart renders. `replaced` is what runs now, if Helm upgrades that in place. */
  async release(helm: RenderedRelease, replaced?: RenderedRelease): Promise<Problem[]> {
    const problems: Problem[] = [];
    await this.collect(problems, (rule) => rule.release?.(helm, this.context));
    const context = { ...this.context, helm };
    // Helm creates hooks anew, and has a policy of its own for crds/.
    const isPatched = ({ role }: RenderedResource): boolean => role === "resource";
    const old = new Map(replaced?.render?.objects?.filter(isPatched).map((object) => [object.key, object]));
    for (const resource of helm.render ? appliedObjects(helm.render) : [])
      await this.resource(problems, resource, isPatched(resource) ? old.get(resource.key) : undefined, context);
    return problems;
  }

  async cluster(more: Pick<ClusterContext, "cluster" | "releases" | "deleted">): Promise<Problem[]> {
    const problems: Problem[] = [];
    await this.collect(problems, (rule) => rule.cluster?.({ ...this.context, ...more }));
    return problems;
  }

  private async resource(
    problems: Problem[],
    resource: Resource,
    old: Resource | undefined,
    context: ResourceContext,
  ): Promise<void> {
    if (context.owner && isLeftAlone(resource)) return;
    const applies = ({ kinds }: Rule): boolean => kinds?.includes(resource.kind) ?? true;
    await this.collect(problems, (rule) => (applies(rule) ? rule.resource?.(resource, context) : undefined));
    if (old && old.hash !== resource.hash)
      await this.collect(problems, (rule) => (applies(rule) ? rule.update?.(old, resource, context) : undefined));
  }

  private async collect(problems: Problem[], check: (rule: Rule) => Found | undefined): Promise<void> {
    for (const rule of this.rules) {
      const found = check(rule);
      if (found)
        for (const details of await found)
          problems.push(toProblem(rule, this.context.declared.clusterRoot.name, details));
    }
  }
}

/** A checker for a revision on its own, with no change to compare. */
export function checkerFor(
  workspace: Workspace,
  declared: Declared,
  rules: readonly Rule[],
  allDeclared = [declared],
): Checker {
  const cluster = running(workspace, declared);
  return new Checker(rules, { workspace, declared, cluster, before: undefined, allDeclared, skip: () => {} });
}
