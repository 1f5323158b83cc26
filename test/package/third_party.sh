#!/usr/bin/env bash
# usage: test/package/third_party.sh MESON_OPTION...
# Checks what ./run relies on when a header library is neither installed nor within Meson's reach.
set -euo pipefail

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fail() {
  echo "FAILED: $1"
  exit 1
}

mkdir "$work/source"
git -C "$root" ls-files -z --cached --others --exclude-standard |
  tar -C "$root" --null --files-from=- -c | tar -C "$work/source" -x
sed -i "s|^url = .*|url = $work/nowhere|" "$work"/source/subprojects/*.wrap
if output=$(meson setup --wrap-mode=forcefallback "$@" "$work/build" "$work/source" 2>&1); then
  fail "Meson set up a build with no header library"
fi
read -ra packages <<<"$(sed -n 's/^  apt-get install //p' <<<"$output")"
((${#packages[@]} == 3)) || fail "the error does not name three packages: $output"

unpack() { bash "$root/build-support/unpack_debs.sh" "$work/headers" "$@"; }
unpack "${packages[0]}"
unpack "${packages[@]:1}"
if unpack cudnnkit-no-such-package 2>/dev/null; then fail "an unknown package was accepted"; fi
for header in nlohmann/json.hpp CLI/CLI.hpp doctest/doctest.h; do
  [[ -f $work/headers/usr/include/$header ]] || fail "$header was not unpacked, or was lost"
done
[[ ! -e $work/headers.partial ]] || fail "a partial download was left behind"
echo "passed"
