# Copy this to .github/workflows/. docs/runners.md says what to fill in.
name: paircode queue

on:
  workflow_dispatch:
    inputs:
      list:
        description: The Markdown list of tickets
        default: TICKETS.md
        required: true

permissions:
  contents: read

env:
  LIST: ${{ inputs.list }}
  PAIRCODE_GIT_URL: ${{ vars.PAIRCODE_GIT_URL }}

jobs:
  list:
    runs-on: ubuntu-latest
    outputs:
      tickets: ${{ steps.read.outputs.tickets }}
    steps:
      - uses: actions/checkout@v4

      - name: Install paircode
        run: |
          rustup update stable
          cargo +stable install --locked --git "${PAIRCODE_GIT_URL:?set this variable to a git URL of paircode}" paircode

      # Only numbers go into the matrix. A ticket with `after:` is left for a later run, once the one before is ticked.
      - name: Read the list
        id: read
        run: |
          paircode queue --dry-run --json -- "$LIST" > "$RUNNER_TEMP/tickets.json"
          jq -r '.tickets[] | select(.state == "waits") | "::notice::Ticket \(.number) waits until \(.after) is ticked"' \
            "$RUNNER_TEMP/tickets.json"
          ready=$(jq -c '[.tickets[] | select(.state == "ready") | .number]' "$RUNNER_TEMP/tickets.json")
          echo "tickets=$ready" >> "$GITHUB_OUTPUT"

  build:
    needs: list
    if: needs.list.outputs.tickets != '[]'
    runs-on: ubuntu-latest
    timeout-minutes: 350
    permissions:
      contents: write # for refs/paircode-jobs/
    strategy:
      fail-fast: false
      max-parallel: 3 # the runners share your accounts' limits
      matrix:
        ticket: ${{ fromJSON(needs.list.outputs.tickets) }}
    steps:
      # No token that can push is left in the checkout.
      - uses: actions/checkout@v4
        with:
          persist-credentials: false

      # Add whatever the project's tests need.
      - name: Install paircode and the agents
        run: |
          rustup update stable
          cargo +stable install --locked --git "${PAIRCODE_GIT_URL:?set this variable to a git URL of paircode}" paircode
          npm install --global @anthropic-ai/claude-code @openai/codex

      - name: Read the ticket
        env:
          TICKET: ${{ matrix.ticket }}
        run: |
          paircode trust
          paircode queue --dry-run --json -- "$LIST" > "$RUNNER_TEMP/tickets.json"
          jq -er --argjson number "$TICKET" '.tickets[] | select(.number == $number) | .text' \
            "$RUNNER_TEMP/tickets.json" > "$RUNNER_TEMP/ticket.md"

      # With `exec`, the signal of a cancelled run reaches paircode.
      - name: Drive
        id: drive
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: exec paircode drive --foreground --worktree --until 5h - < "$RUNNER_TEMP/ticket.md"

      # However the job ended. `send` is given the keys so that it knows what must not travel.
      - name: Send
        if: always() && steps.drive.outcome != 'skipped'
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GH_TOKEN: ${{ github.token }}
        run: |
          paircode stop # a job that waits for a person has not ended
          paircode daemon stop
          gh auth setup-git
          paircode report >> "$GITHUB_STEP_SUMMARY"
          paircode send | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash # with pipefail
