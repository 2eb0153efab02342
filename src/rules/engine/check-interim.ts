import { type InterimBuild, interimBuilds } from "../../plan/interim-builds.js";
import { messageOf } from "../../plan/problem.js";
import { RULES } from "../index.js";
import type { Context } from "../rule.js";
import { Checker } from "./checker.js";
import { withoutConsequences } from "./consequences.js";

/**
 * A cluster's interim builds. The rules say which of them fail, but those failures are not reported, since the new spec
 * ends them.
 */
export function checkedInterimBuilds(context: Context): Promise<InterimBuild[]> {
  const { declared: head, before } = context;
  return interimBuilds({ base: before?.declared, head }, async (built) => {
    const declared = { ...head, owners: new Map([...head.owners, [built.id, built]]) };
    const problems = await new Checker(RULES, { ...context, declared, skip: () => {} }).owners([built.id]);
    const refusal = withoutConsequences(problems).find(({ stops }) => stops === built.id);
    return refusal && messageOf(refusal);
  });
}
