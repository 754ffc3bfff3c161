#!/bin/bash
# Sourced by the scripts that install parts for tests and checks. It reads their one argument, DIR.

[ $# = 1 ] || { echo "usage: $0 DIR" >&2; exit 2; }
mkdir -p "$1/bin"
parts=$(cd "$1" && pwd)
PATH=$parts/bin:$PATH
scratch=$(mktemp -d "$parts/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

has() {
  local program
  for program; do command -v "$program" > /dev/null || return 1; done
}

is_root() { [ "$(id -u)" = 0 ]; }

# link FOLDER PROGRAM...
link() {
  local folder=$1 program
  shift
  for program; do ln -sfn "$folder/$program" "$parts/bin/$program"; done
}

# from_conda FOLDER PACKAGE...
from_conda() {
  [ -f "$parts/$1/installed" ] && return
  echo "installing ${*:2}" >&2
  rm -rf "${parts:?}/$1"
  micromamba create --yes --quiet --prefix "$parts/$1" --override-channels --channel conda-forge "${@:2}"
  touch "$parts/$1/installed"
}

# fetch URL ALGORITHM DIGEST: prints where the checked file is.
fetch() {
  curl --fail --location --silent --show-error --retry 3 --output "$scratch/${1##*/}" "$1" &&
    "$2sum" --check --quiet <<< "$3  $scratch/${1##*/}" >&2 &&
    echo "$scratch/${1##*/}"
}
