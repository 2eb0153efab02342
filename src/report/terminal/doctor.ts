import { groupBy, unique } from "../../lib/collections.js";
import { countOf, listOf } from "../../lib/phrases.js";
import type { Tool } from "../../lib/tools/toolbox.js";
import type { ClusterSummary } from "../report.js";
import { safeLine } from "../safe-text.js";
import { SEVERITY_COLORS } from "./finding.js";
import type { UnappliedObject } from "./inventory/list.js";
import { type Colors, colorsFor, hanging, paragraphs } from "./parts.js";

/** What `preflux doctor` gives. */
export interface DoctorReport {
  schemaVersion: 1;
  /** Null when it could not be opened. */
  repository: RepositoryFacts | null;
  clusters: ClusterFacts[];
  /** The HelmReleases in Git that no cluster applies. Null unless every cluster was built. */
  unappliedReleases: UnappliedObject[] | null;
  tools: { kustomize: Tool | null; helm: Tool[]; flux: Tool | null };
  cache: { directory: string; isWritable: boolean };
  problems: DoctorProblem[];
}

export interface RepositoryFacts {
  root: string;
  isGit: boolean;
  head: string;
  base: string | null;
  /** How the base was chosen, or why there is none. */
  baseFrom: string;
  config: string | null;
}

export interface ClusterFacts extends ClusterSummary {
  foundBy: string;
  /** False when it could not be built here, so its counts and sources are unknown. */
  isBuilt: boolean;
  fluxFrom: string;
  kubeFrom: string;
  /** The Helm that its Flux embeds, and the version that preflux renders with. */
  helm: { embedded: number; used: string | null } | null;
  /** The Kustomizations and ResourceSets that did not build completely. */
  unbuilt: string[];
  sources: SourceFacts[];
}

export interface SourceFacts {
  source: string;
  relation: "delivers" | "pinned" | "elsewhere";
  follows: string | null;
}

export interface DoctorProblem {
  severity: "error" | "warning";
  message: string;
  help: string;
}

type Row = readonly [label: string, text: string];

const RELATIONS = {
  delivers: "this repository, deploys a merge",
  pinned: "this repository, pinned",
  elsewhere: "elsewhere",
} as const;

function section(title: string, rows: readonly Row[], colors: Colors): string[] {
  return [colors.bold(safeLine(title)), ...rows.map(([label, text]) => safeLine(`  ${label.padEnd(12)}${text}`))];
}

function repositoryRows({ root, isGit, head, base, baseFrom, config }: RepositoryFacts): Row[] {
  return [
    ["root", isGit ? root : `${root} (not a Git repository)`],
    ["head", head],
    ["base", `${base?.slice(0, 12) ?? "none"} (${baseFrom})`],
    ["config", config ?? "none"],
  ];
}

function sourceRows(sources: readonly SourceFacts[]): Row[] {
  const groups = groupBy(sources, ({ relation, follows }) =>
    relation === "elsewhere" || !follows ? RELATIONS[relation] : `${RELATIONS[relation]} (${follows})`,
  );
  return [...groups].map(([relation, group], index) => [
    index === 0 ? "sources" : "",
    `${relation}: ${listOf(group.map(({ source }) => source))}`,
  ]);
}

function clusterRows(cluster: ClusterFacts): Row[] {
  const { path, foundBy, helm, unbuilt } = cluster;
  const counts = `${countOf(cluster.kustomizations, "Kustomization")}, ${countOf(cluster.helmReleases, "HelmRelease")}`;
  const notBuilt = `${listOf(unbuilt)} (doctor fetches nothing; preflux build --offline says what is missing)`;
  const used = helm?.used ? `preflux renders with ${helm.used}` : "no helm was found";
  const rows: (Row | null)[] = [
    ["path", path],
    ["found by", foundBy],
    ["Flux", `${cluster.fluxVersion ?? "unknown"}, ${cluster.fluxFrom}`],
    ["Kubernetes", `${cluster.kubeVersion ?? "unknown"}, ${cluster.kubeFrom}`],
    ["contains", cluster.isBuilt ? counts : "unknown, since it was not built"],
    unbuilt.length > 0 ? ["not built", notBuilt] : null,
    helm && ["Helm", `its Flux embeds Helm ${helm.embedded}; ${used}`],
  ];
  return [...rows.filter((row) => row !== null), ...sourceRows(cluster.sources)];
}

function unappliedLines({ unappliedReleases: releases }: DoctorReport, colors: Colors): string[] {
  if (!releases?.length) return [];
  const names = listOf(unique(releases.map(({ name }) => name)), 5);
  const count = `${countOf(releases.length, "HelmRelease")} that no cluster applies`;
  return section(
    "Not applied",
    [
      ["releases", `${count}: ${names}`],
      ["", "preflux list unapplied says why"],
    ],
    colors,
  );
}

export function toolText({ version, command, foundBy }: Tool): string {
  return `${version}, ${command} (${foundBy})`;
}

function toolRows({ tools: { kustomize, helm, flux }, cache }: DoctorReport): Row[] {
  return [
    ["kustomize", kustomize ? toolText(kustomize) : "not found"],
    ...(helm.length > 0 ? helm.map(toolText) : ["not found"]).map((text): Row => ["helm", text]),
    ["flux", flux ? toolText(flux) : "not found (preflux does not need it)"],
    ["cache", cache.isWritable ? cache.directory : `${cache.directory} (not writable)`],
  ];
}

export function formatDoctor(report: DoctorReport, color: boolean): string {
  const colors = colorsFor(color);
  const problems = report.problems.map(({ severity, message, help }) => [
    `${colors.bold(colors[SEVERITY_COLORS[severity]](severity))}: ${hanging(message, 2)}`,
    `  ${hanging(help, 2)}`,
  ]);
  return paragraphs([
    report.repository ? section("Repository", repositoryRows(report.repository), colors) : [],
    ...report.clusters.map((cluster) => section(`Cluster ${cluster.name}`, clusterRows(cluster), colors)),
    unappliedLines(report, colors),
    section("Tools", toolRows(report), colors),
    ...(problems.length > 0 ? problems : [[colors.green("No problems found.")]]),
  ]);
}
