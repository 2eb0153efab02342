// Compares two configs, and lists the ways in which the second makes preflux report less.
import { unique } from "../../lib/collections.js";
import type { FieldPath } from "../../lib/json.js";
import { clampPath } from "../../lib/paths.js";
import type { Config } from "../../load/config/prefluxrc.js";
import { configuredSeverity } from "../../load/config/settings.js";
import { SEVERITIES } from "../../plan/problem.js";
import { ruleOf } from "../../rules/index.js";

export interface Weakening {
  /** The field that does it, in the second config or, if `isRemoved`, in the first. */
  readonly path: FieldPath;
  readonly isRemoved: boolean;
  readonly label: string;
}

const LEVELS: readonly (string | undefined)[] = [...SEVERITIES, "off"];

function lowered(before: Config, after: Config, cluster?: string): Weakening[] {
  const [old = {}, now = {}] = [before, after].map((each) => (cluster ? each.clusters?.[cluster] : each)?.rules);
  return unique([...Object.keys(old), ...Object.keys(now)]).flatMap((rule) => {
    const [from, to] = [before, after].map((each) => configuredSeverity(each, rule, cluster) ?? ruleOf(rule)?.severity);
    if (LEVELS.indexOf(to) <= LEVELS.indexOf(from)) return [];
    const what = to === "off" ? `switches off ${rule}` : `lowers ${rule} from ${from} to ${to}`;
    const path = [...(cluster ? ["clusters", cluster] : []), "rules", rule];
    return { path, isRemoved: now[rule] === undefined, label: cluster ? `${what} in ${cluster}` : what };
  });
}

function added(
  before: Config,
  after: Config,
  key: "exclude" | "external",
  label: (entry: string) => string,
): Weakening[] {
  return (after[key] ?? []).flatMap((entry, index) =>
    before[key]?.includes(entry) ? [] : { path: [key, index], isRemoved: false, label: label(entry) },
  );
}

function removal(path: FieldPath, what: string): Weakening {
  return { path, isRemoved: true, label: `removes ${what}` };
}

function inCluster(before: Config, after: Config, name: string): Weakening[] {
  const [old, now] = [before.clusters?.[name], after.clusters?.[name]];
  if (old && !now) return [removal(["clusters", name], `the settings of the cluster ${name}`)];
  const dropped = (["path", "fluxVersion", "kubeVersion"] as const).filter((key) => old?.[key] && !now?.[key]);
  const isMoved = old?.path !== undefined && now?.path !== undefined && clampPath(old.path) !== clampPath(now.path);
  const moved = { path: ["clusters", name, "path"], isRemoved: false, label: `points ${name} at ${now?.path}` };
  return [
    ...lowered(before, after, name),
    ...dropped.map((key) => removal(["clusters", name, key], `the ${key} of ${name}`)),
    ...(isMoved ? [moved] : []),
  ];
}

export function weakenings(before: Config, after: Config): Weakening[] {
  const clusters = Object.keys({ ...before.clusters, ...after.clusters });
  const lostSources = Object.keys(before.sources ?? {}).filter((source) => after.sources?.[source] === undefined);
  return [
    ...lowered(before, after),
    ...added(before, after, "exclude", (pattern) => `excludes ${pattern}`),
    ...added(before, after, "external", (object) => `declares ${object} external`),
    ...clusters.flatMap((name) => inCluster(before, after, name)),
    ...lostSources.map((source) => removal(["sources", source], `the stand-in for ${source}`)),
    ...(before.fluxCliVersion && !after.fluxCliVersion ? [removal(["fluxCliVersion"], "fluxCliVersion")] : []),
  ];
}
