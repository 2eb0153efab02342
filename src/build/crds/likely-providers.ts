// Which releases and remote bases may bring the CRDs of an API group. Nothing here fetches or renders.

import { isHelmRelease } from "../../flux/kube-object.js";
import { remember, sortedBy, unique } from "../../lib/collections.js";
import { textOf } from "../../lib/files/span.js";
import type { Tree } from "../../lib/git/tree.js";
import { listAt, objectAt, stringAt } from "../../lib/json.js";
import { baseName, clampPath, isWithin, parentOf } from "../../lib/paths.js";
import type { Declared, Owner, Resource } from "../declared/model.js";
import type { Outline } from "../declared/outline.js";
import { objectKey, refFrom } from "../declared/resource-index.js";
import { unfetchedEntries } from "../kustomize/remote-bases.js";

/** One search for a CRD opens at most this many charts. */
export const MOST_CHARTS = 8;

/** Parts of a domain name that many unrelated API groups share. */
const COMMON_LABELS =
  /^(.{1,2}|com|org|net|dev|app|apps|api|k8s|x-k8s|cloud|config|core|crd|example|operator|storage)$/;

/** The names of projects whose API group does not resemble them, by a part of the group's domain name. */
const PROJECTS: Readonly<Record<string, readonly string[]>> = {
  argoproj: ["argo"],
  autoscaling: ["vpa", "vertical-pod"],
  bitnami: ["sealed-secrets"],
  cnpg: ["cloudnative-pg"],
  coreos: ["prometheus"],
  elastic: ["eck-"],
  elbv2: ["load-balancer-controller"],
  envoyproxy: ["envoy"],
  externaldns: ["external-dns"],
  hashicorp: ["vault"],
  nfd: ["node-feature-discovery"],
  projectcalico: ["calico", "tigera"],
  projectcontour: ["contour"],
  victoriametrics: ["victoria-metrics"],
  zalan: ["postgres-operator"],
};

/** Words that the name of a group's provider may hold, the most telling first. */
function namesLike(group: string): string[] {
  const labels = group.split(".").reverse();
  return labels.flatMap((label) => [
    ...(Object.hasOwn(PROJECTS, label) ? (PROJECTS[label] ?? []) : []),
    ...(COMMON_LABELS.test(label) ? [] : [label]),
  ]);
}

/** Whether some file has `text`. Packaged subcharts have been unpacked by the time a chart is built. */
function hasText(files: Tree, text: string, paths: Iterable<string> = files.files.keys()): boolean {
  return files
    .entries([...paths].filter((path) => /\.(ya?ml|tpl|json)$/.test(path)))
    .some(([, file]) => textOf(file).includes(text));
}

/** False only if the chart defines no kind of the group, whatever its values are. */
export function mayDefineGroup(files: Tree, group: string): boolean {
  return hasText(files, "CustomResourceDefinition") && hasText(files, group);
}

function chartPathOf({ body }: Resource): string {
  return stringAt(body, "spec", "chart", "spec", "chart") ?? stringAt(body, "spec", "chartRef", "name") ?? "";
}

/** The releases of the charts in this repository whose files hold all of `texts`. */
export function releasesOfChartsWith({ revision: { tree }, index }: Declared, ...texts: string[]): Resource[] {
  const charts = [...tree.files.keys()].filter((path) => baseName(path) === "Chart.yaml").map(parentOf);
  return charts
    .filter((chart) => texts.every((text) => hasText(tree, text, tree.pathsUnder(chart))))
    .flatMap((chart) =>
      index
        .mentioning(baseName(chart), "HelmRelease")
        .filter((object) => isHelmRelease(object) && objectAt(object.body, "spec", "chart"))
        .filter((release) => isWithin(chart, clampPath(chartPathOf(release)))),
    );
}

function releasesNamed({ index }: Declared, word: string): Resource[] {
  const namesIn = (outline: Outline): string[] => [
    ...outline.objects.flatMap(({ kind, name }) => (kind === "HelmRelease" ? name : [])),
    ...outline.stringsAt("HelmRelease", "spec", "chart", "spec", "chart"),
    ...outline.stringsAt("HelmRelease", "spec", "chartRef", "name"),
  ];
  const named = index
    .ofKindWhere("HelmRelease", (outline) => namesIn(outline).some((name) => name.includes(word)))
    .filter((object) => `${object.name} ${chartPathOf(object)}`.includes(word));
  // An operator's chart comes before the many that only use it, such as prometheus-redis-exporter.
  const rankOf = ({ name }: Resource): number => Number(name !== word && !/crd|operator|stack|controller/.test(name));
  return sortedBy(named, (release) => `${rankOf(release)} ${release.key}`);
}

const likely = new WeakMap<Declared, Map<string, string[]>>();

/** The keys of the releases whose chart in Git defines the group, and then of those that are named like it. */
export function likelyReleases(declared: Declared, group: string): string[] {
  const byGroup = remember(likely, declared, () => new Map<string, string[]>());
  return remember(byGroup, group, () => {
    const inGit = releasesOfChartsWith(declared, "CustomResourceDefinition", group);
    const named = namesLike(group).flatMap((word) => releasesNamed(declared, word));
    return unique([...inGit, ...named].map(({ key }) => key));
  });
}

/** The keys of the releases that an object waits for or is applied with, the nearest first. */
export function releasesBefore({ owners, index }: Declared, object: Resource): string[] {
  const keys = new Set([object.ownerId]);
  const releases: string[] = [];
  for (const key of keys) {
    const [owner, manifest] = [owners.get(key), index.get(key)];
    if (manifest && isHelmRelease(manifest)) {
      releases.push(key);
      keys.add(manifest.ownerId);
    } else releases.push(...(owner?.objects ?? []).filter(isHelmRelease).map((release) => release.key));
    for (const entry of listAt(manifest?.body, "spec", "dependsOn"))
      if (manifest) keys.add(objectKey(refFrom(manifest, entry, manifest.kind)));
  }
  return unique(releases);
}

/** The owners with a remote source or base that was not fetched, and that is named like the group. */
export function likelyUnfetchedOwners({ owners }: Declared, group: string): Owner[] {
  const words = [...namesLike(group), "crd"];
  return [...owners.values()].filter(({ wantsFetch, name, spec, source, inputs }) => {
    if (!wantsFetch) return false;
    const text = [name, spec.path, stringAt(source?.object?.body, "spec", "url"), ...unfetchedEntries(inputs)].join();
    return words.some((word) => text.includes(word));
  });
}
