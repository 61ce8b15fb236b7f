# shellcheck shell=bash
# What the scripts beside this one share. Sourcing it moves to the checkout's root.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
target=$(mkdir -p "${CARGO_TARGET_DIR:-target}" && cd "${CARGO_TARGET_DIR:-target}" && pwd)
tools=$target/tools

have() { command -v "$1" >/dev/null; }

step() { printf '\n== %s (%s)\n' "$*" "$(date +%T)" >&2; }

# Finds or installs a Rust that can build for the browser. Fails if there is none to be had.
use_wasm_target() {
  local wasm=wasm32-unknown-unknown
  if [[ -n ${SAYSO_WASM_TOOLCHAIN:-} ]]; then
    [[ $SAYSO_WASM_TOOLCHAIN != none ]]
  elif [[ -d $(rustc --print target-libdir --target $wasm) ]]; then
    true
  elif [[ -d $tools/rust/lib/rustlib/$wasm ]]; then
    export SAYSO_WASM_TOOLCHAIN=$tools/rust
  elif have rustup && rustup target add $wasm >&2 2>/dev/null; then
    true
  elif have micromamba && micromamba create -qy -p "$tools/rust" -c conda-forge rust=1.96.0 rust-std-$wasm=1.96.0 >&2; then
    export SAYSO_WASM_TOOLCHAIN=$tools/rust
  else
    false
  fi
}

# Installs Debian's packages. Fails on any other system, or with no way to be root.
apt_install() {
  local root=()
  have apt-get || return
  if ((EUID != 0)); then have sudo && root=(sudo) || return; fi
  "${root[@]}" apt-get update -q >&2 && "${root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qy "$@" >&2
}

# need CHECK DEBIAN CONDA: installs a program from either source, unless the command CHECK succeeds.
need() {
  local check=$1 debian=$2 conda=$3
  export PATH=$PATH:$tools/$conda/bin
  eval "$check" && return
  apt_install "$debian" && eval "$check" && return
  if have micromamba && micromamba create -qy -p "$tools/$conda" -c conda-forge "$conda" >&2; then
    export PATH=$tools/$conda/bin:$PATH
    eval "$check" && return
  fi
  echo "Install $debian, then run this again." >&2
  return 1
}

# Installs Node, and the packages of end2end/ if they are not those of its lock file.
need_node_packages() {
  need 'have npm && node -e "process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)"' npm nodejs
  [[ end2end/node_modules/.package-lock.json -nt end2end/package-lock.json ]] || npm ci --prefix end2end --no-audit --no-fund >&2
}

need_browser() {
  [[ -n ${CHROMIUM:-} ]] || have chromium || have chromium-browser || have google-chrome ||
    apt_install chromium chromium-headless-shell || apt_install chromium || (cd end2end && npx playwright install chromium)
}

# Sets SAYSO_PROGRAMS to a directory with `sayso` and `sayso-hook`: the one that it names already, or the release build.
need_programs() {
  if [[ -z ${SAYSO_PROGRAMS:-} ]]; then
    use_wasm_target || { echo "The dashboard needs the wasm target: install rustup or micromamba." >&2 && return 1; }
    cargo build --locked --release --package sayso
  fi
  SAYSO_PROGRAMS=$(cd "${SAYSO_PROGRAMS:-$target/release}" && pwd)
}
