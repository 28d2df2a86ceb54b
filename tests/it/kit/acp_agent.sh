#!/bin/sh
# An agent that speaks the Agent Client Protocol as far as an approving reply. A test's own lines follow, and may call
# the functions below.
# shellcheck disable=SC2317,SC2329

send() { printf '{"jsonrpc":"2.0",%s}\n' "$1"; }
receive() {
  read -r line
  id=$(printf '%s' "$line" | sed 's/.*"id":\("[^"]*"\|[0-9]*\).*/\1/')
}
update() { send "\"method\":\"session/update\",\"params\":{\"sessionId\":\"s\",\"update\":{$1}}"; }
say() { update "\"sessionUpdate\":\"agent_message_chunk\",\"content\":{\"type\":\"text\",\"text\":\"$1\"}"; }
# end STOP_REASON
end() { send "\"id\":$id,\"result\":{\"stopReason\":\"$1\"}"; }
# ask KIND PATH_OR_COMMAND: notes which option was chosen.
ask() {
  options='[{"optionId":"always","name":"a","kind":"allow_always"},{"optionId":"yes","name":"y","kind":"allow_once"},{"optionId":"no","name":"n","kind":"reject_once"}]'
  places="[{\"path\":\"$PWD/$2\"}]"
  [ "$1" != execute ] || places='[]'
  tool="{\"toolCallId\":\"$1 $2\",\"kind\":\"$1\",\"title\":\"$2\",\"locations\":$places}"
  send "\"id\":1,\"method\":\"session/request_permission\",\"params\":{\"sessionId\":\"s\",\"toolCall\":$tool,\"options\":$options}"
  read -r line
  printf '%s' "$line" | sed 's/.*"optionId":"\([a-z]*\)".*/\1 /' >>"$NOTES/answers"
}

receive
send "\"id\":$id,\"result\":{\"protocolVersion\":1}"
receive
send "\"id\":$id,\"result\":{\"sessionId\":\"s\"}"
receive
say 'I looked at all of it. {\"findings\": [], \"verdict\": \"agree\"}'
