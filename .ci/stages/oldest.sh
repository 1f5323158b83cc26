#!/usr/bin/env bash
# Compiles and links the library with GCC 11 against the oldest versions of cuDNN, and the tool too
# against the last of them.
# Nothing is run, since they cannot plan without a GPU.
source .ci/common.sh

prepare volta
for version in 8.9.7.29 9.0.0.312 9.1.1.17; do
  tool=disabled
  [[ $version != 9.1.* ]] || tool=enabled
  wheel=$(fetch_wheel "nvidia-cudnn-cu12==$version")
  CXX='ccache g++-11' build_variant "cudnn-$version" "-Dcudnn_root=$wheel" \
    "-Dcudatoolkit_root=$(option_of "$volta_build" cudatoolkit_root)" \
    "-Dtool=$tool" -Dtests=disabled -Dexamples=disabled -Doptimization=0
  readelf --dynamic "$scratch/cudnn-$version/libcudnnkit.so" | grep -F "[libcudnn.so.${version%%.*}]"
done
