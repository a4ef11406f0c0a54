#!/usr/bin/env bash
# Runs exported NEON kernels under qemu-aarch64, against a cross-compiled runtime.
# Usage: tests/jit/engine/neon.sh [BUILD_FOLDER], after building the engine_sample target.
# Needs Debian's g++-aarch64-linux-gnu and qemu-user. Everything else goes into BUILD_FOLDER/neon.
set -euo pipefail

root=$(cd "$(dirname "$0")/../../.." && pwd)
build=$(cd "${1:-$root/build}" && pwd)
mkdir -p "$build/neon"
cd "$build/neon"

# apt gets its own lists and state here, so the system never learns of a second architecture.
if [[ ! -d arm64 ]]; then
  mkdir -p apt/lists/partial apt/cache
  touch apt/status
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64
    -o "Dir::State::Lists=$PWD/apt/lists" -o "Dir::State::status=$PWD/apt/status"
    -o "Dir::Cache=$PWD/apt/cache")
  "${apt[@]}" update
  "${apt[@]}" download libtbb12 libtbb-dev libfmt9 libfmt-dev
  for package in ./*.deb; do dpkg-deb -x "$package" unpacking; done
  mv unpacking arm64
fi
libraries=$PWD/arm64/usr/lib/aarch64-linux-gnu

mkdir -p objects
for source in "$root"/runtime/{call,core,export,launch,memory,sort,tensor}/*.cpp; do
  object=objects/$(basename "$(dirname "$source")")-$(basename "$source" .cpp).o
  aarch64-linux-gnu-g++ -std=c++20 -Wall -Wextra -Werror -I"$root" -I"$root/runtime/include" \
    -isystem arm64/usr/include -c "$source" -o "$object"
done
rm -f runtime.a
aarch64-linux-gnu-ar rcs runtime.a objects/*.o

TILEWRIGHT_CACHE=off "$build/bin/engine_sample" export kernels neon
for program in exported statuses; do
  aarch64-linux-gnu-gcc -Ikernels "$root/tests/jit/engine/programs/$program.c" kernels/*.o \
    runtime.a -L"$libraries" -Wl,-rpath,"$libraries" -ltbb -lfmt -lstdc++ -lm -o "$program"
  qemu-aarch64 -L /usr/aarch64-linux-gnu "./$program"
done
echo "The NEON kernels are right."
