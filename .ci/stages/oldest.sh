#!/usr/bin/env bash
# Compiles the files that use cuDNN against its oldest supported version.
# Nothing is run, since it cannot plan without a GPU.
source .ci/common.sh

prepare volta
wheel=$(fetch_wheel nvidia-cudnn-cu12==9.1.1.17)
compile_against "$wheel" "-Dcudatoolkit_root=$(option_of "$volta_build" cudatoolkit_root)"
