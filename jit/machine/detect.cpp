#include "jit/machine/detect.hpp"

#include <unistd.h>

#include <fstream>
#include <utility>

namespace tilewright {
namespace detail {
namespace {

/// Linux numbers a core's caches as L1 data, L1 instructions, L2, L3. It knows them on Arm too, and
/// is quicker to ask than the C library, which runs many CPUID instructions.
int cache_bytes(int index, int sysconf_name, int typical) {
  std::ifstream file("/sys/devices/system/cpu/cpu0/cache/index" + std::to_string(index) + "/size");
  long bytes = 0;
  char unit = 0;
  bytes = (file >> bytes >> unit) && unit == 'K' ? bytes << 10 : sysconf(sysconf_name);
  // Virtual machines report nonsense at times.
  return bytes >= typical / 4 && bytes <= 32L * typical ? static_cast<int>(bytes) : typical;
}

const char* typical_cpu(CpuFeatures features) {
  if ((features & cpu::avx512) != 0) return "skylake-avx512";
  return (features & cpu::avx2) != 0 ? "haswell" : "generic";
}

}  // namespace

CpuFeatures features_for(Isa isa, CpuFeatures host) {
  constexpr CpuFeatures avx2 = cpu::sse2 | cpu::sse4 | cpu::avx2;
  switch (isa) {
    case Isa::avx512: return avx2 | cpu::avx512 | (host & (cpu::avx512_vnni | cpu::avx512_bf16));
    case Isa::avx2: return avx2;
    case Isa::baseline: return host & (cpu::sse2 | cpu::neon);
    case Isa::neon: return cpu::neon;
    default: return host;
  }
}

Machine machine_with(CpuFeatures features, std::string cpu) {
  const auto has = [&](CpuFeatures any) { return (features & any) != 0; };
  Machine machine;
  machine.x86 = has(cpu::sse2);
  machine.triple = machine.x86 ? "x86_64-unknown-linux-gnu" : "aarch64-unknown-linux-gnu";
  machine.cpu = std::move(cpu);
  machine.features = feature_string(features);
  if (has(cpu::avx2)) machine.vector_bytes = has(cpu::avx512) ? 64 : 32;
  machine.vector_registers = has(cpu::avx512 | cpu::neon) ? 32 : 16;
  machine.fma = machine.f16 = has(cpu::avx2 | cpu::neon);
  machine.masked_words = has(cpu::avx2);
  machine.masked_bytes = has(cpu::avx512);
  machine.instructions = features;
  if (has(cpu::avx512)) machine.l2_bytes = 1 << 20;
  return machine;
}

Machine detect_machine(Isa isa, std::string host_cpu) {
  const CpuFeatures features = features_for(isa, host_features());
  if (!runs_here(isa)) return machine_with(features, typical_cpu(features));
  Machine machine = machine_with(features, std::move(host_cpu));
  machine.l1_bytes = cache_bytes(0, _SC_LEVEL1_DCACHE_SIZE, machine.l1_bytes);
  machine.l2_bytes = cache_bytes(2, _SC_LEVEL2_CACHE_SIZE, machine.l2_bytes);
  machine.l3_bytes = cache_bytes(3, _SC_LEVEL3_CACHE_SIZE, machine.l3_bytes);
  return machine;
}

}  // namespace detail

bool runs_here(Isa isa) {
  const detail::CpuFeatures host = detail::host_features();
  return (detail::features_for(isa, host) & ~host) == 0;
}

}  // namespace tilewright
