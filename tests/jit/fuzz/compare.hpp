// Runs one random kernel on the interpreter and on the JIT, and compares all of memory.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tilewright/options.hpp>

#include "runtime/call/cpu.hpp"
#include "tests/jit/fuzz/random_kernel.hpp"

namespace tilewright::fuzz {

struct Configuration {
  Isa isa = Isa::baseline;
  bool wide = false;  ///< Lowers as for AVX-512, and leaves LLVM to split the vectors.
  int threads = 1;
  std::uint64_t page_bytes = 0;     ///< Small pages are scattered. Zero is the device's own size.
  detail::CpuFeatures foreign = 0;  ///< If set, the kernel is only compiled, for a CPU with these.
};

/// Each instruction set that runs here, with each thread count and window size.
std::vector<Configuration> every_configuration();
/// CPUs of other kinds, with and without their dot instructions.
std::vector<Configuration> foreign_configurations();
std::string describe(const Configuration& configuration);

enum class Verdict : std::uint8_t {
  agreed,
  refused,  ///< It was sabotaged or too large, or its independence could not be proved.
  differed,
  interpreter_threw,
  jit_threw,
  crashed,
};

struct Outcome {
  Verdict verdict = Verdict::agreed;
  std::size_t configuration = 0;  ///< The one that failed.
  std::string detail;

  [[nodiscard]] bool failed() const { return verdict > Verdict::refused; }
};

/// Keeps `*running` at the position of the configuration in hand, in case of a crash.
Outcome compare(const RandomKernel& kernel, const std::vector<Configuration>& configurations,
                volatile std::size_t* running);
/// The JIT's loops for the kernel.
std::string loops_of(const RandomKernel& kernel, const Configuration& configuration);

}  // namespace tilewright::fuzz
