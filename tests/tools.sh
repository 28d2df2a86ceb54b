#!/usr/bin/env bash
# Installs the real programs that the tests drive, at pinned versions, into a cache folder. Prints that folder.
# Nothing here touches your own installations or logins.
set -euo pipefail

tools=${PAIRCODE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/paircode-test-tools}
npm_packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 jest@29.7.0)
pip_packages=(aider-chat==0.86.2 pytest==8.3.4 uv==0.13.15)
# What the small Python projects of the tests install, with no network.
wheels=(pytest==8.3.4 setuptools==80.9.0)
# The test runners that paircode sees into, and the checkers of its own probes.
runner_packages=(jest@30.2.0 mocha@11.8.0 vitest@3.2.7 typescript@5.9.3 eslint@9.39.5 @eslint/js@9.39.5 @types/node@20.19.0)
checker_packages=(pytest==9.2.0 pytest-cov==7.1.0 ruff==0.17.8 mypy==2.5.0)
go_package=go-nocgo=1.26.3
newer_python_package=python=3.13
conda_packages=('ollama=0.24.0=cpu*')
gh_package=gh=2.102.0
actionlint_package=actionlint=1.7.12
zizmor_package=zizmor==1.34.0
schema_package=check-jsonschema==0.40.0
graphql_package=@octokit/graphql-schema@16.0.0
# Only for a machine that has none, or none that fits.
micromamba_release=2.9.0-0
node_package=nodejs=22
python_package=python=3.12
model=HuggingFaceTB/SmolLM2-135M-Instruct

fail() { echo "error: $1" >&2; exit 1; }

# once NAME PIN COMMAND...: runs COMMAND unless it has succeeded for this PIN.
once() {
  local name=$1 pin=$2
  shift 2
  [ "$(cat "$tools/$name.done" 2>/dev/null)" = "$pin" ] && return
  echo "installing $pin" >&2
  rm -rf "${tools:?}/$name"
  "$@" >"$tools/$name.log" 2>&1 || { cat "$tools/$name.log" >&2; return 1; }
  echo "$pin" >"$tools/$name.done"
}

# from_pypi NAME PACKAGE...
from_pypi() {
  "$python" -m venv "$tools/$1" && "$tools/$1/bin/pip" install --quiet "${@:2}"
}

# With a venv's pip, since Debian's Python has none of its own.
python_wheels() {
  "$tools/schema/bin/pip" download --quiet --dest "$tools/wheels" "${wheels[@]}"
}

# from_conda NAME PACKAGE...
from_conda() {
  local micromamba
  if ! micromamba=$(command -v micromamba); then
    micromamba=$tools/micromamba/bin/micromamba
    once micromamba "micromamba $micromamba_release" from_mambas_releases || return
    local -x MAMBA_ROOT_PREFIX=$tools/micromamba
  fi
  "$micromamba" create --yes --quiet --prefix "$tools/$1" --override-channels --channel conda-forge "${@:2}"
}

from_mambas_releases() {
  local platform program=$tools/micromamba/bin/micromamba
  case $(uname -sm) in
    'Linux x86_64') platform=linux-64 ;;
    'Linux aarch64') platform=linux-aarch64 ;;
    *) echo "error: the tests need Linux on x86-64 or Arm" && return 1 ;;
  esac
  curl --fail --silent --show-error --location --retry 3 --create-dirs -o "$program" \
    "https://github.com/mamba-org/micromamba-releases/releases/download/$micromamba_release/micromamba-$platform" &&
    chmod +x "$program" && "$program" --version && return
  echo "error: micromamba could not be fetched; put it on PATH, and run this again"
  return 1
}

node_fits() {
  command -v npm >/dev/null && node -e 'process.exit(parseInt(process.versions.node) >= 20 ? 0 : 1)' 2>/dev/null
}

# aider takes no newer one. Debian's cannot make a venv without a further package, which has ensurepip.
fitting_python() {
  local name
  for name in python3 python3.12 python3.11 python3.10; do
    "$name" -c 'import ensurepip, sys; assert (3, 10) <= sys.version_info[:2] <= (3, 12); print(sys.executable)' 2>/dev/null && return
  done
  return 1
}

small_model() {
  mkdir -p "$tools/model"
  for file in config.json model.safetensors tokenizer.json tokenizer_config.json special_tokens_map.json; do
    curl --fail --silent --show-error --location --retry 3 -o "$tools/model/$file" "https://huggingface.co/$model/resolve/main/$file" || return
  done
}

command -v curl >/dev/null || fail "this needs curl; install it, or run tests/run, which does"
mkdir -p "$tools"
tools=$(cd "$tools" && pwd)

node_fits || once node "$node_package" from_conda node "$node_package"
# tests/run does the same.
PATH=$tools/node/bin:$PATH
if ! python=$(fitting_python); then
  once interpreter "$python_package" from_conda interpreter "$python_package"
  python=$tools/interpreter/bin/python3
fi

once npm "${npm_packages[*]}" npm install --prefix "$tools/npm" --no-audit --no-fund "${npm_packages[@]}" &
jobs=($!)
once python "${pip_packages[*]}" from_pypi python "${pip_packages[@]}" &
jobs+=($!)
{
  once schema "$schema_package" from_pypi schema "$schema_package"
  once zizmor "$zizmor_package" from_pypi zizmor "$zizmor_package"
  once graphql "$graphql_package" npm install --prefix "$tools/graphql" --no-audit --no-fund "$graphql_package"
  once wheels "${wheels[*]}" python_wheels
  once checkers "${checker_packages[*]}" from_pypi checkers "${checker_packages[@]}"
  once runners "${runner_packages[*]}" npm install --prefix "$tools/runners" --no-audit --no-fund "${runner_packages[@]}"
} &
jobs+=($!)
# One after the other, since they share micromamba's cache.
{
  once ollama "${conda_packages[*]}" from_conda ollama "${conda_packages[@]}"
  once gh "$gh_package" from_conda gh "$gh_package"
  once actionlint "$actionlint_package" from_conda actionlint "$actionlint_package"
  once go "$go_package" from_conda go "$go_package"
  once newer-python "$newer_python_package" from_conda newer-python "$newer_python_package"
} &
jobs+=($!)
once model "$model" small_model &
jobs+=($!)
# All are waited for, so that a second try does not meet an installer of the first.
status=0
for job in "${jobs[@]}"; do wait "$job" || status=$?; done
[ "$status" = 0 ] || fail "not all of the tests' tools could be installed; run this again to try the rest"
echo "$tools"
