// Kernels and the process around them: its exit, its limits and its stack.
#include <execinfo.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <fstream>

#include <fmt/core.h>

#include "tests/jit/engine/samples.hpp"
#include "tests/jit/engine/shell.hpp"
#include "tests/support/everywhere.hpp"

namespace {

std::string hardship(const std::string& words) {
  return shell::Folder().output_of(shell::quoted(HARDSHIP) + " " + words);
}

void* forbidden_page = nullptr;
std::array<void*, 128> frames_at_fault;

void note_frames_and_resume(int /*signal*/) {
  backtrace(frames_at_fault.data(), frames_at_fault.size());
  mprotect(forbidden_page, getpagesize(), PROT_READ | PROT_WRITE);
}

/// Whether a backtrace from the kernel's first store reaches the caller of this function.
[[gnu::noinline]] bool backtrace_passes_through(const tw::AnyKernel& kernel) {
  forbidden_page = mmap(nullptr, getpagesize(), PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  frames_at_fault = {};
  const auto before = std::signal(SIGSEGV, note_frames_and_resume);
  kernel.call({samples::floats(300, 3), tw::borrow(static_cast<float*>(forbidden_page), {300, 3})});
  std::signal(SIGSEGV, before);
  munmap(forbidden_page, getpagesize());
  return std::ranges::count(frames_at_fault, __builtin_return_address(0)) == 1;
}

}  // namespace

TEST_CASE("kernels compile, dump and export during exit") {
  CHECK(hardship("late") == "compiled\ncompiled\ncompiled\ncompiled\n");
}

TEST_CASE("a process can exit while other threads compile", "[threads]") {
  const std::string who = GENERATE("main", "thread");
  for (const int microseconds : {0, 1000, 2500, 5000, 9000, 15'000, 30'000, 70'000}) {
    CHECK(hardship(fmt::format("leave {} {}", who, microseconds)) == "");
  }
}

TEST_CASE("a backtrace passes through a kernel") {
  tw::Options options = GENERATE(from_range(tw::test::every_isa()));
  options.threads = 1;
  CHECK(backtrace_passes_through(samples::softmax(options)));
}

// The sanitizers map memory of their own at any moment, and keep what LLVM abandons in view.
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__)
TEST_CASE("compiling with too little memory throws, and works once there is more") {
  const int steps = GENERATE(1, 30);
  CHECK(hardship(fmt::format("memory {} 0", steps)) == "out-of-memory\nout-of-memory\n");
  for (int kibibytes = 512; kibibytes < 30'000; kibibytes *= 2) {
    hardship(fmt::format("memory {} {}", steps, kibibytes));
  }
  CHECK(hardship(fmt::format("memory {} 100000", steps)) == "compiled\ncompiled\n");
}

TEST_CASE("compiling with too few mappings throws, and works once there are more") {
  long most = 0;
  std::ifstream("/proc/sys/vm/max_map_count") >> most;
  if (most > 2'000'000) return;  // Too many to use up.
  CHECK(hardship("mappings 0") == "out-of-memory\n");
  for (const int spare : {1, 2, 3}) hardship(fmt::format("mappings {}", spare));
  CHECK(hardship("mappings 50") == "compiled\n");
}

TEST_CASE("an allocation may fail at any stage of compiling") {
  const std::string outcomes = hardship("allocation 199");
  CHECK(outcomes.starts_with("out-of-memory\nout-of-memory\n"));
  CHECK(outcomes.ends_with("compiled\n"));
  // No exception gets out of a few of LLVM's thousands, and one of those may be among these 30.
  CHECK(outcomes.find("ended") == outcomes.rfind("ended"));
}
#endif
