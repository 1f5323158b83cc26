#!/usr/bin/env bash
# Builds and runs a program outside the checkout, against each form of the package, and checks how
# missing header libraries are got.
source .ci/common.sh

prepare default
# The flag also reaches the files that the build would optimise whatever its type.
CXX=clang++ CXXFLAGS=-O0 test/package/check.sh --no-skip "$default_build"
test/package/third_party.sh "-Dcudnn_root=$(option_of "$default_build" cudnn_root)" \
  "-Dcudatoolkit_root=$(option_of "$default_build" cudatoolkit_root)"
