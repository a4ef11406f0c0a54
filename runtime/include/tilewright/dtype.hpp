// Element types as run-time values.
#pragma once

#include <cstdint>
#include <string_view>

namespace tilewright {

/// The element type of a tensor or tile. The numbers are stored in files and never change.
enum class DType : std::uint8_t {
  f32,
  f64,
  bf16,
  f16,
  f8e4m3,
  f8e5m2,
  i8,
  i16,
  i32,
  i64,
  u8,
  u16,
  u32,
  u64,
  boolean
};

/// Bytes in one element.
constexpr int size_of(DType type) {
  switch (type) {
    case DType::f64:
    case DType::i64:
    case DType::u64: return 8;
    case DType::f32:
    case DType::i32:
    case DType::u32: return 4;
    case DType::bf16:
    case DType::f16:
    case DType::i16:
    case DType::u16: return 2;
    default: return 1;
  }
}

/// The type's name as messages and dumps spell it, such as "f32".
std::string_view name_of(DType type);

namespace detail {
constexpr bool is_float(DType type) { return type <= DType::f8e5m2; }
constexpr bool is_narrow_float(DType type) { return is_float(type) && size_of(type) < 4; }
constexpr bool is_signed_integer(DType type) { return type >= DType::i8 && type <= DType::i64; }
constexpr bool is_integer(DType type) { return type >= DType::i8 && type <= DType::u64; }
}  // namespace detail

}  // namespace tilewright
