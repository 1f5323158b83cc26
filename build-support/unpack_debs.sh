#!/usr/bin/env bash
# usage: unpack_debs.sh FOLDER PACKAGE...
# Adds the files of apt's packages to FOLDER, with no root. If one fails, none is added.
set -euo pipefail

folder=$(realpath -m "$1")
shift
work=$folder.partial
rm -rf "$work"
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{lists/partial,cache,files}
cd "$work"

# Lists of its own, since the system's may be absent or stale, and only root can renew them.
apt=(apt-get -qq -o "APT::Sandbox::User=$(id -un)"
  -o "Dir::State::Lists=$work/lists" -o "Dir::Cache=$work/cache")
"${apt[@]}" update
"${apt[@]}" download "$@"

[[ ! -d $folder ]] || cp -a "$folder/." files
for package in *.deb; do dpkg-deb --extract "$package" files; done
rm -rf "$folder"
mv files "$folder"
