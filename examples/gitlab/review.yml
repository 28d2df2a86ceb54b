# Add this to .gitlab-ci.yml. docs/reference/runners.md says what to fill in.
#
# A merge request's pipeline runs the change's own version of this file. Whoever can push a branch can therefore read
# the vendors' keys, so give them only to a project whose members you trust with them.
paircode-review:
  image: rust:1.95.0-trixie
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  interruptible: true
  variables:
    GIT_DEPTH: "0" # for the merge base
  before_script:
    # A fork's merge request is not reviewed, so it fails. Do not start its pipeline in this project, which has the keys.
    - test "$CI_MERGE_REQUEST_SOURCE_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID"
    - >-
      cargo install --locked --git "${PAIRCODE_GIT_URL:?set it to a git URL of paircode}"
      --rev "${PAIRCODE_COMMIT:?set it to a commit of paircode}" paircode
    - apt-get update && apt-get install --yes nodejs npm
    - npm install --global @anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3
  script:
    # The settings that are trusted are the base's. The change is read from git, and is not run.
    - git checkout --quiet --detach "$CI_MERGE_REQUEST_DIFF_BASE_SHA"
    - paircode trust
    - paircode review --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --head "$CI_COMMIT_SHA" --foreground --fail-on major
