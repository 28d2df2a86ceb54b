# shellcheck shell=bash
# Functions that install what a build needs, for tests/run and examples/first-run.sh.

# need_programs PROGRAM:PACKAGE...: installs the Debian package of each program that is missing.
need_programs() {
  local pair missing=() as_root=(env DEBIAN_FRONTEND=noninteractive)
  for pair in "$@"; do
    command -v "${pair%%:*}" >/dev/null || missing+=("${pair##*:}")
  done
  [ ${#missing[@]} -gt 0 ] || return 0
  if ! command -v apt-get >/dev/null; then
    echo "error: this needs ${missing[*]}; install that, and run this again" >&2
    return 1
  fi
  echo "installing with apt-get: ${missing[*]}" >&2
  [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
  "${as_root[@]}" apt-get update -qq
  "${as_root[@]}" apt-get install -qq --yes --no-install-recommends ca-certificates "${missing[@]}" >/dev/null
}

# has_rust VERSION: succeeds if the cargo on PATH is that version or a later one.
has_rust() {
  local found
  found=$(cargo --version 2>/dev/null | cut -d ' ' -f 2)
  [ -n "$found" ] && [ "$(printf '%s\n' "$1" "$found" | sort -V | head -n 1)" = "$1" ]
}

# need_rust CHECKOUT: puts a Rust that can build the checkout on PATH. If the machine has none, one is
# installed into a cache folder. The user's own installation and shell profile are left alone.
need_rust() {
  local version folder
  version=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$1/Cargo.toml")
  has_rust "$version" && return
  folder=${XDG_CACHE_HOME:-$HOME/.cache}/paircode-rust-$version
  PATH=$folder/bin:$PATH
  has_rust "$version" && return
  echo "installing Rust $version into $folder" >&2
  if command -v micromamba >/dev/null; then
    micromamba create --yes --quiet --prefix "$folder" --channel conda-forge "rust>=$version" >/dev/null || true
  else
    curl --fail --silent --show-error https://sh.rustup.rs |
      RUSTUP_HOME=$folder/rustup CARGO_HOME=$folder/cargo sh -s -- -y --quiet --no-modify-path --profile minimal --default-toolchain "$version" >/dev/null &&
      ln -sfn "$folder"/rustup/toolchains/*/bin "$folder/bin"
  fi
  has_rust "$version" && return
  echo "error: Rust $version could not be installed; get it from https://rustup.rs, and run this again" >&2
  return 1
}
