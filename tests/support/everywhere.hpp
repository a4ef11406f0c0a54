// The engines and instruction sets that a kernel is tested on. For suites that link the JIT.
#pragma once

#include <string>
#include <vector>

#include <tilewright/options.hpp>

#include "tests/support/catch.hpp"

namespace tilewright::test {

inline Options interpreted(const Target& target = Target::sunda()) {
  return {.target = target, .engine = Engine::interpreter};
}

/// The JIT on each instruction set that runs here. `native` is left to the tests that name no Isa.
inline std::vector<Options> every_isa(const Target& target = Target::sunda()) {
  std::vector<Options> all;
  for (const Isa isa : {Isa::baseline, Isa::avx2, Isa::avx512}) {
    if (runs_here(isa)) all.push_back({.target = target, .isa = isa, .engine = Engine::jit});
  }
  return all;
}

/// The interpreter, then `every_isa`.
inline std::vector<Options> everywhere(const Target& target = Target::sunda()) {
  std::vector<Options> all = every_isa(target);
  all.insert(all.begin(), interpreted(target));
  return all;
}

/// "interpreter", or such as "jit on avx2".
inline std::string describe(const Options& options) {
  if (options.engine == Engine::interpreter) return "interpreter";
  return "jit on " + std::string(name_of(options.isa));
}

}  // namespace tilewright::test

/// Declares `options` and runs the rest of the test case once for each of `everywhere(target)`,
/// naming it in any failure. The target is optional.
#define EVERYWHERE(options, ...)                                              \
  const ::tilewright::Options options =                                       \
      GENERATE_COPY(from_range(::tilewright::test::everywhere(__VA_ARGS__))); \
  INFO(::tilewright::test::describe(options))
