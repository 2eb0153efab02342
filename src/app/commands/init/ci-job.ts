// Decides where the CI job goes, so that the forge runs it and Flux does not apply it.
import { kustomizationFilesIn } from "../../../build/kustomize/kustomization-file.js";
import { documentsOf, textOf } from "../../../lib/files/span.js";
import type { Tree } from "../../../lib/git/tree.js";
import { stringsAt } from "../../../lib/json.js";
import { isWithin, isYamlPath } from "../../../lib/paths.js";
import type { ForgeName } from "../../forges/forge.js";
import type { IsScanned } from "./root-scan.js";
import type { Setup } from "./setup.js";
import { type Distribution, EMPTY_KUSTOMIZATION, forgejoWorkflow, githubWorkflow, gitlabJob } from "./templates.js";

const GITLAB_PIPELINE = ".gitlab-ci.yml";
const GITLAB_INCLUDE = ".gitlab/preflux.yml";
const RUNS_PREFLUX = /^[^#\n]*(\bpreflux (comment|check)\b|\buses: *\S*\/preflux@)/m;
const PURPOSE = "the CI job, which comments on each change and keeps a cache";

/** A forge reads only the first of these that exists, so making an earlier one would switch off the other workflows. */
const WORKFLOW_HOMES = {
  github: [".github"],
  forgejo: [".forgejo", ".gitea", ".github"],
  gitea: [".gitea", ".github"],
} as const;

export interface JobRequest {
  readonly setup: Setup;
  readonly tree: Tree;
  readonly isScanned: IsScanned;
  readonly from: Distribution;
  readonly branch: string;
}

/**
 * Creates a YAML file in a directory such as `.forgejo`. A scan does not look inside a directory that has a
 * kustomization file. A `.sourceignore` would not do, because its first pattern turns off Flux's default exclusions.
 */
function createUnscanned({ setup, tree, isScanned }: JobRequest, file: string, text: string): boolean {
  const [home = ""] = file.split("/");
  if (!setup.has(file) && isScanned(file) && kustomizationFilesIn(tree, home).length === 0) {
    // Hiding files that Flux applies today would make it prune their objects.
    const applied = tree.paths.find((path) => isWithin(path, home) && isYamlPath(path) && isScanned(path));
    if (applied) {
      setup.record("skipped", file, `Flux would try to apply it, since it already applies ${applied}`);
      setup.nextSteps.push(`Hide ${file} from Flux with .sourceignore, and run \`preflux init\` again.`);
      return false;
    }
    setup.create(
      `${home}/kustomization.yaml`,
      EMPTY_KUSTOMIZATION,
      "keeps Flux's scan of the root from applying the job",
    );
  }
  return setup.create(file, text, PURPOSE);
}

function addGitLabJob(request: JobRequest): boolean {
  const { setup, tree, isScanned, from } = request;
  const pipeline = tree.files.get(GITLAB_PIPELINE);
  // A job must name one of the pipeline's stages.
  const stages = (pipeline ? documentsOf(pipeline, "kustomize") : []).flatMap(({ value }) =>
    stringsAt(value, "stages"),
  );
  const stage = stages.includes("test") ? "test" : (stages.find((each) => !each.startsWith(".")) ?? "test");
  const job = gitlabJob(from, stage);
  const isAlone = !setup.has(GITLAB_PIPELINE) && !isScanned(GITLAB_PIPELINE);
  if (!(isAlone ? setup.create(GITLAB_PIPELINE, job, PURPOSE) : createUnscanned(request, GITLAB_INCLUDE, job)))
    return false;
  if (!isAlone && !setup.has(GITLAB_PIPELINE))
    setup.nextSteps.push(`Hide ${GITLAB_PIPELINE} from Flux with .sourceignore, or Flux will try to apply it.`);
  if (!isAlone)
    setup.nextSteps.push(`Add \`- local: ${GITLAB_INCLUDE}\` to the \`include:\` list of ${GITLAB_PIPELINE}.`);
  setup.nextSteps.push(
    "Add the masked CI/CD variable GITLAB_TOKEN, not protected: an access token with the scope api and the role Reporter.",
  );
  return true;
}

/** Returns whether a job was written. */
export function addJob(request: JobRequest, forge: ForgeName): boolean {
  const { setup, tree, from, branch } = request;
  const homes: readonly string[] = forge === "gitlab" ? [] : WORKFLOW_HOMES[forge];
  const home = homes.find((each) => setup.has(`${each}/workflows`)) ?? homes[0];
  const places = home ? [`${home}/workflows`] : [GITLAB_PIPELINE, ".gitlab"];
  const existing = tree.paths.find(
    (path) =>
      isYamlPath(path) &&
      places.some((place) => isWithin(path, place)) &&
      RUNS_PREFLUX.test(textOf(tree.files.get(path))),
  );
  if (existing) {
    setup.record("kept", existing, "it already runs preflux");
    return false;
  }
  if (forge === "gitlab") return addGitLabJob(request);
  const workflow = forge === "github" ? githubWorkflow(from, branch) : forgejoWorkflow(forge, from, branch);
  return createUnscanned(request, `${home}/workflows/preflux.yaml`, workflow);
}
