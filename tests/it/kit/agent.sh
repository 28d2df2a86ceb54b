#!/bin/sh
# A scripted agent. A test's own lines are in $NOTES/script.sh, and may call the functions below, each of which
# replies and exits. What the script leaves alone gets an agreeable reply.
# shellcheck disable=SC2016,SC2317,SC2329

at="$PAIRCODE_AGENT/$PAIRCODE_STAGE/$PAIRCODE_STEP/$PAIRCODE_ROUND"
prompt="$NOTES/prompt-$$"
cat >"$prompt"
echo "$at $$" >>"$NOTES/calls"

# Waits until the test has made this note.
hold() { until [ -e "$NOTES/$1" ] || [ ! -d "$NOTES" ]; do sleep 0.02; done; }
# True only the first time.
first() { mkdir "$NOTES/once-$1" 2>/dev/null; }
reply() { printf '%s\n\n```json\n%s\n```\n' "$1" "$2"; exit 0; }
each() {
  list=''
  for id in $(echo "$PAIRCODE_FINDINGS" | tr , ' '); do list="$list{\"id\": \"$id\", \"$1\": \"$2\", \"why\": \"$2 it\"},"; done
  printf '[%s]' "${list%,}"
}
# review RULING FINDINGS
review() { reply "$PAIRCODE_AGENT checked it all." "{\"findings\": [$2], \"rulings\": $(each ruling "$1"), \"verdict\": \"agree\"}"; }
# raise SEVERITY TITLE [MORE JSON]
raise() { review resolved "{\"severity\": \"$1\", \"title\": \"$2\", \"detail\": \"evidence\"${3:+, $3}}"; }
answer() { reply "VERSION-$PAIRCODE_ROUND of $PAIRCODE_STAGE" "{\"answers\": $(each answer "$1")}"; }
verdict() { reply 'It is sound.' "{\"outcome\": \"$1\", \"summary\": \"All done.\", \"next_action\": \"Ship it.\"${2:+, $2}}"; }
# sum_up PROSE [MORE JSON]: a draft or a revision that needs no verdict after it.
sum_up() { reply "$1" "{\"summary\": \"Summed up.\", \"next_action\": \"Ship it.\", \"answers\": $(each answer fixed)${2:+, $2}}"; }
# size SIZE [QUESTION ASSUMPTION]
size() {
  asked="{\"question\": \"$2\", \"assume\": \"$3\"}"
  reply Sized "{\"size\": \"$1\", \"questions\": [${2:+$asked}]}"
}
quota() { echo "retry-after: $1" >&2; exit 75; }

# shellcheck source=/dev/null
. "$NOTES/script.sh"

case $at in
  # The reason counts only if the script has made no change.
  alpha/execute/draft/*) reply DRAFT-by-alpha-in-execute '{"no_change": "It is there already."}' ;;
  */draft/*) echo "DRAFT-by-$PAIRCODE_AGENT-in-$PAIRCODE_STAGE" ;;
  alpha/*/revise/*) answer fixed ;;
  alpha/*) verdict proceed ;;
  *) review resolved '' ;;
esac
