#!/usr/bin/env bash
# Runs clang-tidy on every C++ source file, and through them on the headers.
source .ci/common.sh

prepare default
ninja -C "$default_build" --quiet # For the generated headers.

# A file that two targets compile is checked once.
database=$scratch/tidy
mkdir -p "$database"
jq 'unique_by(.file)' "$default_build/compile_commands.json" >"$database/compile_commands.json"

# clang-tidy borrows a neighbour's flags for a file that this build leaves out, like the fuzzer's.
# The PyTorch example and the comparison with cudnn-frontend need headers that are not installed.
sources '*.cpp' ':!examples/*pytorch*' ':!bench/*frontend*' |
  xargs -0 -P "$(nproc)" -n 1 clang-tidy --quiet -p "$database" 2>&1 |
  sed '/^[0-9]* warnings\{0,1\} generated\.$/d'
