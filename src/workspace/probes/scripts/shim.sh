#!/bin/sh
# Stands first on PATH under the name of a program, and runs that program with paircode's probes.
# A test script that sets PYTHONPATH or NODE_OPTIONS would otherwise switch them off.

name=${0##*/}
own=${0%/*}
probes=${own%/bin/*}

others=
rest=$PATH:
while [ -n "$rest" ]; do
  folder=${rest%%:*}
  rest=${rest#*:}
  [ "$folder" = "$own" ] || others=$others:$folder
done
others=${others#:}
program=$(PATH=$others command -v "$name") || { echo "sh: $name: not found" >&2; exit 127; }

# A version manager may look the program up again, and find this script.
[ "$PAIRCODE_SHIM" = "$name $$" ] && PATH=$others
export PAIRCODE_SHIM="$name $$"

go_test() {
  shift
  # Go takes this flag only as the first.
  directory=
  case $1 in
    -C) directory=$2 && shift 2 ;;
    -C=*) directory=${1#-C=} && shift ;;
  esac
  skips=
  for argument; do
    shift
    case $skips$argument in
      yes*) skips= && continue ;;
      -failfast) continue ;;
      -coverprofile | -coverpkg) [ -n "$PAIRCODE_COVERAGE" ] && skips=yes && continue ;;
      -coverprofile=* | -coverpkg=*) [ -n "$PAIRCODE_COVERAGE" ] && continue ;;
    esac
    set -- "$@" "$argument"
  done
  if [ -n "$PAIRCODE_COVERAGE" ]; then
    set -- "-coverprofile=$PAIRCODE_COVERAGE/$$.gocover" "-coverpkg=$PAIRCODE_GO_PACKAGES" "$@"
  fi
  PATH=$others exec "$program" test ${directory:+-C "$directory"} -v "$@"
}

cargo_test() {
  added=
  for argument; do
    shift
    case $argument in
      -q | --quiet | --no-fail-fast | --fail-fast) continue ;;
    esac
    set -- "$@" "$argument"
    case $added$argument in
      test | t | run) added=yes && set -- "$@" --no-fail-fast ;;
      *) continue ;;
    esac
    if [ -n "$PAIRCODE_COVERAGE" ]; then
      set -- "$@" --config "target.'cfg(all())'.runner=['$probes/rust-runner.sh']"
    fi
  done
  if [ -n "$PAIRCODE_COVERAGE" ]; then
    export RUSTC_WORKSPACE_WRAPPER="$probes/rust-compiler.sh"
    export RUSTDOCFLAGS="$RUSTDOCFLAGS -Cinstrument-coverage"
    export LLVM_PROFILE_FILE="$PAIRCODE_COVERAGE/%m.profraw"
  fi
  PATH=$others exec "$program" "$@"
}

# Only the outermost runner reports. A runner that a test starts may fail on purpose.
case "$name $1" in
  'go test' | 'cargo test' | 'cargo nextest') unset PAIRCODE_TEST_REPORTS ;;
esac

case "$name $1 $2 " in
  'go test '*) go_test "$@" ;;
  'cargo test '* | 'cargo t '* | 'cargo +'*' test ' | 'cargo nextest run ') cargo_test "$@" ;;
  go\ * | cargo\ *) ;;
  node\ *)
    case $NODE_OPTIONS in
      *"$probes"*) ;;
      *) export NODE_OPTIONS="--require \"$probes/node.cjs\" $NODE_OPTIONS" ;;
    esac
    ;;
  *)
    case $PYTHONPATH in
      *"$probes/python"*) ;;
      *) export PYTHONPATH="$probes/python${PYTHONPATH:+:$PYTHONPATH}" ;;
    esac
    ;;
esac
exec "$program" "$@"
