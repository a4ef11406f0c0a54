// Many threads, many kernels, and what a call costs.
#include <malloc.h>

#include <atomic>
#include <cstdlib>
#include <fstream>
#include <stdexcept>
#include <thread>

#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include "runtime/launch/team.hpp"
#include "tests/jit/engine/samples.hpp"
#include "tests/jit/engine/shell.hpp"
#include "tests/support/catch.hpp"

using samples::all_are;
using samples::floats;

namespace {

[[maybe_unused]] std::atomic<long> allocations = 0;

bool gives(const tw::AnyKernel& kernel, std::int64_t columns, float expected) {
  const tw::Tensor y = floats(2000, columns);
  kernel.call({floats(2000, columns), y});
  return all_are(y, expected);
}

/// One kernel that all tasks share, with two signatures, and one that only task `number` has.
bool work(const tw::AnyKernel& shared, int number) {
  const int columns = 64 << (number % 2);
  const auto amount = static_cast<float>(number % 3);
  return gives(shared, columns, 1.0F / static_cast<float>(columns)) &&
         gives(samples::offset(amount), 64, amount);
}

struct Memory {
  long heap;
  long mapped;
};

/// Compiles, runs and drops kernels that all differ. Returns how many gave the right answer.
int churn(int first, int count) {
  const tw::Tensor y = floats(1, 1);
  int right = 0;
  for (int i = first; i < first + count; ++i) {
    const auto fill = [i](tw::Out<float> out) {
      tw::store(out(tw::all), tw::full<float>({1, 1}, i));
    };
    tw::kernel("fill" + std::to_string(i), fill, {.engine = tw::Engine::jit})(y);
    right += all_are(y, static_cast<float>(i)) ? 1 : 0;
  }
  return right;
}

Memory memory_after_kernels(int first, int count) {
  // malloc counts the blocks that a thread has freed and cached as in use, until the thread ends.
  int right = 0;
  std::thread([&] { right = churn(first, count); }).join();
  CHECK(right == count);
  long executable = 0;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    if (!shell::contains(line, " r-xp ")) continue;
    char* dash = nullptr;
    const long start = std::strtol(line.c_str(), &dash, 16);
    executable += std::strtol(dash + 1, nullptr, 16) - start;
  }
  const auto heap = mallinfo2();
  return {static_cast<long>(heap.uordblks + heap.hblkhd), executable};
}

void check_memory_stays_level(int count) {
  const Memory before = memory_after_kernels(0, 64);
  const Memory after = memory_after_kernels(64, count);
  CHECK(after.mapped == before.mapped);
  CHECK(after.heap - before.heap < 8 * 1024);
}

}  // namespace

// ThreadSanitizer has its own operator new.
#ifndef __SANITIZE_THREAD__
// These replace the global ones for the whole program, libraries included.
void* operator new(std::size_t bytes) {
  ++allocations;
  if (void* memory = std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  ++allocations;
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }

TEST_CASE("a warm call allocates nothing") {
  const auto lookup = samples::lookup({.engine = tw::Engine::jit});
  const int rows = GENERATE(2, 4000);
  const tw::Tensor table = floats(3, 256);
  const tw::Tensor ids = tw::Tensor::zeros<std::int32_t>({rows});
  const tw::Tensor y = floats(rows, 256);
  const std::vector<tw::Argument> arguments = {table, ids, 1, 2.0, y};
  // With many signatures, the code is found in another way.
  for (int width = GENERATE(1, 8); width > 1; --width) {
    lookup.compile(floats(3, width), ids, 1, 2.0, floats(rows, width));
  }
  const long cold = allocations;
  lookup.call(arguments);
  REQUIRE(allocations > cold);

  // A worker may first join at any call, and sets itself up then; so ask for a run of clean calls.
  int clean = 0;
  for (int i = 0; i < 2000 && clean < 20; ++i) {
    const long before = allocations;
    lookup(table, ids, 1, 2.0, y);
    lookup.call(arguments);
    clean = allocations == before ? clean + 1 : 0;
  }
  CHECK(clean == 20);
}
#endif

TEST_CASE("eight threads compile and call at once", "[threads]") {
  const auto shared = samples::softmax();
  std::atomic<int> right = 0;
  std::vector<std::thread> threads;
  threads.reserve(8);
  for (int i = 0; i < 8; ++i) threads.emplace_back([&, i] { right += work(shared, i) ? 1 : 0; });
  for (std::thread& thread : threads) thread.join();
  CHECK(right == 8);
  CHECK(shared.compilations() == 2);
}

TEST_CASE("oneTBB tasks compile and call at once", "[threads]") {
  const auto shared = samples::softmax();
  std::atomic<int> right = 0;
  auto task = [&](int i) { right += work(shared, i) ? 1 : 0; };
#ifdef __SANITIZE_THREAD__
  // ThreadSanitizer cannot see oneTBB's hand-offs. These tasks tell it of them.
  tw::detail::run_team(
      16, [](void* state, int i) { (*static_cast<decltype(task)*>(state))(i); }, &task);
#else
  tbb::parallel_for(0, 16, task);
#endif
  CHECK(right == 16);
  tbb::task_arena(1).execute([&] { CHECK(work(shared, 0)); });
  CHECK(shared.compilations() == 2);
}

TEST_CASE("an exception from the lambda leaves the kernel usable") {
  bool fail = true;
  const auto ones = tw::kernel("ones", [&](tw::Out<float> y) {
    tw::parallel_for(tw::tiles(y.shape(0), 128), [&](tw::Slice rows) {
      if (fail) throw std::domain_error("the user's own");
      tw::store(y(rows, tw::all), tw::full<float>({rows, 2}, 1));
    });
  });
  const tw::Tensor y = floats(200, 2);
  CHECK_THROWS_AS(ones(y), std::domain_error);
  fail = false;
  std::thread([&] { ones(y); }).join();
  CHECK(all_are(y, 1));
}

TEST_CASE("a lambda may call a kernel while it is traced") {
  const auto outer = tw::kernel("outer", [](tw::Out<float> y) {
    const tw::Tensor seven = floats(1, 1);
    samples::offset(7)(seven, seven);
    tw::store(y(tw::all), tw::full<float>({1, 1}, seven.to_vector<float>()[0]));
  });
  const tw::Tensor y = floats(1, 1);
  outer(y);
  CHECK(all_are(y, 7));
}

TEST_CASE("a fault in one worker leaves the library usable", "[threads]") {
  const auto lookup = samples::lookup({.engine = tw::Engine::jit});
  std::vector<std::int32_t> ids(4000);
  const tw::Tensor table = floats(1, 256);
  samples::offset(3)(table, table);
  for (const int bad : {0, 1999, 3999}) {
    const tw::Tensor y = floats(4000, 256);
    ids[bad] = 1;
    CHECK(samples::code_of([&] { lookup(table, tw::borrow(ids), 0, 2, y); }) ==
          "index-out-of-range");
    ids[bad] = 0;
    lookup(table, tw::borrow(ids), 0, 2, y);
    CHECK(all_are(y, 6));
  }
}

TEST_CASE("kernels that are dropped give their memory back") { check_memory_stays_level(256); }

TEST_CASE("10,000 kernels leave memory level", "[.soak]") { check_memory_stays_level(10'000); }

TEST_CASE("a kernel in a static can be called during exit") {
  CHECK(shell::run(shell::quoted(SAMPLE)).status == 0);
}
