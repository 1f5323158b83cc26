#!/usr/bin/env bash
# Builds the Python package's wheel, lints its C++, and tests it in a fresh environment.
source .ci/common.sh

prepare default
build=$scratch/python
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

settings=("-Cbuild-dir=$build")
for option in werror=true optimization=0 cpp_args=-O0 \
  "cudnn_root=$(option_of "$default_build" cudnn_root)" \
  "cudatoolkit_root=$(option_of "$default_build" cudatoolkit_root)"; do
  settings+=("-Csetup-args=-D$option")
done
# The build's tools must stay in place for clang-tidy, so pip does not isolate them.
PATH=$linters:$PATH CXX='ccache clang++' CCACHE_NAMESPACE=$PWD \
  "$linters/pip" wheel --quiet --no-deps --no-build-isolation --wheel-dir "$work" "${settings[@]}" .

python3 -m venv "$work/environment"
"$work/environment/bin/pip" install --quiet "$work"/*.whl
(cd "$work" && environment/bin/python -I -B "$OLDPWD/test/python/test_graphs.py")

sources 'python/*.cpp' | xargs -0 -P "$(nproc)" -n 1 clang-tidy-22 --quiet -p "$build" \
  --header-filter='python/native/' 2>&1 | sed '/^[0-9]* warnings\{0,1\} generated\.$/d'
