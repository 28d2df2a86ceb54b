# Copy this to .github/workflows/. docs/runners.md says what to fill in.
name: paircode review

# This event runs the workflow as the base branch has it, and has the repository's secrets. So the change is never
# checked out or run here: paircode fetches it, and the agents only read it.
on:
  pull_request_target:
    types: [opened, reopened, synchronize, ready_for_review]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: paircode-review-${{ github.event.pull_request.number }}
  cancel-in-progress: true

jobs:
  review:
    # Without the second line, anyone can spend your budget, and put their words before agents that hold your keys.
    if: >-
      !github.event.pull_request.draft &&
      github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    timeout-minutes: 45
    steps:
      - uses: actions/checkout@v4
        with:
          ref: ${{ github.event.pull_request.base.sha }}
          fetch-depth: 0 # for the merge base

      - name: Install paircode and the agents
        env:
          PAIRCODE_GIT_URL: ${{ vars.PAIRCODE_GIT_URL }}
        run: |
          rustup update stable
          cargo +stable install --locked --git "${PAIRCODE_GIT_URL:?set this variable to a git URL of paircode}" paircode
          npm install --global @anthropic-ai/claude-code @openai/codex

      - name: Trust the commands in the base's settings
        run: paircode trust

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
        uses: actions/upload-artifact@v4
        with:
          name: paircode-sarif
          path: ${{ runner.temp }}/paircode.sarif
