#include "jit/kernel/scalar.hpp"

#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include <fmt/core.h>

#include "runtime/launch/cpu.hpp"

namespace tilewright::detail {
namespace {

/// Calls `visitor` with the number in the C++ type that holds it exactly.
template <class Visitor>
auto visit_number(const Number& number, const Visitor& visitor) {
  if (number.kind == Number::Kind::single) return visitor(to_double(number.single));
  if (number.kind == Number::Kind::real) return visitor(number.real);
  if (number.kind == Number::Kind::integer) return visitor(number.integer);
  return visitor(static_cast<std::uint64_t>(number.integer));
}

template <class T>
std::optional<std::int64_t> encode(const Number& number) {
  if constexpr (std::is_integral_v<T>) {
    const bool negative = number.kind == Number::Kind::integer && number.integer < 0;
    const bool fits =
        negative ? number.integer >= static_cast<std::int64_t>(std::numeric_limits<T>::min())
                 : static_cast<std::uint64_t>(number.integer) <=
                       static_cast<std::uint64_t>(std::numeric_limits<T>::max());
    return fits ? std::optional(number.integer) : std::nullopt;
  } else {
    const T value = visit_number(number, [](auto exact) { return static_cast<T>(exact); });
    const bool was_finite = visit_number(number, [](auto exact) { return std::isfinite(exact); });
    if (was_finite && !std::isfinite(static_cast<double>(value))) return std::nullopt;
    if constexpr (is_narrow<T>) {
      return value.bits;
    } else {
      return std::bit_cast<std::conditional_t<sizeof(T) == 4, std::uint32_t, std::int64_t>>(value);
    }
  }
}

std::string text_of(const Number& number) {
  return visit_number(number, [](auto exact) { return fmt::format("{}", exact); });
}

// Not inlined, or its arithmetic could be moved to before the mode is set.
[[gnu::noinline]] std::int64_t convert(const Number& number, DType type, std::size_t argument,
                                       const CallSite& site) {
  const bool is_real = number.kind == Number::Kind::real || number.kind == Number::Kind::single;
  if (is_real && !is_float(type)) {
    site.refuse(
        "dtype-mismatch", argument,
        fmt::format("is the floating-point number {}, but the parameter takes {}. Pass an integer",
                    text_of(number), name_of(type)));
  }
  const auto slot = visit_dtype(type, [&]<class T>(T /*zero*/) { return encode<T>(number); });
  if (!slot) {
    site.refuse("bad-argument", argument,
                fmt::format("is {}, which {} cannot hold. Give the Scalar a wider type",
                            text_of(number), name_of(type)));
  }
  return *slot;
}

}  // namespace

std::int64_t scalar_slot(const Number& number, DType type, std::size_t argument,
                         const CallSite& site) {
  // Reading the mode takes time, so the usual calls, which round nothing, do without.
  if (number.kind == Number::Kind::single && type == DType::f32) {
    return std::bit_cast<std::uint32_t>(number.single);
  }
  if (number.kind == Number::Kind::real && type == DType::f64) {
    return std::bit_cast<std::int64_t>(number.real);
  }
  const bool is_whole = number.kind <= Number::Kind::unsigned_integer;
  if (is_whole && !is_float(type)) return convert(number, type, argument, site);
  const DefaultFloatMode mode;
  return convert(number, type, argument, site);
}

}  // namespace tilewright::detail
