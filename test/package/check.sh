#!/usr/bin/env bash
# usage: test/package/check.sh [--no-skip] BUILD [WAY...]
# Builds and runs consumer.cpp outside the checkout, with the cuDNN and CUDA of the folder BUILD.
# The ways are pkg-config, cmake, dist and wrap; the last two compile the library again.
# Needs no network and no .git. A way whose tool is missing is skipped, or with --no-skip fails.
set -euo pipefail
export CUDNNKIT_CACHE=off

may_skip=true
if [[ ${1:-} == --no-skip ]]; then
  may_skip=false
  shift
fi
build=$(realpath "${1:?usage: $0 [--no-skip] BUILD [WAY...]}")
shift
ways=("$@")
((${#ways[@]} > 0)) || ways=(pkg-config cmake dist wrap)

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
root=$(realpath "$here/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

option() {
  meson introspect --buildoptions "$build" | python3 -c '
import json, sys
print(*(o["value"] for o in json.load(sys.stdin) if o["name"] == sys.argv[1]))' "$1"
}
stack=("cudnn_root=$(option cudnn_root)" "cudatoolkit_root=$(option cudatoolkit_root)")

needs() {
  command -v "$1" >/dev/null && return
  echo "$1 is not installed"
  exit 77
}

# Installs under a prefix that the build never heard of, which shows that the package can move.
install_moved() {
  meson install -C "$1" --destdir "$PWD/staged"
  mv "$PWD/staged$(option prefix)" prefix
}

# A repository of the files as they are now, committed or not.
snapshot() {
  needs git
  git init --quiet --initial-branch=main repository
  git -C "$root" --git-dir="$PWD/repository/.git" --work-tree="$root" add --all
  git -C repository -c user.name=check -c user.email=check@example.invalid \
    -c commit.gpgsign=false commit --quiet --no-verify --message snapshot
  git -C repository reset --quiet --hard
}

consume_with_pkg_config() {
  local flags libdir
  PKG_CONFIG_PATH=$(dirname "$(find "$PWD/prefix" -name cudnnkit.pc)")
  export PKG_CONFIG_PATH
  libdir=$(pkg-config --variable=libdir cudnnkit)
  flags=$(pkg-config --cflags --libs cudnnkit)
  # shellcheck disable=SC2086  # Both hold several words.
  ${CXX:-c++} -std=c++17 consumer/consumer.cpp $flags "-Wl,-rpath,$libdir" -o program
  ./program >>result
}

consume_with_cmake() {
  cmake -G Ninja -S consumer -B by-cmake "-DCMAKE_PREFIX_PATH=$PWD/prefix"
  cmake --build by-cmake
  by-cmake/consumer >>result
}

way_pkg-config() {
  needs pkg-config
  install_moved "$build"
  prefix/bin/cudnnkit explain --gpu v100 matmul a=2x3 b=3x2
  ls prefix/share/doc/cudnnkit/{doc/install.md,examples/*.cpp}
  consume_with_pkg_config
}

way_cmake() {
  needs cmake
  install_moved "$build"
  consume_with_cmake
}

# The archive is built as a static library, so that form is covered too.
way_dist() {
  needs cmake
  snapshot
  meson setup "${stack[@]/#/-D}" -Dauto_features=disabled packing repository
  meson dist -C packing --no-tests --formats gztar
  tar -xf packing/meson-dist/cudnnkit-*.tar.gz
  meson setup "${stack[@]/#/-D}" -Dauto_features=disabled -Dbuildtype=plain \
    -Ddefault_library=static "--prefix=$(option prefix)" unpacked cudnnkit-*/
  install_moved unpacked
  consume_with_cmake
  if command -v pkg-config >/dev/null; then consume_with_pkg_config; fi
}

way_wrap() {
  snapshot
  mkdir consumer/subprojects
  cat >consumer/subprojects/cudnnkit.wrap <<EOF
[wrap-git]
url = file://$PWD/repository
revision = main

[provide]
dependency_names = cudnnkit
EOF
  meson setup "${stack[@]/#/-Dcudnnkit:}" -Dbuildtype=plain --force-fallback-for=cudnnkit \
    by-wrap consumer
  ninja -C by-wrap
  by-wrap/consumer >>result

  # As a subproject it builds the library and no program of its own.
  meson introspect --targets by-wrap | python3 -c '
import json, sys
programs = [t["name"] for t in json.load(sys.stdin) if t["type"] == "executable"]
sys.exit(None if programs == ["consumer"] else f"the subproject added programs: {programs}")'
}

declare -A counts=([passed]=0 [failed]=0 [skipped]=0)
for way in "${ways[@]}"; do
  mkdir -p "$work/$way/consumer"
  cp "$here"/{consumer.cpp,CMakeLists.txt,meson.build} "$work/$way/consumer"
  # Not under `if` or `||`, where the shell would ignore -e inside the way.
  set +e
  (
    set -e
    cd "$work/$way"
    "way_$way"
  ) >"$work/$way/log" 2>&1
  status=$?
  set -e
  if ((status == 0)); then
    outcome=passed shown=result
  elif ((status == 77)) && $may_skip; then
    outcome=skipped shown=log
  else
    outcome=failed shown=log
  fi
  counts[$outcome]=$((counts[$outcome] + 1))
  echo "$way: $outcome"
  tail -n 40 "$work/$way/$shown" | sed 's/^/  /'
done
echo "package: ${counts[passed]} passed, ${counts[failed]} failed, ${counts[skipped]} skipped"
((counts[failed] == 0))
