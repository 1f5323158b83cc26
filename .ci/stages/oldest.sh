#!/usr/bin/env bash
# Compiles and links the library and the tool with GCC 11 against cuDNN 8.9. Nothing is run.
source .ci/common.sh

wheel=$scratch/cudnn-8.9
if [[ ! -d $wheel ]]; then
  rm -rf "$wheel.partial"
  "$linters/pip" install --quiet --no-deps --target "$wheel.partial" nvidia-cudnn-cu12==8.9.7.29
  mv "$wheel.partial" "$wheel"
fi

prepare volta
CXX='ccache g++-11' build_variant oldest "-Dcudnn_root=$wheel" \
  "-Dcudatoolkit_root=$(option_of "$volta_build" cudatoolkit_root)" \
  -Dtests=disabled -Dexamples=disabled -Doptimization=0
readelf --dynamic "$scratch/oldest/libcudnnkit.so" | grep -F '[libcudnn.so.8]'
