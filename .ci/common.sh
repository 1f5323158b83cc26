# shellcheck shell=bash disable=SC2034  # The stages use these variables.
# What the stages share. They run in the root of the checkout.
set -euo pipefail

scratch=$PWD/.stacks/ci
linters=$scratch/linters/bin
python_wheels=$scratch/python-wheel
default_build=$PWD/build
volta_build=$PWD/.stacks/volta/build

unset CUDNNKIT_BUILD_DIR
export CUDNNKIT_CACHE=off
export CUDNNKIT_MESON_ARGS=-Dwerror=true
# Lets ccache reuse objects between clones in different folders.
export CCACHE_BASEDIR=$PWD CCACHE_NOHASHDIR=1
export CCACHE_SLOPPINESS=pch_defines,time_macros # It needs these to work with precompiled headers.
# It does not see which headers went into a precompiled one, and would reuse stale objects.
CCACHE_EXTRAFILES=$(find "$PWD"/{include,lib/pch,test/pch} -type f | sort | paste -sd:)
export CCACHE_EXTRAFILES
export CCACHE_DEPEND=1 # A miss then costs no extra run of the preprocessor.

# Tracked and new files that match the patterns, NUL-separated.
sources() {
  git ls-files -z --cached --others --exclude-standard --deduplicate -- "$@"
}

# usage: run_on STACK ARGUMENT...
# The default stack is built as a user builds it. The other gets the oldest compiler that is
# supported, and a light optimisation, which halves its time to compile.
run_on() {
  if [[ $1 == default ]]; then
    ./run --stack "$@"
  else
    CXX='ccache g++-11' CUDNNKIT_MESON_ARGS+=' -Doptimization=g' ./run --stack "$@"
  fi
}

# Configures a stack's build folder and builds its tool.
prepare() {
  run_on "$1" tool --help >/dev/null
}

# Prints the value of an option in a build folder.
option_of() {
  meson introspect --buildoptions "$1" | jq -r --arg name "$2" '.[] | select(.name == $name).value'
}

# usage: build_variant NAME OPTION...
# Builds $scratch/NAME, or only the targets named in $TARGET, and prints nothing but faults.
# The defaults are the default stack's libraries, and Clang, which compiles fastest.
build_variant() {
  local folder=$scratch/$1 output targets
  shift
  if [[ ! -f $folder/build.ninja ]]; then
    prepare default
    output=$(CXX='ccache clang++' meson setup -Dwerror=true \
      "-Dcudnn_root=$(option_of "$default_build" cudnn_root)" \
      "-Dcudatoolkit_root=$(option_of "$default_build" cudatoolkit_root)" "$@" "$folder" 2>&1) || {
      echo "$output"
      return 1
    }
  fi
  read -ra targets <<<"${TARGET:-all}"
  # Clang's precompiled headers hold absolute paths, so another clone's would not load.
  CCACHE_NAMESPACE=$PWD ninja -C "$folder" --quiet -k 10 "${targets[@]}"
}

# usage: fetch_wheel NAME==VERSION
# Prints the folder that the wheel is unpacked in.
fetch_wheel() {
  local folder=$scratch/wheels/${1/==/-}
  if [[ ! -d $folder ]]; then
    rm -rf "$folder.partial"
    "$linters/pip" install --quiet --no-deps --target "$folder.partial" "$1" >&2 || return
    mv "$folder.partial" "$folder"
  fi
  echo "$folder"
}

# usage: settings_for BUILD OPTIMIZATION
# The options of pip for a quick build with the libraries of that folder.
settings_for() {
  printf -- '-Csetup-args=-D%s\n' werror=true "optimization=$2" "cpp_args=-O$2" \
    "cudnn_root=$(option_of "$1" cudnn_root)" "cudatoolkit_root=$(option_of "$1" cudatoolkit_root)"
}

# The build's tools must stay in place for clang-tidy, so pip does not isolate them.
# The oracle replays with this wheel, which is slow with no optimization.
build_python_wheel() {
  local settings
  prepare volta
  mapfile -t settings < <(settings_for "$volta_build" 1)
  rm -rf "$python_wheels"
  PATH=$linters:$PATH CXX='ccache clang++' CCACHE_NAMESPACE=$PWD "$linters/pip" wheel --quiet --no-deps \
    --no-build-isolation --wheel-dir "$python_wheels" "-Cbuild-dir=$scratch/python" "${settings[@]}" .
}

# usage: cudnn_functions NM_ARGUMENT...
cudnn_functions() {
  nm --just-symbols "$@" | grep -oE '^cudnn[A-Z]\w*' | sort -u
}

# usage: compile_against WHEEL_FOLDER OPTION...
# Compiles the files that name something of cuDNN's against the cuDNN in a wheel, and checks that it
# has the functions that they call.
compile_against() {
  local name objects called defined missing
  name=$(basename "$1")
  # To Ninja, FILE^ is the object made from FILE.
  objects=$(grep -rlE 'cudnn[A-Z]|CUDNN_' lib --include='*.cpp' |
    sed 's|.*|../../../&^|' | xargs)
  TARGET=$objects build_variant "$name" "-Dcudnn_root=$1" -Dtests=disabled -Dexamples=disabled \
    -Doptimization=0 -Dcpp_args=-O0 "${@:2}"
  called=$(shopt -s globstar && cudnn_functions --undefined-only "$scratch/$name"/lib/**/*.o)
  defined=$(cudnn_functions --dynamic --defined-only "$1"/nvidia/cudnn/lib/libcudnn.so.*)
  missing=$(comm -23 <(echo "$called") <(echo "$defined"))
  if [[ -n $missing ]]; then
    echo "$name lacks $(xargs <<<"$missing")."
    return 1
  fi
  echo "$name has the $(wc -l <<<"$called") functions that are called."
}

# usage: replay_valid_cases TOOL CARD...
# $CASES may name another file of test/cases than valid.txt, without the extension.
# A replay mostly keeps one core busy, so the cards go side by side.
replay_valid_cases() {
  local tool=$1 logs card status=0
  local -A processes
  logs=$(mktemp -d)
  for card in "${@:2}"; do
    "$tool" check --gpu "$card" --host --cases "test/cases/${CASES:-valid}.txt" \
      >"$logs/$card" 2>&1 &
    processes[$card]=$!
  done
  for card in "${@:2}"; do
    wait "${processes[$card]}" || status=1
    echo "--- $card"
    cat "$logs/$card"
  done
  rm -r "$logs"
  return $status
}

# Runs a command without address randomisation where the kernel allows that: the sanitizer
# runtimes of GCC 12 and Clang 14 crash at start under the wider randomisation of newer kernels.
with_fixed_addresses() {
  if setarch -R true 2>/dev/null; then setarch -R "$@"; else "$@"; fi
}

# One Clang build serves ASan, UBSan and the fuzzer.
build_sanitized() {
  TARGET='test/fuzz_case_line test/host_tests test/check/random_graphs test/debugging/debugged lib/cudnnkit' \
    build_variant sanitize -Db_sanitize=address,undefined -Db_lundef=false -Dfuzzer=true \
    -Dexamples=disabled -Doptimization=1 \
    '-Dcpp_args=-gline-tables-only -fno-sanitize-recover=all'
  export ASAN_OPTIONS=protect_shadow_gap=0 # The CUDA driver maps memory there.
  export LSAN_OPTIONS=suppressions=$PWD/.ci/leaks.supp:print_suppressions=0
  export UBSAN_OPTIONS=print_stacktrace=1
}
