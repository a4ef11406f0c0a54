// What is known of each elementwise function, so that nothing depends on the order of `Fn`.
#pragma once

#include <cstdint>
#include <string_view>

#include <tilewright/detail/fn.hpp>
#include <tilewright/dtype.hpp>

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

/// The bits of the value that `fn` leaves any other unchanged with. For a sum of floats it is -0.
std::uint64_t identity_of(Fn fn, DType type);

}  // namespace tilewright::detail
