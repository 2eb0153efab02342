import { PrefluxError } from "../../lib/errors.js";
import { globCompiler, globExcess } from "../../lib/glob.js";
import { parseVersion, type Version } from "../../lib/version.js";
import { type ConfigSource, NO_CONFIG } from "./config-source.js";
import { withInherited } from "./inherit.js";
import type { CheckOptions } from "./options.js";
import { type Config, RULE_IDS } from "./prefluxrc.js";
import type { Severity } from "./severity.js";
import { suggestion } from "./suggest.js";

export interface GivenVersion {
  readonly version: Version;
  /** The flag, or the config file. */
  readonly givenBy: string;
  readonly byFlag: boolean;
}

export interface ClusterSettings {
  readonly flux: GivenVersion | undefined;
  readonly kube: GivenVersion | undefined;
  /** The flux CLI that is used with it. */
  readonly cli: GivenVersion | undefined;
}

export interface Suppression {
  readonly rule: string;
  readonly name: string | undefined;
}

/** Flags and `.prefluxrc`, validated and put together. */
export interface Settings {
  readonly config: Config;
  readonly source: ConfigSource;
  readonly targetBranch: string | undefined;
  readonly accepted: readonly Suppression[];
  forCluster(name: string): ClusterSettings;
  /** Undefined if the rule keeps its own severity. */
  severityOf(rule: string, cluster: string): Severity | "off" | undefined;
  isExcluded(path: string): boolean;
}

/** No Flux 2 runs on Kubernetes 1.9 or older, so 1.3 is a 1.30 that YAML has read as a number. */
function requireWholeMinor(kube: GivenVersion | undefined): GivenVersion | undefined {
  if (!kube || kube.version.minor >= 10) return kube;
  throw new PrefluxError(
    `${kube.givenBy} gives Kubernetes ${kube.version.text}, which is older than any that Flux runs on`,
    "Give one such as 1.30. In a workflow file, quote it, or YAML drops the last zero.",
  );
}

export function versionFromFlag(flag: string, text: string | undefined): GivenVersion | undefined {
  if (text === undefined) return undefined;
  const version = parseVersion(text);
  const isKube = flag === "--kube-version";
  if (version && (isKube ? version.major === 1 : version.major !== 1)) return { version, givenBy: flag, byFlag: true };
  const [product, example] = isKube ? ["Kubernetes", "1.30 or v1.30.4-eks-a737599"] : ["Flux", "2.6 or v2.6.4"];
  throw new PrefluxError(`${flag} "${text}" is not a ${product} version`, `Give one such as ${example}.`);
}

export function configuredSeverity(config: Config, rule: string, cluster = ""): Severity | "off" | undefined {
  return config.clusters?.[cluster]?.rules?.[rule] ?? config.rules?.[rule];
}

function versionFromFile(name: string, text: string | undefined): GivenVersion | undefined {
  const version = text === undefined ? undefined : parseVersion(text);
  return version && { version, givenBy: name, byFlag: false };
}

/** `RULE` or `RULE:NAME`; undefined if there is no such rule. */
export function parseSuppression(text: string): Suppression | undefined {
  const [, rule = "", name] = /^([^:]*)(?::(.+))?$/.exec(text.trim()) ?? [];
  return RULE_IDS.includes(rule) ? { rule, name } : undefined;
}

export function unknownRule(text: string, usedAs: string): PrefluxError {
  const meant = suggestion(text.split(":")[0] ?? "", RULE_IDS);
  const nextStep = meant ? `Did you mean ${meant}?` : "`preflux rules` lists them.";
  return new PrefluxError(`${usedAs} "${text}" names no rule`, nextStep);
}

async function excluder(patterns: readonly string[], name: string): Promise<(path: string) => boolean> {
  if (patterns.length === 0) return () => false;
  for (const pattern of patterns) {
    const excess = globExcess(pattern);
    if (excess) throw new PrefluxError(`${name}: the exclude pattern ${pattern} ${excess}`, "Simplify it.");
  }
  const matchers = patterns
    .map((pattern) => pattern.replace(/^\.?\/|\/$/g, ""))
    .flatMap((pattern) => [pattern, `${pattern}/**`])
    .map(await globCompiler());
  return (path) => matchers.some((matches) => matches(path) || matches(`${path}/`));
}

export async function makeSettings(options: CheckOptions, source = NO_CONFIG): Promise<Settings> {
  const config = withInherited(source.config, source.inherited);
  const versionFromConfig = (text?: string): GivenVersion | undefined => versionFromFile(source.name, text);
  const flux = versionFromFlag("--flux-version", options.fluxVersion);
  const kube = requireWholeMinor(versionFromFlag("--kube-version", options.kubeVersion));
  const cli = versionFromFlag("--flux-cli-version", options.fluxCliVersion) ?? versionFromConfig(config.fluxCliVersion);
  return {
    config,
    source,
    targetBranch: options.targetBranch?.replace(/^refs\/heads\//, ""),
    accepted: (options.accept ?? []).map((text) => {
      const suppression = parseSuppression(text);
      if (!suppression) throw unknownRule(text, "--accept");
      return suppression;
    }),
    forCluster(name: string): ClusterSettings {
      const cluster = config.clusters?.[name];
      return {
        flux: flux ?? versionFromConfig(cluster?.fluxVersion),
        kube: kube ?? requireWholeMinor(versionFromConfig(cluster?.kubeVersion)),
        cli,
      };
    },
    severityOf: (rule, cluster) => configuredSeverity(config, rule, cluster),
    isExcluded: await excluder(config.exclude ?? [], source.name),
  };
}
