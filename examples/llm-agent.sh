#!/bin/sh
# Makes any program that turns a prompt into a reply an agent. In peers.yaml:
#
#   - id: mine
#     cli: command
#     command: [examples/llm-agent.sh, my-llm, --model, big]
#     env: [MY_LLM_API_KEY]
#
# It adds the one thing that most such programs lack: telling paircode that the quota is used up.
errors=$(mktemp)
"$@" 2>"$errors"
status=$?
cat "$errors" >&2
if [ "$status" -ne 0 ] && grep -Eqi 'quota|rate limit|429' "$errors"; then
  echo "retry-after: 900" >&2
  exit 75
fi
exit "$status"
