import tables from "../../../../schemas/flux/kubernetes.json" with { type: "json" };
import { editDistance, nearest } from "../../../lib/nearest.js";
import { compareMinors, isAtLeast, minorOf, type Version, version } from "../../../lib/version.js";
import { type KubeObject, splitApiVersion } from "../../kube-object.js";
import { builtInKinds } from "../../tables/built-in-kinds.js";
import { fluxReleaseOf, isNewerThanTables } from "../../tables/releases.js";
import { type ApiProblem, deprecated, notServed } from "../api-problem.js";

interface BuiltInApi {
  readonly since?: string;
  readonly deprecated?: string;
  /** Left out while the removal is only a plan. */
  readonly removed?: string;
  readonly use?: string;
}

/** By `apiVersion/Kind`. An API that has always been at v1 is not listed. */
const APIS: Readonly<Record<string, BuiltInApi>> = tables.apis;

function isListedAsServed(api: BuiltInApi, kube: Version): boolean {
  return (!api.since || isAtLeast(kube, api.since)) && !(api.removed && isAtLeast(kube, api.removed));
}

/** Advice on which API version of `kind` to use on this Kubernetes version. */
function adviceFor(kind: string, kube: Version): string {
  const listed = Object.entries(APIS).filter(([key]) => key.endsWith(`/${kind}`));
  const served = listed.filter(([, api]) => isListedAsServed(api, kube));
  const key = (served.find(([, api]) => !api.deprecated) ?? served.at(-1))?.[0];
  if (key) return `Use ${key.slice(0, key.lastIndexOf("/"))}.`;
  if (listed.length > 0) return `Kubernetes ${minorOf(kube)} has no ${kind} in any version: remove the object.`;
  const group = [...builtInKinds().values()].find((each) => each.kind === kind)?.group;
  return `Use ${group ? `${group}/` : ""}v1.`;
}

function listedProblem(object: KubeObject, api: BuiltInApi, kube: Version, named: string): ApiProblem | undefined {
  const { kind } = object;
  const unserved = `which Kubernetes ${named} does not serve for ${kind}`;
  if (api.removed && isAtLeast(kube, api.removed))
    return notServed(object, unserved, `Kubernetes ${api.removed} removed it. ${adviceFor(kind, kube)}`);
  if (api.since && !isAtLeast(kube, api.since))
    return notServed(object, unserved, `It came with Kubernetes ${api.since}: upgrade, or use an earlier API version.`);
  if (!api.deprecated || !isAtLeast(kube, api.deprecated)) return undefined;
  const since = APIS[`${api.use}/${kind}`]?.since;
  const when = since && !isAtLeast(kube, since) ? ` once the cluster is on ${since}` : "";
  const help = [api.removed && `Kubernetes ${api.removed} removes it.`, api.use && `Use ${api.use}${when}.`];
  const why = `which Kubernetes ${api.deprecated} deprecated for ${kind}`;
  return deprecated(object, why, help.filter(Boolean).join(" ") || "Watch the release notes for its successor.");
}

/** Whether it is certain that no Kubernetes version has ever served this API. */
function neverExisted({ apiVersion, group, kind }: KubeObject): boolean {
  const isKindOfGroup = builtInKinds().has(`${group}/${kind}`);
  // A CRD's group has a dot, so only Kubernetes itself can add kinds to the others.
  if (!isKindOfGroup) return !group.includes(".") && [...builtInKinds().values()].some((each) => each.kind === kind);
  const name = splitApiVersion(apiVersion).version;
  if (name === "v1") return group === "extensions";
  // The bundled data lacks some alpha and beta versions, but is complete for groups without a dot.
  return !group.includes(".") || !/^v1(alpha|beta)\d$/.test(name);
}

/** A CRD can use any group with a dot in its name, so only a near miss of one of Kubernetes' own counts there. */
function meantApi({ group, kind }: KubeObject): string | undefined {
  const known = [...builtInKinds().values()];
  if (kind.endsWith("List") || builtInKinds().has(`${group}/${kind}`)) return undefined;
  const siblings = known.filter((each) => each.group === group).map((each) => each.kind);
  const meantKind = nearest(kind, siblings);
  if (meantKind) return `kind ${meantKind}`;
  const home = group.endsWith(".k8s.io") ? known.find((each) => each.kind === kind)?.group : undefined;
  return home && editDistance(group, home) <= 3 ? `the group ${home}` : undefined;
}

function problemIn(object: KubeObject, kube: Version, named: string): ApiProblem | undefined {
  const api = APIS[`${object.apiVersion}/${object.kind}`];
  if (api) return listedProblem(object, api, kube, named);
  if (compareMinors(kube, version(tables.newest)) > 0 || object.apiVersion === "") return undefined;
  const why = `in which Kubernetes ${named} has no ${object.kind}`;
  if (neverExisted(object)) return notServed(object, why, adviceFor(object.kind, kube));
  const meant = meantApi(object);
  if (!meant) return undefined;
  return {
    ...notServed(object, why, `Did you mean ${meant}?`),
    path: [isOwnGroup(object.group) ? "kind" : "apiVersion"],
  };
}

function isOwnGroup(group: string): boolean {
  return [...builtInKinds().values()].some((each) => each.group === group);
}

/**
 * The Kubernetes minors that a cluster may run, oldest first: 30 is 1.30. Without a version, those from the oldest
 * that its Flux accepts. Without a Flux version either, those from the oldest that any Flux 2 accepts.
 */
export function candidateMinors(flux: Version | null, kube: Version | null): number[] {
  if (kube) return [kube.minor];
  const oldest = version(fluxReleaseOf(flux ?? version("2.0")).kubernetes.accepted[0] ?? tables.newest).minor;
  // A Flux that is newer than the tables may run on a Kubernetes that is, too.
  const newest = version(tables.newest).minor + Number(flux !== null && isNewerThanTables(flux));
  return Array.from({ length: newest - oldest + 1 }, (_, index) => oldest + index);
}

/** Without a Kubernetes version, an API is reported only if no candidate serves it. */
export function builtInServingProblem(
  object: KubeObject,
  flux: Version | null,
  kube: Version | null,
): ApiProblem | undefined {
  if (kube) return problemIn(object, kube, minorOf(kube));
  const minors = candidateMinors(flux, null).filter((minor) => minor <= version(tables.newest).minor);
  const inMinor = (minor: number): ApiProblem | undefined =>
    problemIn(object, version(`1.${minor}`), `1.${minors[0]} or later`);
  return minors.every((minor) => inMinor(minor)?.rule === "api-not-served") ? inMinor(minors[0] ?? 0) : undefined;
}
