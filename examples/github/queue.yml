# Copy this to .github/workflows/. docs/reference/runners.md says what to fill in.
name: paircode queue

on:
  workflow_dispatch:
    inputs:
      list:
        description: The Markdown list of tickets
        default: TICKETS.md
        required: true

permissions: {}

concurrency:
  group: paircode-queue

env:
  LIST: ${{ inputs.list }}
  PAIRCODE_GIT_URL: ${{ vars.PAIRCODE_GIT_URL }}
  PAIRCODE_COMMIT: ${{ vars.PAIRCODE_COMMIT }}

jobs:
  list:
    name: Read the list
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    permissions:
      contents: read
    outputs:
      tickets: ${{ steps.read.outputs.tickets }}
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Install paircode
        run: |
          rustup toolchain install 1.95.0 --profile minimal --no-self-update
          cargo +1.95.0 install --locked --git "${PAIRCODE_GIT_URL:?set it to a git URL of paircode}" \
            --rev "${PAIRCODE_COMMIT:?set it to a commit of paircode}" paircode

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
    name: Build a ticket
    needs: list
    if: needs.list.outputs.tickets != '[]'
    runs-on: ubuntu-24.04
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
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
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
        id: send
        if: always() && steps.drive.outcome != 'skipped'
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          CODEX_API_KEY: ${{ secrets.OPENAI_API_KEY }}
          GH_TOKEN: ${{ github.token }}
        run: |
          paircode stop # a job that waits for a person has not ended
          paircode daemon stop
          git config credential.helper '!gh auth git-credential'
          paircode diff > "$RUNNER_TEMP/change.patch" || :
          paircode report >> "$GITHUB_STEP_SUMMARY"
          paircode send | tee -a "$GITHUB_STEP_SUMMARY"
        shell: bash # with pipefail

      - name: Keep the change of a job that could not be sent
        if: always() && steps.send.outcome == 'failure'
        uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ticket-${{ matrix.ticket }}
          path: ${{ runner.temp }}/change.patch
