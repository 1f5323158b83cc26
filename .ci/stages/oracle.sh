#!/usr/bin/env bash
# Runs the tests that need PyTorch, with a V100's routes replayed on the CPU.
source .ci/common.sh

if ! command -v micromamba >/dev/null; then
  echo "This stage needs micromamba, to install a PyTorch without CUDA."
  exit 77
fi
build_python_wheel
version=$(python3 -c 'import sys; print(*sys.version_info[:2], sep=".")')
torch=$scratch/torch-$version
[[ -x $torch/bin/python ]] ||
  micromamba create --yes --quiet -p "$torch" -c conda-forge "python=$version" pytorch-cpu pandas matplotlib-base
"$linters/pip" --python "$torch/bin/python" install --quiet --force-reinstall "$python_wheels"/*.whl

for script in bench/test_torch_case.py test/python/test_{torch,notebook}.py; do
  "$torch/bin/python" -B "$script"
done
oracle=("$torch/bin/python" -B test/oracle/run_oracle.py)
"${oracle[@]}" --replay v100 --special
"${oracle[@]}" --replay v100 --count 2000
"${oracle[@]}" --replay a100 --count 150 --every-route
