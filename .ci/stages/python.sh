#!/usr/bin/env bash
# Installs the Python package in fresh environments, from a wheel and from git, and lints it.
source .ci/common.sh

prepare default
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# usage: test_installed NAME PIP_ARGUMENT...
test_installed() {
  python3 -m venv "$work/$1"
  "$linters/pip" --python "$work/$1/bin/python" install --quiet "${@:2}"
  for part in graphs builders; do
    (cd "$work" && "$1/bin/python" -I -B "$OLDPWD/test/python/test_$part.py")
  done
}

build_python_wheel
test_installed from-wheel "$python_wheels"/*.whl

# The wheel has the stubs that the package and the benchmarks are checked against.
python3 -m zipfile --extract "$python_wheels"/*.whl "$work/unpacked"
sources 'bench/*.py' ':!bench/test_*' |
  xargs -0 "$linters/mypy" --config-file .ci/mypy.ini "$work/unpacked/cudnnkit"

if readelf --dynamic "$work"/unpacked/cudnnkit/_native*.so | grep -E 'NEEDED.*\.so\.[0-9]+\.'; then
  echo "The wheel must serve every minor version of its CUDA, but it needs that one."
  exit 1
fi

mapfile -t settings < <(settings_for "$default_build" 0)
CXX=clang++ test_installed from-git "${settings[@]}" "git+file://$PWD"

sources 'python/*.cpp' | xargs -0 -P "$(nproc)" -n 1 clang-tidy-22 --quiet -p "$scratch/python" \
  --header-filter='python/native/' 2>&1 | sed '/^[0-9]* warnings\{0,1\} generated\.$/d'
