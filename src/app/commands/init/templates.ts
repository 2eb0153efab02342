// The texts of the files that `preflux init` writes.

/** Where a CI job gets preflux. */
export interface Distribution {
  /** `https://git.example.com/team/preflux` */
  readonly url: string;
  readonly ref: string;
}

const CONFIG = `\
# Settings for preflux. \`preflux rules\` lists the rules.
rules:
  # Both can destroy data, so they fail the check. To let a deliberate one through,
  # end a commit message with a line such as: Preflux-Accept: data-loss:apps/db
  data-loss: error
  ownership-race: error
`;

export function configText(clusters: readonly { name: string; path: string }[]): string {
  const entries = clusters.map(
    ({ name, path }) => `  ${JSON.stringify(name)}: { path: ${JSON.stringify(path || ".")} }\n`,
  );
  return entries.length > 0 ? `${CONFIG}clusters:\n${entries.join("")}` : CONFIG;
}

export const PRE_COMMIT_CONFIG = `\
repos:
  - repo: local
    hooks:
      - id: preflux
        name: preflux
        entry: preflux hook pre-commit
        language: system
        stages: [pre-commit, manual]
        always_run: true
        pass_filenames: false
        verbose: true
`;

export const PLAIN_HOOK = "#!/bin/sh\nexec preflux hook pre-commit\n";

export const EMPTY_KUSTOMIZATION = `\
# Flux scans this repository for manifests. This file keeps it from applying the CI files beside it.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: []
`;

/** A workflow's expression. */
function expression(text: string): string {
  return `\${{ ${text} }}`;
}

function install({ url, ref }: Distribution): string {
  return `npm install --global --allow-git=root git+${url}#${ref}`;
}

/** The steps around `step` that keep the cache. It is saved even when preflux fails the job. */
function withCache(version: string, step: string): string {
  const prefix = `preflux-${expression("runner.os")}-${expression("runner.arch")}-`;
  const entry = `with:
          path: ~/.cache/preflux
          key: ${prefix}${expression("github.sha")}`;
  return `\
      - uses: actions/cache/restore@${version}
        ${entry}
          restore-keys: ${prefix}
${step}
      - uses: actions/cache/save@${version}
        if: ${expression("!cancelled()")}
        ${entry}
`;
}

export function githubWorkflow({ url, ref }: Distribution, branch: string): string {
  const step = `\
      - uses: ${new URL(url).pathname.replace(/^\/|\.git$/g, "")}@${ref}
        with:
          config-from: base # so that a pull request cannot switch off its own check`;
  return `\
name: preflux

on:
  pull_request:
  merge_group:
  push: # fills the cache that pull requests start from
    branches: [${JSON.stringify(branch)}]

permissions:
  contents: read
  pull-requests: write

# Keeps a run for an older commit from overwriting the comment of a newer one.
concurrency:
  group: preflux-${expression("github.ref")}
  cancel-in-progress: ${expression("github.event_name == 'pull_request'")}

jobs:
  preflux:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v7
${withCache("v5", step)}`;
}

/** It runs the CLI, since many runners of Forgejo and Gitea cannot start an action that needs Node 24. */
export function forgejoWorkflow(name: "forgejo" | "gitea", from: Distribution, branch: string): string {
  const step = `\
      # The config comes from the base, so that a pull request cannot switch off its own check.
      - run: preflux comment --config-from base
        env:
          ${name.toUpperCase()}_TOKEN: ${expression("github.token")}`;
  // Forgejo has no `permissions`, and warns about the key.
  const permissions =
    name === "gitea" ? "permissions:\n  contents: read\n  issues: write\n  pull-requests: write\n\n" : "";
  return `\
name: preflux

on:
  pull_request:
  push: # fills the cache that pull requests start from
    branches: [${JSON.stringify(branch)}]

${permissions}jobs:
  preflux:
    runs-on: ${name === "gitea" ? "ubuntu-latest" : "docker"} # a label of your runner
    container:
      image: node:24
    steps:
      - uses: actions/checkout@v4
      - run: ${install(from)}
${withCache("v4", step)}`;
}

export function gitlabJob(from: Distribution, stage: string): string {
  return `\
preflux:
  stage: ${JSON.stringify(stage)}
  image: node:24
  needs: []
  inherit:
    default: [tags]
  interruptible: true # so that an older pipeline does not overwrite the comment of a newer one
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    # Code Quality compares a merge request with the report of its target branch.
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH && $CI_PIPELINE_SOURCE == "push"
      allow_failure: true
  variables:
    PREFLUX_CACHE_DIR: $CI_PROJECT_DIR/.preflux-cache
  cache:
    key: preflux
    paths: [.preflux-cache]
    when: always
  script:
    - ${install(from)}
    # The config comes from the base, so that a merge request cannot switch off its own check.
    - preflux comment --config-from base --format gitlab > gl-code-quality-report.json
  artifacts:
    when: always
    reports:
      codequality: gl-code-quality-report.json
`;
}
