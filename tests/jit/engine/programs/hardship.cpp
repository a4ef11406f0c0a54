// Compiles when a process is at its least hospitable. It exits with 0 if all went as it should.
//   engine_hardship late               compiles, dumps and exports during exit
//   engine_hardship leave WHO MICROS   exits from `main` or a `thread` while others compile
//   engine_hardship memory STEPS KIB   compiles with so much address space to spare
//   engine_hardship mappings COUNT     compiles with so many mappings to spare
//   engine_hardship allocation STRIDE  compiles while one allocation after another fails
// The last three print `out-of-memory` or `compiled`, and then compile with nothing in the way.
#include <malloc.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <string>
#include <thread>
#include <utility>
#include <vector>

#include "tests/jit/engine/samples.hpp"

namespace {

using samples::floats;

void require(bool holds) {
  if (!holds) std::_Exit(1);
}

/// Fills `steps` blocks of 16 columns with `first`, `first + 1` and so on.
struct Job {
  int steps;
  int first;
  tw::Tensor y = floats(128, 16 * steps);
  tw::Kernel<tw::InOut<float>> kernel =
      tw::kernel("blocks",
                 [steps = steps, first = first](tw::InOut<float> out) {
                   for (int i = 0; i < steps; ++i) {
                     const auto block = out(tw::all, tw::slice(i * 16, 16));
                     tw::store(block, tw::load(block) + (first + i));
                   }
                 },
                 {.engine = tw::Engine::jit, .threads = 1});

  /// False if it was refused, as it should be, at the line of the call.
  [[nodiscard]] bool compiles() const {
    try {
      kernel.compile(y);
      return true;
    } catch (const tw::Error& error) {
      require(error.code() == "out-of-memory" && error.line() == __LINE__ - 3);
      return false;
    }
  }

  void check() const {
    kernel(y);
    require(y.to_vector<float>().back() == static_cast<float>(first + steps - 1));
  }
};

void compile_late() {
  static int count = 0;
  const Job job{2, ++count};
  job.check();
  const tw::Compiled compiled = job.kernel.compile(job.y);
  require(compiled.dump(tw::Stage::assembly).find("kernel_blocks") != std::string::npos);
  require(compiled.export_to(".") == "blocks");
  std::puts("compiled");
}

/// Also waits for a thread that compiles, as a pool in a static would.
struct Late {
  bool armed = false;
  ~Late() {
    if (!armed) return;
    compile_late();
    std::thread(compile_late).join();
  }
} late;

void leave(bool from_main, int microseconds) {
  for (int thread = 0; thread < 2; ++thread) {
    std::thread([thread] {
      for (int i = 0;; ++i) Job{1 + thread, i}.check();
    }).detach();
  }
  std::this_thread::sleep_for(std::chrono::microseconds(microseconds));
  if (!from_main) std::thread([] { std::exit(0); }).join();
}

/// Compiles between `squeeze` and `relax`. The kernel, and older ones, must work afterwards.
void compile_squeezed(int steps, const std::function<void()>& squeeze,
                      const std::function<void()>& relax) {
  static int count = 0;
  const Job job{steps, ++count};
  squeeze();
  const bool compiled = job.compiles();
  relax();
  std::puts(compiled ? "compiled" : "out-of-memory");
  job.check();
}

void with_memory(int steps, long kibibytes) {
  rlimit before{};
  getrlimit(RLIMIT_AS, &before);
  const auto squeeze = [&] {
    long pages = 0;
    std::ifstream("/proc/self/statm") >> pages;
    const rlimit tight{static_cast<rlim_t>((pages * getpagesize()) + (kibibytes << 10)),
                       before.rlim_max};
    setrlimit(RLIMIT_AS, &tight);
  };
  compile_squeezed(steps, squeeze, [&] { setrlimit(RLIMIT_AS, &before); });
}

void with_mappings(long spare) {
  long most = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> most;
  const long page = getpagesize();
  auto* pages = static_cast<char*>(
      mmap(nullptr, 2 * most * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  const auto squeeze = [&] {
    // Each page that differs from both its neighbours takes two more mappings.
    long next = 1;
    while (mprotect(pages + (next * page), page, PROT_READ) == 0) next += 2;
    for (long i = 0; i < spare; ++i) munmap(pages + (((2 * i) + 1) * page), page);
  };
  compile_squeezed(2, squeeze, [&] { munmap(pages, 2 * most * page); });
}

long allocations_left = -1;  ///< None fails while this is negative.

/// Each attempt is in a process of its own, and prints `ended` if that does not survive.
void with_failing_allocations(long stride) {
  const Job older{1, -5};
  require(older.compiles());
  constexpr int none_failed = 2 << 8;  // As waitpid gives it.
  // The first few make the error, and there is nothing to throw without them.
  for (long count = 16;; count += stride) {
    std::fflush(stdout);
    const pid_t child = fork();
    if (child == 0) {
      alarm(60);
      bool failed = false;
      const auto relax = [&] { failed = std::exchange(allocations_left, -1) < 0; };
      compile_squeezed(1, [&] { allocations_left = count; }, relax);
      older.check();
      std::fflush(stdout);
      std::_Exit(failed ? 0 : none_failed >> 8);
    }
    int status = 0;
    waitpid(child, &status, 0);
    if (status == none_failed) return;
    require(status == 0 || WIFSIGNALED(status));
    if (status != 0) std::puts("ended");
  }
}

}  // namespace

#ifndef __SANITIZE_THREAD__
void* operator new(std::size_t bytes) {
  bool fails = false;
  if (allocations_left >= 0) fails = allocations_left-- == 0;
  if (void* memory = fails ? nullptr : std::malloc(bytes)) return memory;
  throw std::bad_alloc();
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
#endif

int main(int argc, char** argv) {
  mallopt(M_PERTURB, 165);  // What is used after it is freed then fails every time.
  alarm(300);
  const std::vector<std::string> words(argv + 1, argv + argc);
  if (words.at(0) == "late") {
    late.armed = true;
    std::atexit(compile_late);
    compile_late();
  } else if (words[0] == "leave") {
    leave(words.at(1) == "main", std::stoi(words.at(2)));
  } else if (words[0] == "memory") {
    with_memory(std::stoi(words.at(1)), std::stol(words.at(2)));
    with_memory(std::stoi(words[1]), std::stol(words[2]));  // Now that LLVM has started.
  } else if (words[0] == "mappings") {
    with_mappings(std::stol(words.at(1)));
  } else {
    with_failing_allocations(std::stol(words.at(1)));
  }
}
