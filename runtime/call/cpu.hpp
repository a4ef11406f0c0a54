// The instructions that code may need and that this CPU has.
#pragma once

#include <cstdint>
#include <string>

namespace tilewright::detail {

/// A set of the bits below. Exported objects hold one, so no bit ever changes its meaning.
using CpuFeatures = std::uint64_t;

namespace cpu {
constexpr CpuFeatures sse2 = 1U << 0;
constexpr CpuFeatures sse4 = 1U << 1;    ///< x86-64-v2.
constexpr CpuFeatures avx2 = 1U << 2;    ///< With FMA, F16C and BMI.
constexpr CpuFeatures avx512 = 1U << 3;  ///< F, CD, VL, DQ and BW.
constexpr CpuFeatures avx_vnni = 1U << 4;
constexpr CpuFeatures avx512_vnni = 1U << 5;
constexpr CpuFeatures avx512_bf16 = 1U << 6;
constexpr CpuFeatures neon = 1U << 7;
constexpr CpuFeatures neon_dot = 1U << 8;
constexpr CpuFeatures avx512_vbmi = 1U << 9;
}  // namespace cpu

#if defined(__x86_64__)
/// What the CPUID and XGETBV instructions report.
struct CpuidWords {
  std::uint32_t leaf1_ecx = 0;
  std::uint32_t leaf7_ebx = 0;
  std::uint32_t leaf7_ecx = 0;
  std::uint32_t leaf7_1_eax = 0;
  std::uint32_t saved_registers = 0;  ///< XCR0: those that the system keeps for each thread.
};

CpuFeatures features_in(const CpuidWords& words);
#endif

/// What this CPU has and the system lets programs use.
CpuFeatures host_features();
/// The set as LLVM spells it: "+sse2,+sse3".
std::string feature_string(CpuFeatures features);
/// The inverse of `feature_string`.
CpuFeatures parse_features(const std::string& text);

}  // namespace tilewright::detail
