#include "jit/llvm/orc/helpers.hpp"

#include <dlfcn.h>

#include <bit>
#include <cstdint>
#include <string_view>
#include <utility>

#include <tilewright/element.hpp>

namespace tilewright::detail {
namespace {

// Code for a CPU with no half-precision instructions may call these, and an old libgcc has none.
// A half travels in the low bits of a vector register, which is where a float's are too.
float widen_half(float half) {
  return f16::from_bits(static_cast<std::uint16_t>(std::bit_cast<std::uint32_t>(half)));
}

template <class Narrow, class Wide>
float narrow_to(Wide value) {
  return std::bit_cast<float>(std::uint32_t{Narrow(value).bits});
}

template <class Function>
const void* address_of(Function* function) {
  return reinterpret_cast<const void*>(function);
}

}  // namespace

const void* find_helper(const std::string& name) {
  const std::pair<std::string_view, const void*> conversions[] = {
      // NOLINT(*-c-arrays)
      {"__extendhfsf2", address_of(widen_half)},
      {"__truncsfhf2", address_of(narrow_to<f16, float>)},
      {"__truncdfhf2", address_of(narrow_to<f16, double>)},
      {"__truncsfbf2", address_of(narrow_to<bf16, float>)},
      {"__truncdfbf2", address_of(narrow_to<bf16, double>)}};
  for (const auto& [known, address] : conversions) {
    if (name == known) return address;
  }
  // This searches the libraries that ours depends on too, even if it was opened with RTLD_LOCAL.
  return dlsym(RTLD_DEFAULT, name.c_str());
}

}  // namespace tilewright::detail
