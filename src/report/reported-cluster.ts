import type { CheckedCluster } from "../rules/rule.js";

/** What a report shows of one cluster. `audit` and `upgrade` look at one revision, so they plan no `objects`. */
export type ReportedCluster = Pick<CheckedCluster, "name" | "base" | "head" | "releases" | "unchecked"> &
  Partial<Pick<CheckedCluster, "objects">>;
