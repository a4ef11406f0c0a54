#include "runtime/call/cpu.hpp"

#include <array>
#include <string_view>

#if !defined(__x86_64__)
#include <sys/auxv.h>
#endif

namespace tilewright::detail {
namespace {

/// By bit number.
constexpr std::array<std::string_view, 9> spellings = {
    "+sse2",
    "+sse3,+ssse3,+sse4.1,+sse4.2,+popcnt",
    "+avx,+avx2,+fma,+f16c,+bmi,+bmi2",
    "+avx512f,+avx512cd,+avx512vl,+avx512dq,+avx512bw",
    "+avxvnni",
    "+avx512vnni",
    "+avx512bf16",
    "+neon",
    "+dotprod"};

#if defined(__x86_64__)
#define HAS(name) (__builtin_cpu_supports(name) != 0)

CpuFeatures detect() {
  __builtin_cpu_init();
  CpuFeatures found = cpu::sse2;
  if (!(HAS("ssse3") && HAS("sse4.1") && HAS("sse4.2") && HAS("popcnt"))) return found;
  found |= cpu::sse4;
  if (!(HAS("avx2") && HAS("fma") && HAS("f16c") && HAS("bmi") && HAS("bmi2"))) return found;
  found |= cpu::avx2 | (HAS("avxvnni") ? cpu::avx_vnni : 0);
  if (!(HAS("avx512cd") && HAS("avx512vl") && HAS("avx512dq") && HAS("avx512bw"))) return found;
  return found | cpu::avx512 | (HAS("avx512vnni") ? cpu::avx512_vnni : 0) |
         (HAS("avx512bf16") ? cpu::avx512_bf16 : 0);
}
#else
CpuFeatures detect() {
  return cpu::neon | ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0 ? cpu::neon_dot : 0);
}
#endif

}  // namespace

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
