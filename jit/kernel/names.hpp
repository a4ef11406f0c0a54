// Names as the environment, the command line, files and symbols spell them.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include <tilewright/options.hpp>

namespace tilewright::detail {

inline constexpr std::array all_isas = {Isa::native, Isa::avx512, Isa::avx2, Isa::baseline,
                                        Isa::neon};
inline constexpr std::array all_engines = {Engine::jit, Engine::interpreter};
inline constexpr std::array all_stages = {Stage::graph,    Stage::plan,   Stage::schedule,
                                          Stage::loops,    Stage::llvm,   Stage::llvm_optimised,
                                          Stage::assembly, Stage::remarks};

/// Whether a user who typed `text` means the option value `name`, which is in lower case. Letter
/// case is free, and "optimised" may have a z.
bool spells(std::string_view text, std::string_view name);

/// The one of `values` whose `name_of` is what `name` spells.
template <class Enum, std::size_t N>
std::optional<Enum> find_named(const std::array<Enum, N>& values, std::string_view name) {
  for (Enum value : values) {
    if (spells(name, name_of(value))) return value;
  }
  return std::nullopt;
}

/// A kernel's name made safe for a file or the end of a symbol: letters, digits and underscores.
std::string identifier_for(std::string_view name);

}  // namespace tilewright::detail
