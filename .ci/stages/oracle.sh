#!/usr/bin/env bash
# Compares the V100's routes, replayed on the CPU, with PyTorch, and tests the benchmark's PyTorch calls.
source .ci/common.sh

if ! command -v micromamba >/dev/null; then
  echo "This stage needs micromamba, to install a PyTorch without CUDA."
  exit 77
fi
torch=$scratch/torch
[[ -x $torch/bin/python ]] || micromamba create --yes --quiet -p "$torch" -c conda-forge pytorch-cpu

"$torch/bin/python" -B bench/test_torch_case.py

prepare volta
ninja -C "$volta_build" --quiet test/oracle/oracle_server
oracle=("$torch/bin/python" -B test/oracle/run_oracle.py "$volta_build/test/oracle/oracle_server")
"${oracle[@]}" --replay v100 --special
"${oracle[@]}" --replay v100 --count 2000
"${oracle[@]}" --replay a100 --count 150 --every-route
