#!/usr/bin/env bash
# Compiles each public header alone with GCC and Clang, and all together with nvcc.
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

for compiler in g++-11 g++-12 clang++; do
  echo "$compiler"
  find "$folder" -name '*.cpp' -print0 | xargs -0 -P "$(nproc)" -n 1 "$compiler" "${flags[@]}" \
    -fsyntax-only -Wall -Wextra -Wpedantic -Wconversion -Werror
done

# The others have shown that each header stands alone, and nvcc is slow to start.
echo nvcc
cat "$folder"/*.cpp >"$folder/all.cu"
nvcc "${flags[@]}" -Werror all-warnings -Xcompiler -Wall,-Werror -c "$folder/all.cu" -o "$folder/all.o"
