# What ./dev and its scripts share. TILEWRIGHT_BUILD and TILEWRIGHT_JOBS override the defaults.
# shellcheck shell=bash disable=SC2034

root=$(realpath "$(dirname "${BASH_SOURCE[0]}")/..")
build=$(realpath -m "${TILEWRIGHT_BUILD:-$root/build}")
jobs=${TILEWRIGHT_JOBS:-$(nproc)}

# Prints the path of one of LLVM's tools, from the newest release that Tilewright is tested with.
llvm_tool() {
  command -v "$1-22" || command -v "$1-19" || command -v "$1" ||
    { echo "$1 was not found" >&2 && return 1; }
}

# configure DIR [CMAKE_ARGUMENT...]: does nothing if DIR is configured and there are no arguments.
configure() {
  local dir=$1 first=()
  shift
  [[ $# == 0 && -f $dir/cmake_install.cmake ]] && return
  if [[ ! -f $dir/CMakeCache.txt ]]; then
    command -v ninja >/dev/null && first+=(-G Ninja)
    command -v ccache >/dev/null && first+=(-DCMAKE_CXX_COMPILER_LAUNCHER=ccache)
  fi
  cmake -S "$root" -B "$dir" "${first[@]}" "$@"
}

# build_in DIR TARGET...
build_in() {
  configure "$1"
  cmake --build "$1" --parallel "$jobs" --target "${@:2}"
}

# make_venv DIR REQUIREMENTS: does nothing if DIR was made from the same list.
make_venv() {
  cmp -s "$2" "$1/requirements.txt" && return
  python3 -m venv --clear "$1"
  "$1/bin/pip" install --quiet --disable-pip-version-check -r "$2"
  cp "$2" "$1/requirements.txt"
}

# configure_python DIR [CMAKE_ARGUMENT...]: with the Python package, which `python` can then import.
python=$build/python-venv/bin/python
configure_python() {
  make_venv "$build/python-venv" "$root/.ci/python-requirements.txt"
  configure "$@" -DTILEWRIGHT_PYTHON=ON -DPython_EXECUTABLE="$python"
  export PYTHONPATH=$1/python${PYTHONPATH:+:$PYTHONPATH}
}

# run_tests DIR [CTEST_ARGUMENT...]
run_tests() {
  # With an empty cache the tests compile their kernels, as they must to test the compiler.
  rm -rf "$1/test-cache"
  XDG_CACHE_HOME=$1/test-cache ctest --test-dir "$1" -j2 --output-on-failure --no-tests=error \
    --timeout 900 "${@:2}"
}
