#!/usr/bin/env bash
# Do the tests of public projects pass in a confined copy? Each project is cloned and set up as its
# developers would, and then `paircode doctor` tries it. docs/develop/performance.md has the figures.
#
#   benches/projects.sh PAIRCODE FOLDER [owner/name...]
#
# It needs Python, uv, Node.js, Rust and Go. A project that is already in FOLDER is not cloned again.
set -euo pipefail

paircode=$(realpath "$1")
mkdir -p "$2"
folder=$(realpath "$2")
shift 2
wanted=" $* "
export PAIRCODE_HOME=$folder/state

pip='python3 -m venv .venv && .venv/bin/pip install'
projects="\
un33k/python-slugify     7b6d5d96c199 $pip -e . pytest
jpvanhal/inflection      88eefaacf7d0 $pip pytest
pallets/markupsafe       1251593f6b0e $pip -e . pytest
python-humanize/humanize c3a124cdeb27 $pip -e '.[tests]'
pallets/itsdangerous     672971d66a2e uv sync --frozen
pallets/click            2c8cd3ac958a uv sync --frozen
visionmedia/bytes.js     9ddc13b6c66e npm install --no-package-lock
ljharb/qs                3a890d4ecd3d npm install --no-package-lock
tj/commander.js          ba6d13ddb424 npm ci
isaacs/rimraf            b6462ea70cf0 npm ci
dtolnay/semver           8591f2344b52 cargo fetch
BurntSushi/walkdir       6fd031c82ba5 cargo fetch
rapidfuzz/strsim-rs      43d44436d598 cargo fetch
google/uuid              2d3c2a9cc518 go mod download
go-chi/chi               735ae2b87f8c go mod download
gorilla/mux              db9d1d0073d2 go mod download"

# Prints what doctor says of the tests.
try() {
  { "$paircode" doctor 2>&1 || true; } | tee -a "$log" | grep -E 'test|copy' | grep -v '^running' || true
}

while read -r -u 3 project commit set_up; do
  [[ $wanted == '  ' || $wanted == *" $project "* ]] || continue
  checkout=$folder/${project#*/}
  log=$checkout.log
  [ -d "$checkout" ] || git clone --quiet "https://github.com/$project" "$checkout"
  cd "$checkout"
  git checkout --quiet "$commit"
  echo "## $project"
  bash -c "$set_up" >"$log" 2>&1 || echo "its own set-up failed; see $log"
  try
done 3<<<"$projects"
