import tables from "../../../../schemas/flux/kubernetes.json" with { type: "json" };
import { nearest } from "../../../lib/nearest.js";
import { compareMinors, isAtLeast, minorOf, type Version, version } from "../../../lib/version.js";
import { type KubeObject, splitApiVersion } from "../../kube-object.js";
import { builtInKinds } from "../../tables/built-in-kinds.js";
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

function listedProblem(object: KubeObject, api: BuiltInApi, kube: Version): ApiProblem | undefined {
  const { kind } = object;
  const unserved = `which Kubernetes ${minorOf(kube)} does not serve for ${kind}`;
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

export function builtInServingProblem(object: KubeObject, kube: Version): ApiProblem | undefined {
  const api = APIS[`${object.apiVersion}/${object.kind}`];
  if (api) return listedProblem(object, api, kube);
  if (compareMinors(kube, version(tables.newest)) > 0 || object.apiVersion === "") return undefined;
  const why = `in which Kubernetes ${minorOf(kube)} has no ${object.kind}`;
  if (neverExisted(object)) return notServed(object, why, adviceFor(object.kind, kube));
  if (object.group.includes(".")) return undefined;
  const siblings = [...builtInKinds().values()].filter(({ group }) => group === object.group).map(({ kind }) => kind);
  const meant = object.kind.endsWith("List") ? undefined : nearest(object.kind, siblings);
  return meant && meant !== object.kind ? notServed(object, why, `Did you mean kind ${meant}?`) : undefined;
}
