#include "runtime/call/cpu.hpp"

#include <array>
#include <string_view>

#if defined(__x86_64__)
#include <cpuid.h>
#else
#include <sys/auxv.h>
#endif

namespace tilewright::detail {
namespace {

/// By bit number.
constexpr std::array<std::string_view, 10> spellings = {
    "+sse2",
    "+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt",
    "+avx,+avx2,+fma,+f16c,+bmi,+bmi2",
    "+avx512f,+avx512cd,+avx512vl,+avx512dq,+avx512bw",
    "+avxvnni",
    "+avx512vnni",
    "+avx512bf16",
    "+neon",
    "+dotprod",
    "+avx512vbmi"};

#if defined(__x86_64__)
// The compilers' own test knows only Intel and AMD, and not every feature.
CpuFeatures detect() {
  CpuidWords words;
  unsigned subleaves = 0;
  unsigned unused = 0;
  __get_cpuid(1, &unused, &unused, &words.leaf1_ecx, &unused);
  __get_cpuid_count(7, 0, &subleaves, &words.leaf7_ebx, &words.leaf7_ecx, &unused);
  if (subleaves >= 1) __get_cpuid_count(7, 1, &words.leaf7_1_eax, &unused, &unused, &unused);
  if ((words.leaf1_ecx & bit_OSXSAVE) != 0) {
    asm volatile("xgetbv" : "=a"(words.saved_registers), "=d"(unused) : "c"(0));
  }
  return features_in(words);
}
#else
CpuFeatures detect() {
  return cpu::neon | ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0 ? cpu::neon_dot : 0);
}
#endif

}  // namespace

#if defined(__x86_64__)
CpuFeatures features_in(const CpuidWords& words) {
  const auto has = [](std::uint32_t word, std::uint32_t bits) { return (word & bits) == bits; };
  constexpr std::uint32_t ymm_registers = 0x06;
  constexpr std::uint32_t zmm_and_mask_registers = 0xE0;

  CpuFeatures found = cpu::sse2;
  if (!has(words.leaf1_ecx, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT)) {
    return found;
  }
  found |= cpu::sse4;
  if (!has(words.saved_registers, ymm_registers) ||
      !has(words.leaf1_ecx, bit_AVX | bit_FMA | bit_F16C) ||
      !has(words.leaf7_ebx, bit_AVX2 | bit_BMI | bit_BMI2)) {
    return found;
  }
  // These two are spelled out because some releases of <cpuid.h> have them wrong.
  constexpr std::uint32_t avx_vnni = 1U << 4;
  constexpr std::uint32_t avx512_bf16 = 1U << 5;
  found |= cpu::avx2 | (has(words.leaf7_1_eax, avx_vnni) ? cpu::avx_vnni : 0);
  if (!has(words.saved_registers, zmm_and_mask_registers) ||
      !has(words.leaf7_ebx,
           bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW)) {
    return found;
  }
  return found | cpu::avx512 | (has(words.leaf7_ecx, bit_AVX512VNNI) ? cpu::avx512_vnni : 0) |
         (has(words.leaf7_1_eax, avx512_bf16) ? cpu::avx512_bf16 : 0) |
         (has(words.leaf7_ecx, bit_AVX512VBMI) ? cpu::avx512_vbmi : 0);
}
#endif

CpuFeatures host_features() {
  static const CpuFeatures features = detect();
  return features;
}

std::string feature_string(CpuFeatures features) {
  std::string text;
  for (std::size_t bit = 0; bit < spellings.size(); ++bit) {
    if ((features >> bit & 1) != 0) text.append(text.empty() ? "" : ",").append(spellings[bit]);
  }
  return text;
}

CpuFeatures parse_features(const std::string& text) {
  CpuFeatures features = 0;
  for (std::size_t bit = 0; bit < spellings.size(); ++bit) {
    if (text.find(spellings[bit]) != std::string::npos) features |= CpuFeatures{1} << bit;
  }
  return features;
}

}  // namespace tilewright::detail
