# Copy this to .github/workflows/. docs/reference/runners.md says what to fill in.
name: paircode review

# This event gives a fork's pull request no secret. The change is never checked out or run: the agents only read it.
on:
  pull_request:
    types: [opened, reopened, synchronize, ready_for_review]

permissions: {}

concurrency:
  group: paircode-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

env:
  PAIRCODE_GIT_URL: ${{ vars.PAIRCODE_GIT_URL }}
  PAIRCODE_COMMIT: ${{ vars.PAIRCODE_COMMIT }}

jobs:
  review:
    name: Review
    runs-on: ubuntu-24.04
    timeout-minutes: 45
    permissions:
      contents: read
      pull-requests: write # to post the findings
    steps:
      # GitHub counts a skipped job as passed, so what cannot be reviewed fails.
      - name: Refuse a fork
        if: github.event.pull_request.head.repo.full_name != github.repository
        run: |
          echo "::error::A fork's pull request gets no keys. Review it with paircode review --pr N on your machine."
          exit 1

      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0 # for the merge base
          persist-credentials: false

      - name: Install paircode and the agents
        run: |
          rustup toolchain install 1.95.0 --profile minimal --no-self-update
          cargo +1.95.0 install --locked --git "${PAIRCODE_GIT_URL:?set it to a git URL of paircode}" \
            --rev "${PAIRCODE_COMMIT:?set it to a commit of paircode}" paircode
          cp -r .github/agents "$RUNNER_TEMP"
          npm ci --prefix "$RUNNER_TEMP/agents"
          echo "$RUNNER_TEMP/agents/node_modules/.bin" >> "$GITHUB_PATH"

      - name: Trust the base's settings, and let git use the token of gh
        run: |
          paircode trust
          git config credential.helper '!gh auth git-credential'

      - name: Review
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GH_TOKEN: ${{ github.token }}
          PULL_REQUEST: ${{ github.event.pull_request.number }}
        run: >-
          exec paircode review --pr "$PULL_REQUEST" --post --foreground --fail-on major --format sarif
          > "$RUNNER_TEMP/paircode.sarif"

      - name: Keep the findings
        if: ${{ !cancelled() }}
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: paircode-sarif
          path: ${{ runner.temp }}/paircode.sarif
