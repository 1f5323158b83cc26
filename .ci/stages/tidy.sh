#!/usr/bin/env bash
# Runs clang-tidy on every C++ source file, and through them on the headers.
source .ci/common.sh

prepare default
ninja -C "$default_build" --quiet # For the generated headers.

# A file that two targets compile is checked once. Leaving out the precompiled headers, which are
# GCC's, also shows that each file includes what it uses.
database=$scratch/tidy
mkdir -p "$database"
jq 'unique_by(.file) | map(.command |= gsub(" -fpch-preprocess| -include [^ ]+"; ""))' \
  "$default_build/compile_commands.json" >"$database/compile_commands.json"

# From version 22 it skips system headers, which more than halves its time. It would warn of
# doctest's __COUNTER__, and of what GCC 12's std::stable_sort calls.
# clang-tidy borrows a neighbour's flags for a file that this build leaves out, like the fuzzer's.
# The PyTorch example and the comparison with cudnn-frontend need headers that are not installed.
# The python stage checks the package.
sources '*.cpp' ':!examples/applications/pytorch' ':!bench/*frontend*' ':!python/' |
  xargs -0 -P "$(nproc)" -n 1 clang-tidy-22 --quiet -p "$database" \
    --extra-arg=-Wno-c2y-extensions --extra-arg=-Wno-deprecated-declarations 2>&1 |
  sed '/^[0-9]* warnings\{0,1\} generated\.$/d'
