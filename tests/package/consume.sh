#!/usr/bin/env bash
# Usage: consume.sh prefix BUILD_DIR | deb BUILD_DIR | fetch GIT_URL COMMIT
# Gets Tilewright in one of the ways that a user can, then builds and runs the project in consumer/
# against it, outside the checkout.
set -euo pipefail

here=$(dirname "$(realpath "$0")")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CACHE_HOME=$work/cache
cp -r "$here/consumer" "$work/source"

consume() {
  cmake -S "$work/source" -B "$work/build" "$@"
  cmake --build "$work/build" --parallel "${TILEWRIGHT_JOBS:-$(nproc)}"
  ctest --test-dir "$work/build" --output-on-failure --no-tests=error
}

# build_with_pkg_config PREFIX SOURCE PACKAGE...: leaves the program in $work/program.
build_with_pkg_config() {
  local folder
  folder=$(dirname "$(find "$1" -name tilewright.pc)")
  # xargs reads the escapes with which pkg-config writes a space in a path.
  { echo "${CXXFLAGS:-}" && PKG_CONFIG_LIBDIR=$folder pkg-config --cflags --libs "${@:3}"; } |
    xargs "${CXX:-c++}" -std=c++20 "$work/source/$2" -o "$work/program" -Wl,-rpath,"$folder/.."
}

# The programs must run, and on the libraries beside them rather than on those of the build.
consume_prefix() {
  local program
  for program in "$1"/bin/{tilewright,tilewright-gpt2,tilewright-llama}; do
    "$program" --help >/dev/null
    if ldd "$program" | grep libtilewright | grep -vF "$1/"; then
      echo "$program uses a library from outside its prefix" >&2
      exit 1
    fi
  done
  consume -DCMAKE_PREFIX_PATH="$1"

  # A kernel file, alone in its folder. So small a cache keeps no precompiled header.
  mkdir "$work/empty"
  cp "$work/source/negate.cpp" "$work/empty"
  (cd "$work/empty" && TILEWRIGHT_CACHE_MB=16 "$1/bin/tilewright" bench negate.cpp 1000)

  build_with_pkg_config "$1" first-kernels.cpp 'tilewright >= 0.1'
  "$work/program"
  build_with_pkg_config "$1" runtime_only.cpp tilewright-runtime
  "$work/program"
  build_with_pkg_config "$1" own_program.cpp tilewright-main tilewright-kernels
  "$work/program" dump my_softmax --stage loops >/dev/null
}

case ${1:-} in
  prefix)
    cmake --install "$2" --prefix "$work/first" >/dev/null
    mv "$work/first" "$work/moved prefix"
    consume_prefix "$work/moved prefix"
    ;;
  deb)
    cpack --config "$2/CPackConfig.cmake" -B "$work/deb"
    dpkg-deb --field "$work"/deb/*.deb Depends | grep libllvm
    dpkg-deb --extract "$work"/deb/*.deb "$work/root"
    consume_prefix "$work/root/usr"
    ;;
  fetch) consume -DTILEWRIGHT_URL="$2" -DTILEWRIGHT_COMMIT="$3" ;;
  *) sed -n 2p "$0" >&2 && exit 2 ;;
esac
