#!/usr/bin/env bash
# Compiles the files that use cuDNN against its newest version. The default build's tool then loads
# that version, and plans and replays every valid case for each card that it supports.
source .ci/common.sh

prepare default
cuda=$(sed -n 's/^cuda_version=\([0-9]*\).*/\1/p' < <(python3 -B build-support/nvidia_flags.py \
  "--cuda-root=$(option_of "$default_build" cudatoolkit_root)" \
  "--cudnn-root=$(option_of "$default_build" cudnn_root)"))
wheel=$(fetch_wheel "nvidia-cudnn-cu$cuda==9.29.0.40")
compile_against "$wheel"
export LD_LIBRARY_PATH=$wheel/nvidia/cudnn/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
"$default_build/lib/cudnnkit" --version | grep -F 'cuDNN 9.29'
# Only this version has every descriptor that the builders make.
"$default_build/test/host_tests" --source-file='*/backend/coverage_test.cpp,*/backend/builders_test.cpp'
replay_valid_cases "$default_build/lib/cudnnkit" t4 a100 h200
