#!/usr/bin/env bash
# Builds the programs of each release, unchanged, against today's library.
source .ci/common.sh

releases=(d4703dd) # 0.1

prepare default
for commit in "${releases[@]}"; do
  if ! git cat-file -e "$commit^{commit}"; then
    echo "This clone lacks the commit $commit. Fetch the whole history."
    exit 77
  fi
  folder=$scratch/released-$commit
  mkdir -p "$folder"
  git archive "$commit" examples test/package | tar -x -C "$folder"
  test/release/check.sh "$default_build" "$folder"
done
