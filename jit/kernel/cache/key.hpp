// What identifies machine code.
#pragma once

#include <compare>
#include <cstdint>
#include <string>
#include <string_view>

#include "dsl/graph/graph.hpp"
#include "jit/machine/machine.hpp"

namespace tilewright::detail {

/// A 128-bit hash.
struct Key {
  std::uint64_t low = 0;
  std::uint64_t high = 0;
  auto operator<=>(const Key&) const = default;
};

Key hash(std::string_view bytes);
/// Its 32 hexadecimal digits.
std::string hex_of(const Key& key);
/// Covers all that the compiler is given, but for lines and the names of values, which never reach
/// cached code.
Key key_of(const Graph& graph, const CodeOptions& options);

}  // namespace tilewright::detail
