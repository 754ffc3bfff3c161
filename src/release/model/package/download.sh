#!/bin/bash
# Generated from the package's `downloads`. The package's own script follows.
boshpack_download() {
  local path=$1 url=$2 algorithm=$3 wanted=$4 attempt found
  mkdir -p "${path%/*}" || return
  for attempt in 1 2 3; do
    if curl --fail --location --globoff --silent --show-error --connect-timeout 30 --speed-limit 1 --speed-time 120 \
      --output "$path" "$url"; then
      found=$("${algorithm}sum" <"$path") || return
      [ "${found%% *}" = "$wanted" ] && return 0
      echo "$url has the $algorithm digest ${found%% *}, but the package's spec says $wanted" >&2
      rm -f "$path"
      return 1
    fi
    [ "$attempt" = 3 ] || sleep "$attempt"
  done
  echo "cannot download $url; build the release with --download-mirror or --embed-downloads" >&2
  return 1
}
