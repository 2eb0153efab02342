import type { Problem } from "../../plan/problem.js";
import { RULES } from "../index.js";
import type { Change, Rule } from "../rule.js";
import { toProblem } from "./checker.js";

async function problemsOf(rule: Rule, change: Change): Promise<Problem[]> {
  const inPlans = change.plans.map(async (plan) =>
    ((await rule.plan?.(plan, change)) ?? []).map((details) => toProblem(rule, plan.name, details)),
  );
  const [across = [], ...others] = await Promise.all([rule.change?.(change), ...inPlans]);
  return [...across.map((details) => toProblem(rule, details.cluster, details)), ...others.flat()];
}

/** The problems to report, at their configured severity: the new ones, or all of them under `--all`. */
export async function checkChange(change: Change): Promise<Problem[]> {
  const { workspace, plans, everything } = change;
  const { settings } = workspace;
  const clusters = [...plans, ...change.removedClusters];
  const active = RULES.filter(({ id }) => clusters.some(({ name }) => settings.severityOf(id, name) !== "off"));
  const ofChange = await Promise.all(active.map((rule) => problemsOf(rule, change)));
  const ofClusters = plans.flatMap(({ problems, brought }) => (everything ? problems : brought));
  return [...ofChange.flat(), ...ofClusters].flatMap((problem) => {
    const severity = settings.severityOf(problem.rule, problem.cluster) ?? problem.severity;
    return severity === "off" ? [] : [{ ...problem, severity }];
  });
}
