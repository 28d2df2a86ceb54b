# Copy this to .github/workflows/. docs/reference/runners.md says what to fill in.
name: paircode labelled issues

# Each run takes new issues and replies, and looks after the pull requests. No event of a pull request starts it, so no
# fork's code runs here.
on:
  issues:
    types: [labeled]
  schedule:
    - cron: "*/15 * * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: paircode-labelled

env:
  PAIRCODE_GIT_URL: ${{ vars.PAIRCODE_GIT_URL }}
  PAIRCODE_COMMIT: ${{ vars.PAIRCODE_COMMIT }}

jobs:
  queue:
    name: Work on the issues
    # Give this label to one runner only. Its disk has the jobs, from one run to the next.
    runs-on: [self-hosted, paircode]
    timeout-minutes: 1380
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          clean: false # .paircode/ stays
          fetch-depth: 0
          persist-credentials: false

      # Add whatever the project's tests need.
      - name: Install paircode and the agents
        run: |
          rustup toolchain install 1.95.0 --profile minimal --no-self-update
          cargo +1.95.0 install --locked --git "${PAIRCODE_GIT_URL:?set it to a git URL of paircode}" \
            --rev "${PAIRCODE_COMMIT:?set it to a commit of paircode}" paircode
          cp -r .github/agents "$RUNNER_TEMP"
          npm ci --prefix "$RUNNER_TEMP/agents"
          echo "$RUNNER_TEMP/agents/node_modules/.bin" >> "$GITHUB_PATH"

      - name: Trust the settings, and give git a name and the token of gh
        run: |
          paircode trust
          git config user.name paircode
          git config user.email paircode@example.com
          git config credential.helper '!gh auth git-credential'

      # A pull request that the run's own token opens starts no check, so this has a token of yours.
      - name: Work on the issues
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GH_TOKEN: ${{ secrets.PAIRCODE_GH_TOKEN }}
        run: paircode queue --label night --pr --wait --autopilot --budget 20

      - name: List the jobs, and stop the daemon
        if: always()
        run: |
          paircode list
          paircode daemon stop
