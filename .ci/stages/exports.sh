#!/usr/bin/env bash
# Checks that the shared library exports only what the public headers declare.
source .ci/common.sh

prepare default
ninja -C "$default_build" --quiet
python3 -B .ci/exports.py "$default_build/libcudnnkit.so" include/cudnnkit
