#!/usr/bin/env bash
# Compiles the files that use cuDNN against its oldest versions.
# Nothing is run, since they cannot plan without a GPU.
source .ci/common.sh

prepare volta
cuda=-Dcudatoolkit_root=$(option_of "$volta_build" cudatoolkit_root)
for version in 9.1.1.17 9.0.0.312; do
  wheel=$(fetch_wheel "nvidia-cudnn-cu12==$version")
  compile_against "$wheel" "$cuda"
done
wheel=$(fetch_wheel nvidia-cudnn-cu12==8.9.7.29)
EXCEPT=tool compile_against "$wheel" "$cuda" -Dtool=disabled
