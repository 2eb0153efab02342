name: preflux
description: Says what Flux will do with a change, and what it will silently not do, before you merge it
branding:
  icon: git-pull-request
  color: blue

inputs:
  github-token:
    description: Token for the pull request comment. It needs the permission pull-requests write.
    default: ${{ github.token }}
  working-directory:
    description: A directory inside the repository to check, relative to the workspace.
    default: .
  base:
    description: Compare with the merge base of this branch, tag or commit, instead of the base that the event gives.
  path:
    description: Root directories of clusters, one per line, instead of discovery.
  fleet:
    description: A checkout of the Flux repository whose clusters read this one, relative to the workspace.
  cluster:
    description: Names of the clusters to check, one per line or comma-separated. By default, all.
  flux-version:
    description: The clusters' Flux version, such as "2.6", instead of the detected one.
  kube-version:
    description: The clusters' Kubernetes version, such as "1.30". Quote it, or YAML reads 1.3.
  config:
    description: The config file, relative to the workspace, instead of .prefluxrc.
  config-from:
    description: Set it to base to read the config from the base, so that a pull request cannot switch off its own check.
    default: head
  fail-on:
    description: The lowest severity that fails the step. One of error, warning and never.
    default: error
  accept:
    description: Findings to let through, as RULE or RULE:NAME, one per line or comma-separated. They are still shown.
  offline:
    description: Download no charts, remote bases or tools. The base commit is still fetched and the comment written.
    default: "false"
  comment:
    description: Keep one comment on the pull request up to date.
    default: "true"
  comment-key:
    description: Each key has a comment of its own. Set it when several jobs run preflux on one pull request.

outputs:
  errors:
    description: The number of errors, not counting accepted ones.
  warnings:
    description: The number of warnings, not counting accepted ones.
  report:
    description: The path of the JSON report.

runs:
  using: node24
  main: dist/action/main.js
