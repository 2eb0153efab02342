import { describeResource, isUnknownText, type Resource } from "../../build/declared/model.js";
import { releasesOf } from "../../build/helm/release.js";
import { renderAfresh } from "../../build/helm/rendered-release.js";
import { fieldLocations } from "../../build/origins/locate.js";
import type { ContainerImage, ImageReference } from "../../flux/api/kubernetes/image-reference.js";
import { imagesOf, parseImageReference } from "../../flux/api/kubernetes/image-reference.js";
import { describeObject } from "../../flux/kube-object.js";
import type { ProblemDetails } from "../../plan/problem.js";
import { append } from "../examples/edits.js";
import { CLAIM } from "../examples/repository.js";
import { defineRule, type ResourceContext } from "../rule.js";
import { hasUnseenInputs, holdsNoSecrets } from "../shared/built-in-errors.js";

/** What a template prints for a value that is missing, or that is a placeholder. */
const INCOMPLETE = /(^|[/:@])([/:@.-]|$)|[.-]([/:@]|$)|\$\{|enc\[|<|%!/i;

/** RFC 2606 reserves these names, so no registry has one. */
const RESERVED_HOST = /(^|\.)(example(\.(com|net|org))?|invalid|test)(:\d+)?$/;

function describe(
  object: Resource,
  { path, container, text }: ContainerImage,
  { helm }: ResourceContext,
  problem: string,
  help: string,
): ProblemDetails {
  const shown = holdsNoSecrets(object, helm) ? `image ${text}` : `image of container ${container}`;
  return {
    subject: helm?.release.object ?? object,
    object: helm?.release.object ?? object,
    // The words `image` and `tag` lead to the value that a change edits.
    detail: `${helm ? `${describeObject(object)} ` : ""}${container} image tag`,
    cause: text,
    message: `the ${shown} in ${describeResource(object)} ${problem}, so its pods will not start`,
    help,
    locations: fieldLocations(object, path),
  };
}

async function isNew({ key }: Resource, { text }: ContainerImage, context: ResourceContext): Promise<boolean> {
  const { before, helm, workspace } = context;
  if (!before) return false;
  const release = helm && releasesOf(before.declared).get(helm.release.object.key);
  const old = release ? (await renderAfresh(workspace, release)).render?.objects : before.declared.index.byKey.get(key);
  return !old?.some((object) => imagesOf(object).some((image) => image.text === text));
}

async function askRegistry(
  object: Resource,
  image: ContainerImage,
  { registry, repository, tag, digest }: ImageReference,
  context: ResourceContext,
): Promise<ProblemDetails[]> {
  const { workspace, helm } = context;
  const subject = helm?.release.object ?? object;
  if (!image.isPulled || RESERVED_HOST.test(registry) || !(await isNew(object, image, context))) return [];
  // Values that preflux cannot see may choose another image. The release is listed as not checked already.
  if (helm?.release.values().unknowns.length) return [];
  if (!holdsNoSecrets(object, helm)) {
    const reason = "its new images were not looked up, because their names may come from a Secret";
    context.skip({ subject, code: "unsupported", reason });
    return [];
  }
  const answer = await workspace.remote.image({ registry, repository, reference: digest ?? tag ?? "latest" });
  if (answer.status === "ok") return [];
  if (answer.status === "missing") {
    const help = `correct the ${digest ? "digest" : "tag"}, or push the image before the merge`;
    return [describe(object, image, context, "is not in its registry", help)];
  }
  const isOffline = workspace.host.offline;
  const reason = isOffline
    ? "offline, so its new images were not looked up"
    : `the image ${image.text} could not be looked up: ${answer.reason}`;
  // Offline, a notice for every new tag would only be noise.
  context.skip({
    subject,
    code: answer.code,
    reason,
    edited: isOffline ? undefined : fieldLocations(object, image.path),
  });
  return [];
}

function check(
  object: Resource,
  image: ContainerImage,
  context: ResourceContext,
): Promise<ProblemDetails[]> | ProblemDetails[] {
  const { text } = image;
  if (isUnknownText(object, text) || (context.helm && hasUnseenInputs(context.helm) && INCOMPLETE.test(text)))
    return [];
  const parsed = parseImageReference(text);
  if (!("problem" in parsed)) return askRegistry(object, image, parsed, context);
  const help = /\de\+\d+$/.test(text)
    ? "put the tag in quotes in the values: Helm prints a long number with an exponent"
    : "write it as REGISTRY/REPOSITORY:TAG, with an optional @sha256:DIGEST";
  return [describe(object, image, context, parsed.problem, help)];
}

const addPod = (image: string): ReturnType<typeof append> =>
  append(
    CLAIM,
    "---",
    "apiVersion: v1",
    "kind: Pod",
    "metadata: { name: backup }",
    "spec:",
    `  containers: [{ name: backup, image: "${image}" }]`,
  );

export default defineRule({
  id: "image-invalid",
  category: "Will fail",
  severity: "error",
  summary: "An image reference does not parse, or its registry does not have the image",
  why: "The API server accepts any text as an image. The apply succeeds, and the pods never start.",
  firesWhen:
    "A container's image does not parse. Unless offline, also when the change brings an image whose registry lists the repository but lacks the tag or digest.",
  safeWay: "Put tags in quotes in Helm values, and push an image before you merge the change that uses it.",
  headline: "Will fail",
  examples: {
    invalid: {
      change: [addPod("registry.example.com/backup:1.2.0+build5")],
      at: "apps/uploads.yaml:13",
      names: "1.2.0+build5",
    },
    valid: { when: "with a valid tag", instead: [addPod("registry.example.com/backup:1.2.0-build5")] },
  },
  async resource(resource, context) {
    if (resource.substitutionError) return [];
    return (await Promise.all(imagesOf(resource).map((image) => check(resource, image, context)))).flat();
  },
});
