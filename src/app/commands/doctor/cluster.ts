import type { ClusterRoot, Declared, Source } from "../../../build/declared/model.js";
import { releasesOf } from "../../../build/helm/release.js";
import { chartSourceOf } from "../../../build/helm/resolving/resolve-chart.js";
import { spanOf } from "../../../build/origins/locate.js";
import { describeObject } from "../../../flux/kube-object.js";
import { defaultKubeVersion } from "../../../flux/versions/compatibility.js";
import { sortedBy, uniqueBy } from "../../../lib/collections.js";
import type { Tool } from "../../../lib/tools/toolbox.js";
import type { ClusterSettings } from "../../../load/config/settings.js";
import type { ClusterFacts, SourceFacts } from "../../../report/terminal/doctor.js";
import { fluxVersionLocations } from "../../../rules/shared/version-locations.js";
import { summaryOf } from "../check/assemble-report.js";
import { lineOf } from "../line-of.js";
import { unbuiltOwners } from "../object-names.js";

const RELATION_ORDER: readonly Source["relation"][] = ["delivers", "pinned", "elsewhere"];

/** Adds `file:line` to a text that may name the file already. */
function withLine(words: string, line: string | null): string {
  if (!line) return words;
  const file = line.replace(/^fleet:|:\d+$/g, "");
  return words.includes(file) ? words.replace(file, () => line) : `${words} (${line})`;
}

/** What is known of a cluster before it is built. */
export function rootFacts(
  { name, path, foundBy, declaredAt }: ClusterRoot,
  { flux, kube }: ClusterSettings,
): ClusterFacts {
  return {
    name,
    path: path || ".",
    foundBy: withLine(foundBy, lineOf(declaredAt)),
    isBuilt: false,
    fluxVersion: flux?.version.text ?? null,
    fluxFrom: flux ? `from ${flux.givenBy}` : "since it was not built",
    kubeVersion: kube?.version.text ?? null,
    kubeFrom: kube ? `from ${kube.givenBy}` : "give it with --kube-version or in .prefluxrc",
    kustomizations: 0,
    helmReleases: 0,
    helm: null,
    unbuilt: [],
    sources: [],
  };
}

function fluxEvidence(declared: Declared): string {
  const { settings, install, flux } = declared;
  if (settings.flux) {
    const overruled = install.version ? `; the repository says ${install.version.text}` : "";
    return `from ${settings.flux.givenBy}${overruled}`;
  }
  const line = lineOf(fluxVersionLocations(declared, "").map(spanOf)[0]);
  const evidence = `from ${withLine(install.detectedFrom, line)}`;
  if (install.assumption) return `${evidence}. ${install.assumption}`;
  return flux ? evidence : "so the newest is assumed; give it with --flux-version or in .prefluxrc";
}

async function sourcesOf(declared: Declared): Promise<SourceFacts[]> {
  const releases = [...releasesOf(declared).values()];
  const ofCharts = await Promise.all(releases.map((release) => chartSourceOf(release, false)));
  const read = [...[...declared.owners.values()].map(({ source }) => source), ...ofCharts].filter(
    (each) => each !== undefined,
  );
  const helmRepositories = releases.flatMap(({ request }) =>
    request?.sourceRef.kind === "HelmRepository"
      ? ({ ref: request.sourceRef, relation: "elsewhere", follows: null } as const)
      : [],
  );
  const facts = [...read, ...helmRepositories].map(({ ref, relation, follows }) => ({
    source: describeObject(ref),
    relation,
    follows: follows === "another ref" ? null : follows,
  }));
  const all = sortedBy(facts, ({ relation, source }) => `${RELATION_ORDER.indexOf(relation)}${source}`);
  return uniqueBy(all, ({ source }) => source);
}

export async function clusterFacts(declared: Declared, helms: readonly Tool[]): Promise<ClusterFacts> {
  const { clusterRoot, settings, behaviours, flux } = declared;
  const { observed } = declared.facts;
  const known = rootFacts(clusterRoot, settings);
  const embedded = behaviours.embedsHelm4 ? 4 : 3;
  const helm = helms.find(({ major }) => major === embedded) ?? helms[0];
  return {
    ...known,
    ...summaryOf(declared),
    isBuilt: true,
    fluxFrom: fluxEvidence(declared),
    kubeFrom: settings.kube
      ? known.kubeFrom
      : observed
        ? `from ${observed.source}`
        : `so charts see ${defaultKubeVersion(flux)}; ${known.kubeFrom}`,
    helm: { embedded, used: helm?.version ?? null },
    unbuilt: unbuiltOwners(declared),
    sources: await sourcesOf(declared),
  };
}
