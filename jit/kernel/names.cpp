#include "jit/kernel/names.hpp"

#include <algorithm>

namespace tilewright {
namespace {

template <class Enum, std::size_t N>
std::string_view pick(const std::array<const char*, N>& names, Enum value) {
  const auto number = static_cast<std::size_t>(value);
  return number < N ? names[number] : "unknown";
}

}  // namespace

std::string_view name_of(Isa isa) {
  return pick(std::array{"native", "avx512", "avx2", "baseline", "neon"}, isa);
}

std::string_view name_of(Engine engine) { return pick(std::array{"jit", "interpreter"}, engine); }

std::string_view name_of(Stage stage) {
  return pick(std::array{"graph", "plan", "loops", "llvm", "llvm_optimised", "assembly", "schedule",
                         "remarks"},
              stage);
}

bool detail::spells(std::string_view text, std::string_view name) {
  // Not std::tolower, which follows the locale.
  const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c; };
  if (name == name_of(Stage::llvm_optimised) && spells(text, "llvm_optimized")) return true;
  return std::ranges::equal(text, name, {}, lower);
}

std::string detail::identifier_for(std::string_view name) {
  constexpr std::size_t longest = 100;
  std::string result(name.empty() ? "unnamed" : name.substr(0, longest));
  const auto is_foreign = [](char c) {
    return !((c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9'));
  };
  std::replace_if(result.begin(), result.end(), is_foreign, '_');
  return result;
}

}  // namespace tilewright
