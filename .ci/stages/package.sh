#!/usr/bin/env bash
# Builds and runs a program outside the checkout, against the installed package, and checks how
# missing header libraries are got.
source .ci/common.sh

prepare default
CXX=clang++ test/package/check.sh --no-skip "$default_build" pkg-config cmake
test/package/third_party.sh "-Dcudnn_root=$(option_of "$default_build" cudnn_root)" \
  "-Dcudatoolkit_root=$(option_of "$default_build" cudatoolkit_root)"
