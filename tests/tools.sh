#!/usr/bin/env bash
# Installs the real programs that the tests drive, at pinned versions, into a cache folder. Prints that folder.
# Nothing here touches your own installations or logins.
set -euo pipefail

tools=${PAIRCODE_TEST_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/paircode-test-tools}
npm_packages=(@anthropic-ai/claude-code@2.1.358 @openai/codex@0.177.3 @google/gemini-cli@0.72.0 opencode-ai@1.19.5 jest@29.7.0)
pip_packages=(aider-chat==0.86.2 pytest==8.3.4 uv==0.13.15)
# What the small Python projects of the tests install, with no network.
wheels=(pytest==8.3.4 setuptools==80.9.0)
conda_packages=('ollama=0.24.0=cpu*')
gh_package=gh=2.102.0
actionlint_package=actionlint=1.7.12
schema_package=check-jsonschema==0.40.0
model=HuggingFaceTB/SmolLM2-135M-Instruct

need() {
  command -v "$1" >/dev/null || { echo "error: the tests need $1 ($2); install it and run this again" >&2; exit 1; }
}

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
  python3 -m venv "$tools/$1" && "$tools/$1/bin/pip" install --quiet "${@:2}"
}

python_wheels() {
  python3 -m pip download --quiet --dest "$tools/wheels" "${wheels[@]}"
}

# from_conda NAME PACKAGE...
from_conda() {
  need micromamba "to get $1 from conda-forge"
  micromamba create --yes --quiet --prefix "$tools/$1" --channel conda-forge "${@:2}"
}

small_model() {
  mkdir -p "$tools/model"
  for file in config.json model.safetensors tokenizer.json tokenizer_config.json special_tokens_map.json; do
    curl --fail --silent --show-error --location --retry 3 -o "$tools/model/$file" "https://huggingface.co/$model/resolve/main/$file" || return
  done
}

need npm "with Node.js 20 or later"
need python3 "3.10 to 3.12, for aider"
need curl "to fetch a small model"
mkdir -p "$tools"
once npm "${npm_packages[*]}" npm install --prefix "$tools/npm" --no-audit --no-fund "${npm_packages[@]}" &
jobs=($!)
once python "${pip_packages[*]}" from_pypi python "${pip_packages[@]}" &
jobs+=($!)
once schema "$schema_package" from_pypi schema "$schema_package" &
jobs+=($!)
once wheels "${wheels[*]}" python_wheels &
jobs+=($!)
# One after the other, since they share micromamba's cache.
{
  once ollama "${conda_packages[*]}" from_conda ollama "${conda_packages[@]}"
  once gh "$gh_package" from_conda gh "$gh_package"
  once actionlint "$actionlint_package" from_conda actionlint "$actionlint_package"
} &
jobs+=($!)
once model "$model" small_model &
jobs+=($!)
for job in "${jobs[@]}"; do wait "$job"; done
echo "$tools"
