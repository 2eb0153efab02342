// The grammar is that of github.com/distribution/reference, with which the kubelet parses an image.

import { type FieldPath, listAt, stringAt } from "../../../lib/json.js";
import type { KubeObject } from "../../kube-object.js";

export interface ImageReference {
  /** `docker.io` if the reference names none. */
  readonly registry: string;
  /** As the registry knows it: `library/nginx` for `nginx`. */
  readonly repository: string;
  readonly tag: string | undefined;
  readonly digest: string | undefined;
}

export interface InvalidImage {
  /** Continues a sentence whose subject is the reference. It quotes no part of it. */
  readonly problem: string;
}

const DEFAULT_REGISTRY = "docker.io";
const LONGEST_REPOSITORY = 255;
const HOST_PART = /^[A-Za-z0-9]([A-Za-z0-9-]*[A-Za-z0-9])?$/;
const PATH_PART = /^[a-z0-9]+(([._]|__|-+)[a-z0-9]+)*$/;
const TAG = /^\w[\w.-]{0,127}$/;
const DIGEST = /^(sha256:[a-f0-9]{64}|sha384:[a-f0-9]{96}|sha512:[a-f0-9]{128})$/;

function isRegistry(text: string): boolean {
  const host = text.replace(/:\d+$/, "");
  return /^\[[a-fA-F0-9:]+\]$/.test(host) || host.split(".").every((part) => HOST_PART.test(part));
}

/** The first part of a name is a registry if it could not be that of a repository on Docker Hub. */
function splitName(name: string): Pick<ImageReference, "registry" | "repository"> {
  const [first = "", ...rest] = name.split("/");
  const namesRegistry = rest.length > 0 && (first === "localhost" || /[.:A-Z]/.test(first));
  const registry = namesRegistry && first !== "index.docker.io" ? first : DEFAULT_REGISTRY;
  const path = namesRegistry ? rest.join("/") : name;
  return { registry, repository: registry === DEFAULT_REGISTRY && !path.includes("/") ? `library/${path}` : path };
}

function problemOf(text: string, { registry, repository, tag, digest }: ImageReference): string | undefined {
  if (/\s/.test(text)) return "has white space in it";
  if (text.includes("://")) return "starts with a URL scheme";
  if (/^[a-f0-9]{64}$/.test(text)) return "is an image ID, not a name";
  if (digest !== undefined && !DIGEST.test(digest)) return "has a digest that is not sha256: and 64 hexadecimal digits";
  if (tag === "") return "has an empty tag";
  if (tag !== undefined && !TAG.test(tag))
    return "has an invalid tag (a tag is at most 128 letters, digits, '_', '.' and '-', and starts with neither '.' nor '-')";
  // The grammar also takes a first part such as my_host.example as part of the repository.
  if (!isRegistry(registry) && !PATH_PART.test(registry)) return "has a registry that is not a host name and port";
  if (/[A-Z]/.test(repository)) return "has upper-case letters in its repository";
  if (repository.split("/").includes("")) return "has an empty part in its repository";
  if (!repository.split("/").every((part) => PATH_PART.test(part)))
    return "has a repository that is not lower-case letters and digits, separated by '/', '.', '_' or '-'";
  if (repository.length > LONGEST_REPOSITORY) return `has a repository of over ${LONGEST_REPOSITORY} characters`;
  return undefined;
}

export function parseImageReference(text: string): ImageReference | InvalidImage {
  const [, named = "", digest] = /^([^@]*)(?:@(.*))?$/s.exec(text) ?? [];
  const colon = named.lastIndexOf(":");
  const hasTag = colon > named.lastIndexOf("/");
  const name = hasTag ? named.slice(0, colon) : named;
  const reference = { ...splitName(name), tag: hasTag ? named.slice(colon + 1) : undefined, digest };
  const problem = problemOf(text, reference);
  return problem ? { problem } : reference;
}

const TEMPLATE = ["spec", "template", "spec"];

/** Where each built-in kind has the spec of its pods. */
const POD_SPECS: ReadonlyMap<string, FieldPath> = new Map([
  ["/Pod", ["spec"]],
  ["/ReplicationController", TEMPLATE],
  ["apps/DaemonSet", TEMPLATE],
  ["apps/Deployment", TEMPLATE],
  ["apps/ReplicaSet", TEMPLATE],
  ["apps/StatefulSet", TEMPLATE],
  ["batch/CronJob", ["spec", "jobTemplate", ...TEMPLATE]],
  ["batch/Job", TEMPLATE],
]);

export interface ContainerImage {
  readonly path: FieldPath;
  readonly container: string;
  readonly text: string;
  readonly isPulled: boolean;
}

/** The images of a workload's containers. A blank one is left out, since a controller is meant to fill it in. */
export function imagesOf({ group, kind, body }: KubeObject): ContainerImage[] {
  const pod = POD_SPECS.get(`${group}/${kind}`);
  if (!pod) return [];
  return ["initContainers", "containers"].flatMap((list) =>
    listAt(body, ...pod, list).flatMap((item, index) => {
      const text = stringAt(item, "image") ?? "";
      const isPulled = stringAt(item, "imagePullPolicy") !== "Never";
      const container = stringAt(item, "name") ?? "";
      return text.trim() === "" ? [] : { path: [...pod, list, index, "image"], container, text, isPulled };
    }),
  );
}
