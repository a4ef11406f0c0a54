// The caches in memory and on disk.
#include <fmt/core.h>

#include "jit/kernel/cache/folder.hpp"
#include "tests/jit/engine/samples.hpp"
#include "tests/jit/engine/shell.hpp"
#include "tests/support/throws.hpp"

using samples::floats;
using tw::CodeSource;

namespace {

/// A disk cache of the test's own, for this process and those that it starts.
struct OwnCache : shell::Folder {
  shell::Variable place{"XDG_CACHE_HOME", path()};
  shell::Variable on{"TILEWRIGHT_CACHE", ""};
  shell::Variable engine{"TILEWRIGHT_ENGINE", "jit"};

  /// Where the sample program's code came from, after `prefix` in its shell.
  [[nodiscard]] std::string sample(const std::string& prefix = "") const {
    return output_of(prefix + " '" SAMPLE "'");
  }
  [[nodiscard]] int entries() const {
    return std::stoi(output_of("find . -name '*.twcode*' | wc -l"));
  }
};

/// Compiles a new kernel, and checks its result.
CodeSource source_for(float amount, const tw::Options& options = {}) {
  const auto offset = samples::offset(amount, options);
  const tw::Tensor y = floats(3, 50);
  offset(floats(3, 50), y);
  CHECK(samples::all_are(y, amount));
  return offset.compile(floats(3, 50), y).source();
}

}  // namespace

TEST_CASE("kernels with equal graphs share code, and each keeps its own lines") {
  const OwnCache cache;
  using X = tw::In<float>;
  using Y = tw::Out<float>;
  using At = tw::Scalar<int>;
  const int line = __LINE__;
  const auto first =
      tw::kernel("k", [](const X& x, const At& i, const Y& y) { tw::store(y(0), tw::load(x(i))); });
  const auto second =
      tw::kernel("k", [](const X& x, const At& i, const Y& y) { tw::store(y(0), tw::load(x(i))); });
  const tw::Tensor x = floats(2, 4);
  const tw::Tensor y = floats(2, 4);
  CHECK(first.compile(x, 0, y).source() == CodeSource::compiler);
  CHECK(second.compile(x, 0, y).source() == CodeSource::memory);
  tw::test::check_throws([&] { first(x, 2, y); }, "out-of-bounds", line + 2);
  tw::test::check_throws([&] { second(x, 2, y); }, "out-of-bounds", line + 4);
  const std::string assembly = second.compile(x, 0, y).dump(tw::Stage::assembly);
  CHECK(shell::contains(assembly, fmt::format("cache_test.cpp:{}\n", line + 4)));
  CHECK_FALSE(shell::contains(assembly, fmt::format("cache_test.cpp:{}\n", line + 2)));
}

TEST_CASE("the disk cache is keyed on the graph and the options") {
  const OwnCache cache;
  const tw::Options options{.isa = tw::Isa::native, .threads = 1};
  CHECK(source_for(1, options) == CodeSource::compiler);
  CHECK(source_for(1, options) == CodeSource::disk);
  CHECK(source_for(2, options) == CodeSource::compiler);
  CHECK(source_for(1, {.isa = tw::Isa::native, .threads = 2}) == CodeSource::compiler);
  if (tw::runs_here(tw::Isa::avx2))
    CHECK(source_for(1, {.isa = tw::Isa::baseline, .threads = 1}) == CodeSource::compiler);
  CHECK(source_for(1, options) == CodeSource::disk);
}

TEST_CASE("a hit compiles nothing, and has the same dumps") {
  const OwnCache cache;
  const auto compile = [] { return samples::softmax().compile(floats(9, 9), floats(9, 9)); };
  const std::string cold = compile().dump(tw::Stage::assembly);
  const tw::Compiled hit = compile();
  std::string names;
  for (const tw::PassTime& pass : hit.passes()) names += pass.name + ",";
  CHECK(names == "trace,plan,look up,link,");
  CHECK(hit.dump(tw::Stage::assembly) == cold);
}

TEST_CASE("another build of the library does not use the entries") {
  const OwnCache cache;
  CHECK(cache.sample() == "compiler\n");
  CHECK(cache.sample() == "disk\n");
  cache.output_of("cp '" JIT_LIBRARY "' . && lib=$(basename '" JIT_LIBRARY
                  "') && "
                  "at=$(objdump -h $lib | awk '/build-id/ { print $6 }') && "
                  "printf rebuilt | dd of=$lib bs=1 seek=$((0x$at + 16)) conv=notrunc");
  CHECK(cache.sample("ASAN_OPTIONS=verify_asan_link_order=0 LD_LIBRARY_PATH=\"$PWD:" RUNTIME_FOLDER
                     "\"") == "compiler\n");
  CHECK(cache.sample() == "disk\n");
}

TEST_CASE("a damaged entry is compiled again, and mended") {
  const OwnCache cache;
  const std::string damage =
      GENERATE(as<std::string>(), "truncate -s 0 $e", "truncate -s 40 $e", "truncate -s -1 $e",
               "echo >> $e", "printf damage | dd of=$e bs=1 seek=60 conv=notrunc",
               "printf damage | dd of=$e bs=1 seek=300 conv=notrunc", "cp other $e", "chmod o+w $e",
               "rm $e; mkfifo $e", "mv $e $e.killed");
  INFO(damage);
  source_for(2);
  cache.output_of("mv tilewright/*.twcode other");
  source_for(1);
  cache.output_of("e=$(ls tilewright/*.twcode); " + damage);
  CHECK(source_for(1) == CodeSource::compiler);
  CHECK(source_for(1) == CodeSource::disk);
}

TEST_CASE("a cache that cannot be written fails no call") {
  const OwnCache cache;
  CHECK(cache.sample("touch file; XDG_CACHE_HOME=$PWD/file") == "compiler\n");
  CHECK(cache.sample("ulimit -f 1;") == "compiler\n");
  CHECK(cache.sample("mkdir -p tilewright/ledger-1;") == "compiler\n");
  CHECK(cache.entries() == 0);
}

TEST_CASE("processes fill one cache at once") {
  // Scattered pages need a second version of the kernel.
  const int versions = [] {
    const OwnCache alone;
    CHECK(alone.sample() == "compiler\n");
    return alone.entries();
  }();
  const OwnCache cache;
  const std::string output =
      cache.output_of("for i in 1 2 3 4; do ('" SAMPLE "' || echo failed) & done; wait");
  CHECK_FALSE(shell::contains(output, "failed"));
  CHECK(cache.entries() == versions);
  CHECK(cache.sample() == "disk\n");
}

TEST_CASE("the cache can be switched off, and falls back on the home folder") {
  const OwnCache cache;
  CHECK(cache.sample("TILEWRIGHT_CACHE=off") == "compiler\n");
  CHECK(cache.sample("TILEWRIGHT_CACHE_MB=0") == "compiler\n");
  CHECK(cache.entries() == 0);
  CHECK(cache.sample("HOME=$PWD XDG_CACHE_HOME=relative") == "compiler\n");
  CHECK(cache.sample("XDG_CACHE_HOME=$PWD/.cache") == "disk\n");
  CHECK(cache.sample("XDG_CACHE_HOME=$PWD/.cache TILEWRIGHT_CACHE=0") == "compiler\n");
}

TEST_CASE("a full cache drops what was used least recently, and nothing else") {
  const shell::Folder folder;
  const tw::detail::CacheFolder cache(folder.path(), std::int64_t{64} * 4096);
  const std::string entry(std::size_t{2} * 4096, 'x');
  folder.output_of("echo mine > notes.txt; echo x > old.twcode.killed; touch -d 2020-01-01 *");
  cache.write("favourite", entry);
  for (int round = 0; round < 10; ++round) {
    folder.output_of(fmt::format(
        "find . -name '*.twcode' -newermt 2022-01-01 -exec touch -d 2021-01-{:02} {{}} +",
        round + 1));
    CHECK(cache.read("favourite") == entry);
    for (int i = 0; i < 10; ++i) cache.write(fmt::format("{}-{}", round, i), entry);
    CHECK(std::stoi(folder.output_of("cat *.twcode* | wc -c")) <= 64 * 4096);
  }
  CHECK(cache.read("0-0").empty());
  CHECK(cache.read("9-9") == entry);
  CHECK(folder.output_of("ls *.txt *.killed 2>/dev/null; true") == "notes.txt\n");
}
