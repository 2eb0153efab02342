# preflux works out the change itself (always_run, no file names), since pre-commit leaves out deleted files.
# verbose shows the warnings of a run that passes.
- id: preflux
  name: preflux
  description: Say what Flux will do with what is staged, and what it will silently not do
  entry: preflux hook pre-commit
  language: node
  stages: [pre-commit, manual]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0
- id: preflux-push
  name: preflux (push)
  description: Say what Flux will do with what is being pushed, and what it will silently not do
  entry: preflux hook pre-push
  language: node
  stages: [pre-push]
  always_run: true
  pass_filenames: false
  verbose: true
  minimum_pre_commit_version: 3.2.0
