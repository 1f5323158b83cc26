#!/usr/bin/env bash
# Compiles the library with GCC 11 against the oldest versions of cuDNN.
# Nothing is run, since they cannot plan without a GPU.
source .ci/common.sh

# usage: build_against VERSION OPTION...
build_against() {
  local wheel
  wheel=$(fetch_wheel "nvidia-cudnn-cu12==$1")
  CXX=g++-11 build_variant "cudnn-$1" "-Dcudnn_root=$wheel" \
    "-Dcudatoolkit_root=$(option_of "$volta_build" cudatoolkit_root)" \
    -Dtests=disabled -Dexamples=disabled -Doptimization=0 "${@:2}"
}

prepare volta
build_against 9.1.1.17
readelf --dynamic "$scratch/cudnn-9.1.1.17/libcudnnkit.so" | grep -F '[libcudnn.so.9]'

# The older versions get only the files that name something of cuDNN's. To Ninja, FILE^ is the
# object made from FILE.
objects() {
  grep -rlE 'cudnn[A-Z]|CUDNN_' lib --include='*.cpp' "$@" | sed 's|.*|../../../&^|' | xargs
}
TARGET=$(objects) build_against 9.0.0.312
TARGET=$(objects --exclude-dir=tool) build_against 8.9.7.29 -Dtool=disabled
