import type { Repository } from "../../lib/git/repository.js";
import { type JsonObject, stringAt } from "../../lib/json.js";
import { highestMatch } from "../../lib/semver.js";

/**
 * The fields of `spec.ref`, highest precedence first. For OCI: source-controller v1.9.1, ocirepository_controller.go.
 */
export const GIT_REF_PRECEDENCE = ["commit", "name", "tag", "semver", "branch"] as const;
export const OCI_REF_PRECEDENCE = ["digest", "semver", "tag"] as const;

/** The one ref that a GitRepository follows. */
export interface FollowedRef {
  readonly type: "commit" | "name" | "tag" | "semver" | "branch";
  readonly value: string;
}

export function followedRef(spec: JsonObject): FollowedRef {
  const type = GIT_REF_PRECEDENCE.find((field) => stringAt(spec, "ref", field)) ?? "branch";
  const value = stringAt(spec, "ref", type) || "master";
  const [, namespace, short] = (type === "name" && /^refs\/(heads|tags)\/(.+)$/.exec(value)) || [];
  return short ? { type: namespace === "heads" ? "branch" : "tag", value: short } : { type, value };
}

/** `tag v1.0.0` */
export function describeRef({ type, value }: FollowedRef): string {
  return `${{ commit: "commit", name: "ref", tag: "tag", semver: "tags matching", branch: "branch" }[type]} ${value}`;
}

/** The commit that `ref` stands for in the local clone, if it has it. */
export async function findLocally(repository: Repository, { type, value }: FollowedRef): Promise<string | undefined> {
  switch (type) {
    case "commit":
      return /^[0-9a-f]{7,64}$/i.test(value) ? repository.commitOf(value) : undefined;
    case "name":
      return value.startsWith("refs/") ? repository.commitOf(value) : undefined;
    case "tag":
      return repository.commitOf(`refs/tags/${value}`);
    case "branch":
      return (await repository.commitOf(`refs/remotes/origin/${value}`)) ?? repository.commitOf(`refs/heads/${value}`);
    case "semver": {
      const tags = await repository.ask(["for-each-ref", "--format=%(refname:strip=2)", "refs/tags"]);
      const tag = highestMatch(tags, value);
      return tag && repository.commitOf(`refs/tags/${tag}`);
    }
  }
}
