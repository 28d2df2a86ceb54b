#!/usr/bin/env bash
# Builds paircode and drives a real topic through research and plan, in the folder that you run it from.
# It installs git, a C compiler and Rust if they are missing.
# It uses the agent CLIs that you have. With none, it sets up Ollama and a small local model first.
#
#   examples/first-run.sh ["topic"] [more flags for paircode drive]
#
# PAIRCODE_EXAMPLE_MODEL names another model of Ollama's library. All that is fetched goes into one folder.
set -euo pipefail

source=$(cd "$(dirname "$0")/.." && pwd)
cache=${XDG_CACHE_HOME:-$HOME/.cache}/paircode-example
model=${PAIRCODE_EXAMPLE_MODEL:-qwen2.5-coder:3b}
spare=HuggingFaceTB/SmolLM2-360M-Instruct
topic=${1:-"How should a command-line tool report a mistake in a configuration file?"}
[ $# -eq 0 ] || shift

has() { command -v "$1" >/dev/null; }
fail() { echo "error: $1" >&2; exit 1; }

get_ollama() {
  PATH=$PATH:$cache/ollama/bin:$cache/ollama
  has ollama && return
  if has micromamba; then
    micromamba create --yes --quiet --prefix "$cache/ollama" --channel conda-forge 'ollama=*=cpu*' >/dev/null
  elif has brew; then
    brew install ollama
  else
    case $(uname -sm) in
      'Linux x86_64') archive=ollama-linux-amd64.tar.zst ;;
      'Linux aarch64') archive=ollama-linux-arm64.tar.zst ;;
      *) archive=ollama-darwin.tgz ;;
    esac
    mkdir -p "$cache/ollama"
    curl --fail --location -o "$cache/$archive" "https://ollama.com/download/$archive" && tar -xf "$cache/$archive" -C "$cache/ollama" && rm "$cache/$archive"
  fi
  has ollama
}

# For a network that reaches Hugging Face and not Ollama's library.
import_spare() {
  mkdir -p "$cache/spare"
  for file in config.json model.safetensors tokenizer.json tokenizer_config.json special_tokens_map.json; do
    curl --fail --silent --show-error --location -o "$cache/spare/$file" "https://huggingface.co/$spare/resolve/main/$file" || return
  done
  printf 'FROM %s\nTEMPLATE "<|im_start|>user\n{{ .Prompt }}<|im_end|>\n<|im_start|>assistant\n"\nPARAMETER stop <|im_end|>\nPARAMETER num_predict 400\n' \
    "$cache/spare" >"$cache/Modelfile"
  ollama create smollm2-spare -f "$cache/Modelfile" 2>/dev/null && rm -r "$cache/spare"
}

# shellcheck source=packaging/prerequisites.sh
source "$source/packaging/prerequisites.sh"
need_programs git:git cc:build-essential curl:curl
need_rust "$source"

flags=(--flow "research,plan")
if has claude || has codex || has gemini; then
  echo "This will build paircode, and use the agent CLIs that you have, on your accounts."
else
  echo "No agent CLI was found. This will build paircode, and fetch what is missing of these into $cache:"
  echo "  - Ollama (from conda-forge, Homebrew or ollama.com; up to 2 GB)"
  echo "  - the model $model (the default is 2 GB), or if that cannot be had, $spare (700 MB)"
  echo "A model this small writes and reviews badly. The report will say what really happened."
  mkdir -p "$cache"
  get_ollama || fail "Ollama could not be set up; install it from https://ollama.com/download, and run this again"
  # A server of its own, so that yours and its models are left alone.
  export OLLAMA_HOST=127.0.0.1:${PAIRCODE_EXAMPLE_PORT:-11439} OLLAMA_MODELS=$cache/models OLLAMA_NO_CLOUD=1
  ollama serve >"$cache/ollama.log" 2>&1 &
  server=$!
  trap 'kill "$server" 2>/dev/null' EXIT
  until ollama list >/dev/null 2>&1; do
    kill -0 "$server" 2>/dev/null || fail "Ollama did not start; see $cache/ollama.log"
    sleep 0.2
  done
  if ! ollama show "$model" >/dev/null 2>&1 && ! ollama pull "$model"; then
    model=smollm2-spare
    ollama show "$model" >/dev/null 2>&1 || import_spare || fail "no model could be fetched; check the network, and run this again"
  fi
  flags+=(--alpha "ollama:$model" --rounds 2)
fi

cargo build --release --locked --manifest-path "$source/Cargo.toml"
paircode=${CARGO_TARGET_DIR:-$source/target}/release/paircode
status=0
"$paircode" drive "$topic" "${flags[@]}" "$@" || status=$?
if [ -n "${server:-}" ] && [ "$status" -gt 3 ]; then
  # The job cannot go on without the server, which ends with this script.
  "$paircode" stop
fi
echo "To keep paircode: cargo install --locked --path $source"
exit "$status"
