#!/bin/sh
# Cargo compiles the project's own crates through this. It adds counters to them, and notes where a
# program that tests may start is put.

case " $* " in
  *' --crate-name build_script_'* | *' --crate-type proc-macro '*) exec "$@" ;;
  *' --crate-type bin '*) printf '%s\n' "$@" >"$PAIRCODE_COVERAGE/$$.rustc" ;;
esac
exec "$@" -Cinstrument-coverage
