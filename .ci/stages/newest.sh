#!/usr/bin/env bash
# Builds against the newest cuDNN, then plans and replays every valid case for each card that it
# supports.
source .ci/common.sh

prepare default
cuda=$(sed -n 's/^cuda_version=\([0-9]*\).*/\1/p' < <(python3 -B build-support/nvidia_flags.py \
  "--cuda-root=$(option_of "$default_build" cudatoolkit_root)" \
  "--cudnn-root=$(option_of "$default_build" cudnn_root)"))
wheel=$(fetch_wheel "nvidia-cudnn-cu$cuda==9.29.0.40")
build_variant newest "-Dcudnn_root=$wheel" -Dtests=disabled -Dexamples=disabled -Doptimization=0
"$scratch/newest/lib/cudnnkit" --version | grep -F 'cuDNN 9.29'
replay_valid_cases "$scratch/newest/lib/cudnnkit" t4 a100 h200
