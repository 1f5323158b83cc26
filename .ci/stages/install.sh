#!/usr/bin/env bash
# Installs what the other stages need, on Debian 12 as root. ./run fetches cuDNN and CUDA itself.
source .ci/common.sh

missing=()
for package in ccache clang clang-format clang-tidy-22 cmake doctest-dev g++ g++-11 g++-12 gdb git \
  jq libclang-rt-dev libcli11-dev libstb-dev llvm meson ninja-build nlohmann-json3-dev pkg-config python3-dev \
  python3-pip python3-venv shellcheck xz-utils zlib1g-dev; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] ||
    missing+=("$package")
done
if ((${#missing[@]} > 0)); then
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}"
fi

python3 -m venv "$scratch/linters"
"$linters/pip" install --quiet -r .ci/requirements.txt

command -v nvcc >/dev/null || {
  echo "The headers stage needs nvcc on PATH: install the CUDA toolkit."
  exit 1
}
