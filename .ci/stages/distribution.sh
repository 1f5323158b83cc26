#!/usr/bin/env bash
# Builds the library again from its source archive and as a Meson subproject, and runs a program on each.
source .ci/common.sh

prepare default
# The flag also reaches the files that the build would optimise whatever its type.
CXX=clang++ CXXFLAGS=-O0 test/package/check.sh --no-skip "$default_build" dist wrap
