// Measures what is no contest, each in a fresh process, and prints the numbers on one line:
//   limits           peak GFLOP/s, and streaming GB/s
//   allocations      heap allocations in 1,000 warm launches
//   softmax|matmul   for some rows and for ten times as many: scratch bytes, and seconds
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <string>
#include <vector>

#include <tilewright/benchmark.hpp>
#include <tilewright/kernels.hpp>

namespace tw = tilewright;

namespace {
std::atomic<std::int64_t> allocations = 0;
}  // namespace

// Every library's allocations pass through these on their way to glibc's.
// NOLINTBEGIN(bugprone-reserved-identifier)
extern "C" {
void* __libc_malloc(std::size_t);
void* __libc_calloc(std::size_t, std::size_t);
void* __libc_memalign(std::size_t, std::size_t);

void* malloc(std::size_t bytes) noexcept {
  ++allocations;
  return __libc_malloc(bytes);
}
void* calloc(std::size_t count, std::size_t bytes) noexcept {
  ++allocations;
  return __libc_calloc(count, bytes);
}
void* aligned_alloc(std::size_t alignment, std::size_t bytes) noexcept {
  ++allocations;
  return __libc_memalign(alignment, bytes);
}
}
// NOLINTEND(bugprone-reserved-identifier)

namespace {

tw::Tensor ones(std::int64_t rows, std::int64_t columns) {
  return tw::Tensor::from_vector(std::vector(columns, 1.0F), {1, columns})
      .broadcast_to({rows, columns})
      .clone();
}

std::int64_t anonymous_bytes() {
  std::ifstream status("/proc/self/status");
  std::string word;
  while (status >> word && word != "RssAnon:") {
  }
  std::int64_t kibibytes = 0;
  status >> kibibytes;
  return kibibytes * 1024;
}

void count_allocations() {
  const auto add = tw::kernels::add();
  const tw::Tensor x = ones(1, 16);
  const tw::Tensor y = ones(1, 16);
  add(x, x, y);
  if (allocations == 0) throw std::runtime_error("the counter sees no allocation at all");
  const std::int64_t before = allocations;
  for (int i = 0; i < 1000; ++i) add(x, x, y);
  std::printf("%lld\n", static_cast<long long>(allocations - before));
}

/// Adds the memory that the first call keeps to `scratch`, and prints that and the median time.
template <class Kernel, class... Tensors>
void measure(std::int64_t& scratch, const Kernel& kernel, const Tensors&... tensors) {
  kernel.compile(tensors...);
  const std::int64_t before = anonymous_bytes();
  std::vector<double> seconds(5);
  for (double& time : seconds) {
    const auto begin = std::chrono::steady_clock::now();
    kernel(tensors...);
    time = std::chrono::duration<double>(std::chrono::steady_clock::now() - begin).count();
  }
  scratch += anonymous_bytes() - before;
  std::ranges::sort(seconds);
  std::printf("%lld %g ", static_cast<long long>(scratch), seconds[seconds.size() / 2]);
}

void probe(const std::string& what) {
  std::int64_t scratch = 0;
  if (what == "limits") {
    const tw::MachineLimits limits = tw::machine_limits();
    std::printf("%g %g\n", limits.gflops, limits.gbytes_per_second);
  } else if (what == "allocations") {
    count_allocations();
  } else if (what == "softmax") {
    for (const int rows : {4096, 40960}) {
      measure(scratch, tw::kernels::softmax(), ones(rows, 4096), ones(rows, 4096));
    }
  } else if (what == "matmul") {
    for (const int rows : {1024, 10240}) {
      measure(scratch, tw::kernels::matmul(), ones(rows, 1024), ones(1024, 1024), ones(rows, 1024));
    }
  } else {
    throw std::runtime_error("usage: bench_probe limits|allocations|softmax|matmul");
  }
}

}  // namespace

int main(int count, char** words) {
  try {
    probe(count == 2 ? words[1] : "");
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
