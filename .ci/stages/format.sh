#!/usr/bin/env bash
# Checks the format of all C++ and CUDA.
source .ci/common.sh

sources '*.cpp' '*.hpp' '*.cu' '*.cuh' | xargs -0 clang-format --dry-run --Werror
