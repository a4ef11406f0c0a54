// Each way that there is to multiply bytes, on this CPU: instructions that it lacks are spelled
// out.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "tests/jit/codegen/samples.hpp"
#include "tests/support/everywhere.hpp"

namespace tilewright::test {

using Named = std::pair<std::string, AnyKernel>;

/// The kernel on the interpreter, on each Isa, and with the layouts of VNNI and of NEON.
inline std::vector<Named> every_way(const AnyKernel& kernel) {
  namespace cpu = detail::cpu;
  std::vector<Named> all;
  for (const Options& options : everywhere(Target::cpu()))
    all.emplace_back(describe(options), kernel.with_options(options));
  const auto imitate = [&](const char* name, int bytes, detail::CpuFeatures instructions) {
    detail::Machine machine = detail::machine_for(Isa::native);
    machine.vector_bytes = bytes;
    machine.vector_registers = 32;
    machine.instructions = instructions;
    const AnyKernel compiled =
        kernel.with_options({.target = Target::cpu(), .engine = Engine::jit});
    all.emplace_back(name, detail::with_machine(compiled, machine));
  };
  imitate("as VNNI", 64, with_avx512 | cpu::avx512_vnni);
  imitate("as NEON", 16, cpu::neon);
  imitate("as NEON with dots", 16, cpu::neon | cpu::neon_dot);
  return all;
}

}  // namespace tilewright::test
