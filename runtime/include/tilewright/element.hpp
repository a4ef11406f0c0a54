// Element types as C++ types.
#pragma once

#include <bit>
#include <cstdint>
#include <type_traits>

#include <tilewright/dtype.hpp>

namespace tilewright {
namespace detail {

/// The nearest double, whatever the floating-point mode. A cast would follow the caller's rounding,
/// flush a subnormal if the caller asks for that, or trap.
double to_double(float value);
double to_double(long double value);
inline double to_double(double value) { return value; }

/// The bits of the narrow float `type` nearest to `value`, ties to even. Overflow gives infinity,
/// or NaN in f8e4m3, which has none. The floating-point mode plays no part.
std::uint16_t narrow_bits(DType type, double value);
/// The same for an integer, which a double might round a first time.
std::uint16_t narrow_bits(DType type, std::uint64_t magnitude, bool negative);
/// The exact value of a narrow float.
float widen_bits(DType type, std::uint16_t bits);

/// A float of fewer than 32 bits. It only stores: arithmetic converts it to `float`.
template <DType Type>
struct NarrowFloat {
  using Bits = std::conditional_t<size_of(Type) == 2, std::uint16_t, std::uint8_t>;

  Bits bits;  ///< The encoding.

  NarrowFloat() = default;
  /// Rounds once, to nearest even.
  template <class T>
    requires std::is_arithmetic_v<T>
  explicit NarrowFloat(T value) : bits(static_cast<Bits>(encode(value))) {}
  /// Converts another narrow float.
  template <DType Other>
  explicit NarrowFloat(NarrowFloat<Other> value) : NarrowFloat(static_cast<float>(value)) {}
  /// Rounds once, to nearest even.
  template <class T>
    requires std::is_arithmetic_v<T>
  NarrowFloat& operator=(T value) {
    bits = static_cast<Bits>(encode(value));
    return *this;
  }

  /// The value with this encoding.
  static constexpr NarrowFloat from_bits(Bits encoding) {
    return std::bit_cast<NarrowFloat>(encoding);
  }
  /// Exact.
  operator float() const { return widen_bits(Type, bits); }

 private:
  template <class T>
  static std::uint16_t encode(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      return narrow_bits(Type, to_double(value));
    } else if constexpr (std::is_signed_v<T>) {
      const auto wide = static_cast<std::uint64_t>(static_cast<std::int64_t>(value));
      return narrow_bits(Type, value < 0 ? 0 - wide : wide, value < 0);
    } else {
      return narrow_bits(Type, value, false);
    }
  }
};

template <class T>
inline constexpr bool is_narrow = false;
template <DType Type>
inline constexpr bool is_narrow<NarrowFloat<Type>> = true;

}  // namespace detail

using bf16 = detail::NarrowFloat<DType::bf16>;      ///< bfloat16.
using f16 = detail::NarrowFloat<DType::f16>;        ///< IEEE binary16.
using f8e4m3 = detail::NarrowFloat<DType::f8e4m3>;  ///< OCP e4m3fn: no infinities, largest 448.
using f8e5m2 = detail::NarrowFloat<DType::f8e5m2>;  ///< OCP e5m2.

/// A type that tensors and tiles can hold, `const` or not.
template <class T>
concept Element =
    (std::is_integral_v<T> && sizeof(T) <= 8) || std::is_same_v<std::remove_cv_t<T>, float> ||
    std::is_same_v<std::remove_cv_t<T>, double> || detail::is_narrow<std::remove_cv_t<T>>;

namespace detail {

template <class T>
constexpr DType find_dtype() {
  if constexpr (std::is_same_v<T, bool>) {
    return DType::boolean;
  } else if constexpr (std::is_integral_v<T>) {
    constexpr DType first = std::is_signed_v<T> ? DType::i8 : DType::u8;
    return static_cast<DType>(static_cast<int>(first) + std::countr_zero(sizeof(T)));
  } else if constexpr (std::is_floating_point_v<T>) {
    return sizeof(T) == 4 ? DType::f32 : DType::f64;
  } else if constexpr (sizeof(T) == 2) {
    return std::is_same_v<T, bf16> ? DType::bf16 : DType::f16;
  } else {
    return std::is_same_v<T, f8e4m3> ? DType::f8e4m3 : DType::f8e5m2;
  }
}

/// Returns `visitor(T{})` for the C++ type T that `type` names.
template <class Visitor>
decltype(auto) visit_dtype(DType type, const Visitor& visitor) {
  switch (type) {
    case DType::f32: return visitor(float{});
    case DType::f64: return visitor(double{});
    case DType::bf16: return visitor(bf16{});
    case DType::f16: return visitor(f16{});
    case DType::f8e4m3: return visitor(f8e4m3{});
    case DType::f8e5m2: return visitor(f8e5m2{});
    case DType::i8: return visitor(std::int8_t{});
    case DType::i16: return visitor(std::int16_t{});
    case DType::i32: return visitor(std::int32_t{});
    case DType::i64: return visitor(std::int64_t{});
    case DType::u8: return visitor(std::uint8_t{});
    case DType::u16: return visitor(std::uint16_t{});
    case DType::u32: return visitor(std::uint32_t{});
    case DType::u64: return visitor(std::uint64_t{});
    default: return visitor(bool{});
  }
}

}  // namespace detail

/// The run-time name of element type T.
template <Element T>
inline constexpr DType dtype_of = detail::find_dtype<std::remove_cv_t<T>>();

}  // namespace tilewright
