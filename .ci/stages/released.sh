#!/usr/bin/env bash
# Builds the programs of the last release against today's library, after the upgrade steps of CHANGELOG.md.
source .ci/common.sh

commit=dd34e55 # 0.2

prepare default
if ! git cat-file -e "$commit^{commit}"; then
  echo "This clone lacks the commit $commit. Fetch the whole history."
  exit 77
fi
folder=$scratch/released-$commit
mkdir -p "$folder"
git archive "$commit" examples test/package | tar -x -C "$folder"
sed -i -E 's/find_package\(cudnnkit [0-9.]+/find_package(cudnnkit 0.3/' "$folder/test/package/CMakeLists.txt"
test/release/check.sh "$default_build" "$folder"
