#!/usr/bin/env bash
# usage: test/release/check.sh BUILD SOURCE
# Builds the examples and the package consumer of an earlier release against the library
# in the folder BUILD, and runs them. SOURCE holds that release's examples/ and test/package/.
set -euo pipefail
export CUDNNKIT_CACHE=off

build=$(realpath "${1:?usage: $0 BUILD SOURCE}")
source=$(realpath "${2:?usage: $0 BUILD SOURCE}")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

meson install -C "$build" --quiet --destdir "$work/staged" >/dev/null
PKG_CONFIG_PATH=$(dirname "$(find "$work/staged" -name cudnnkit.pc)")
export PKG_CONFIG_PATH
libdir=$(pkg-config --variable=libdir cudnnkit)
export LD_LIBRARY_PATH=$libdir${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}

cmake -G Ninja -S "$source/test/package" -B by-cmake "-Dcudnnkit_DIR=$libdir/cmake/cudnnkit" >/dev/null
cmake --build by-cmake >/dev/null
by-cmake/consumer

# The release's own meson.build files describe its examples, and a project around them finds ours.
mkdir examples-project
cp -r "$source/examples" examples-project
# The PyTorch extension looks for the headers beside examples/.
ln -s "$(pkg-config --variable=includedir cudnnkit)" examples-project/include
echo "option('require_gpu', type: 'boolean', value: false)" >examples-project/meson_options.txt
cat >examples-project/meson.build <<'END'
project('released-examples', 'cpp', default_options: ['cpp_std=c++17'])
python = find_program('python3')
cudnnkit_dep = dependency('cudnnkit')
cudnnkit_lib = cudnnkit_dep.get_variable('libdir') / 'libcudnnkit.so'
zlib_dep = dependency('zlib', required: false)
cli11_dep = dependency('CLI11', required: false)
json_dep = dependency('nlohmann_json')
subdir('examples')
END
meson setup by-meson examples-project >/dev/null
ninja -C by-meson --quiet
meson test -C by-meson --print-errorlogs
