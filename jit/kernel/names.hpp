// Options and stages by name, for the environment and the command line.
#pragma once

#include <array>
#include <optional>
#include <string_view>

#include <tilewright/options.hpp>

namespace tilewright::detail {

inline constexpr std::array all_isas = {Isa::native, Isa::avx512, Isa::avx2, Isa::baseline,
                                        Isa::neon};
inline constexpr std::array all_engines = {Engine::jit, Engine::interpreter};
inline constexpr std::array all_stages = {Stage::graph, Stage::plan,           Stage::loops,
                                          Stage::llvm,  Stage::llvm_optimised, Stage::assembly};

/// The one of `values` whose `name_of` is `name`.
template <class Enum, std::size_t N>
std::optional<Enum> find_named(const std::array<Enum, N>& values, std::string_view name) {
  for (Enum value : values) {
    if (name_of(value) == name) return value;
  }
  return std::nullopt;
}

}  // namespace tilewright::detail
