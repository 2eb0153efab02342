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
  readonly context: Context;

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
      problems.push(...(await this.run((rule) => rule.owner?.(owner, this.context))));
      const context = { ...this.context, owner };
      for (const resource of hasOwnObjects(owner) ? owner.objects.filter((each) => !isLeftAlone(each)) : []) {
        const copies = before?.declared.index.byKey.get(resource.key);
        const old = copies?.find(({ ownerId }) => ownerId === id) ?? copies?.[0];
        problems.push(...(await this.resource(resource, isNeverUpdated(resource) ? undefined : old, context)));
      }
    }
    return problems;
  }

  /** Checks a release and what its chart renders. `replaced` is what runs now, if Helm upgrades that in place. */
  async release(helm: RenderedRelease, replaced?: RenderedRelease): Promise<Problem[]> {
    const problems = await this.run((rule) => rule.release?.(helm, this.context));
    const context = { ...this.context, helm };
    // Helm recreates hooks instead of patching them, and has a separate policy for crds/.
    const isPatched = ({ role }: RenderedResource): boolean => role === "resource";
    const old = new Map(replaced?.render?.objects?.filter(isPatched).map((object) => [object.key, object]));
    for (const each of helm.render ? appliedObjects(helm.render) : [])
      problems.push(...(await this.resource(each, isPatched(each) ? old.get(each.key) : undefined, context)));
    return problems;
  }

  cluster(more: Omit<ClusterContext, Exclude<keyof Context, "cluster">>): Promise<Problem[]> {
    return this.run((rule) => rule.cluster?.({ ...this.context, ...more }));
  }

  private async resource(resource: Resource, old: Resource | undefined, context: ResourceContext): Promise<Problem[]> {
    const rules = this.rules.filter(({ kinds }) => kinds?.includes(resource.kind) ?? true);
    const problems = await this.run((rule) => rule.resource?.(resource, context), rules);
    if (!old || old.hash === resource.hash) return problems;
    return [...problems, ...(await this.run((rule) => rule.update?.(old, resource, context), rules))];
  }

  private async run(check: (rule: Rule) => Found | undefined, rules = this.rules): Promise<Problem[]> {
    const problems: Problem[] = [];
    const cluster = this.context.declared.clusterRoot.name;
    for (const rule of rules) {
      const found = check(rule);
      if (found) problems.push(...(await found).map((details) => toProblem(rule, cluster, details)));
    }
    return problems;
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
