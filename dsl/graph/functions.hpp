// What is known of each elementwise function, so that nothing depends on the order of `Fn`.
#pragma once

#include <cstdint>
#include <string_view>

#include <tilewright/detail/fn.hpp>

namespace tilewright::detail {

/// The types that a function's operands may have.
enum class Domain : std::uint8_t { any, numbers, floats, integers, integers_or_bools };

enum class Family : std::uint8_t {
  conversion,
  rounding,        ///< It leaves an integer as it is.
  transcendental,  ///< Worked out from a polynomial.
  other,
};

struct Function {
  Fn fn;
  std::string_view name;
  int operands;
  Domain domain;
  Family family = Family::other;
};

const Function& about(Fn fn);
inline std::string_view name_of(Fn fn) { return about(fn).name; }
inline bool is_transcendental(Fn fn) { return about(fn).family == Family::transcendental; }

}  // namespace tilewright::detail
