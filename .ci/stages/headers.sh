#!/usr/bin/env bash
# Compiles each public header alone, with each supported compiler.
source .ci/common.sh

folder=$scratch/headers
rm -rf "$folder"
mkdir -p "$folder"
(cd include && find cudnnkit -name '*.hpp') | while read -r header; do
  echo "#include <$header>" >"$folder/${header//\//_}.cpp"
done

# nvcc brings its own toolkit, so all four take cuDNN and CUDA from the plain search.
flags=(-std=c++17 -Iinclude)
found=$(python3 -B build-support/nvidia_flags.py)
while read -r path; do
  flags+=(-isystem "$path")
done < <(sed -n 's/^include_dirs=//p' <<<"$found")

compile_each() {
  echo "$1"
  find "$folder" -name '*.cpp' -print0 | xargs -0 -P "$(nproc)" -I{} "$@" "${flags[@]}" {}
}

for compiler in g++-11 g++-12 clang++; do
  compile_each "$compiler" -fsyntax-only -Wall -Wextra -Wpedantic -Wconversion -Werror
done
compile_each nvcc -x cu -Werror all-warnings -Xcompiler -Wall,-Werror -c -o {}.o
