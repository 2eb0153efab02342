import type { Job } from "./forge.js";
import { readGitLabJob } from "./gitlab.js";
import { readWorkflowJob } from "./workflow-job.js";

/** The CI job that this process runs in, if it is one of a known forge. */
export function readJob(env: NodeJS.ProcessEnv = process.env): Job | undefined {
  if (env.GITLAB_CI) return readGitLabJob(env);
  return env.GITHUB_ACTIONS || env.FORGEJO_ACTIONS || env.GITEA_ACTIONS ? readWorkflowJob(env) : undefined;
}
