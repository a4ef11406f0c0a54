#include <algorithm>
#include <bit>
#include <cfenv>

#include <tilewright/element.hpp>

namespace tilewright::detail {
namespace {

struct Format {
  int mantissa_bits;
  int bias;
  std::uint32_t sign;
  std::uint32_t overflow;  ///< The encoding after the largest finite one.
  std::uint32_t nan;
};

constexpr Format format_of(DType type) {
  switch (type) {
    case DType::bf16: return {7, 127, 0x8000, 0x7F80, 0x7FC0};
    case DType::f16: return {10, 15, 0x8000, 0x7C00, 0x7E00};
    case DType::f8e4m3: return {3, 7, 0x80, 0x7F, 0x7F};
    default: return {2, 15, 0x80, 0x7C, 0x7E};
  }
}

/// Encodes magnitude * 2^exponent, without a sign.
std::uint32_t round_to(const Format& format, std::uint64_t magnitude, int exponent) {
  if (magnitude == 0) return 0;
  const int top = 63 - std::countl_zero(magnitude) + exponent;
  const int binade = std::max(top, 1 - format.bias);
  const int dropped = binade - format.mantissa_bits - exponent;
  if (dropped > 63) return 0;  // Only a double's 53 bits can be this far down.

  std::uint64_t kept = dropped > 0 ? magnitude >> dropped : magnitude << -dropped;
  if (dropped > 0) {
    const std::uint64_t half = std::uint64_t{1} << (dropped - 1);
    const std::uint64_t rest = magnitude & ((2 * half) - 1);
    if (rest > half || (rest == half && (kept & 1) != 0)) ++kept;
  }
  // The leading one, and any carry out of the mantissa, add to the exponent field.
  const auto field = static_cast<std::uint64_t>(binade + format.bias - 1);
  return static_cast<std::uint32_t>(
      std::min<std::uint64_t>((field << format.mantissa_bits) + kept, format.overflow));
}

}  // namespace

double to_double(float value) {
  const auto bits = std::bit_cast<std::uint32_t>(value);
  const std::uint32_t field = (bits >> 23) & 0xFF;
  const std::uint64_t fraction = bits & 0x7F'FFFF;
  const std::uint64_t sign = std::uint64_t{bits >> 31} << 63;
  if (field == 0) {
    // Both steps are exact, and far from a double's own subnormals.
    const double magnitude = static_cast<std::int32_t>(fraction) * 0x1p-149;
    return std::bit_cast<double>(sign | std::bit_cast<std::uint64_t>(magnitude));
  }
  const std::uint64_t wide_field = field == 0xFF ? 0x7FF : field + (1023 - 127);
  return std::bit_cast<double>(sign | (wide_field << 52) | (fraction << 29));
}

// x86 has a mode of its own for long doubles, which DefaultFloatMode leaves alone.
double to_double(long double value) {
  const volatile long double exact = value;  // Keeps the conversion between the two changes.
  std::fenv_t callers;
  std::fegetenv(&callers);
  std::fesetenv(FE_DFL_ENV);
  const volatile auto nearest = static_cast<double>(exact);
  std::fesetenv(&callers);
  return nearest;
}

std::uint16_t narrow_bits(DType type, double value) {
  const Format format = format_of(type);
  const auto bits = std::bit_cast<std::uint64_t>(value);
  const std::uint32_t sign = (bits >> 63) != 0 ? format.sign : 0;
  const int field = static_cast<int>((bits >> 52) & 0x7FF);
  constexpr std::uint64_t one = std::uint64_t{1} << 52;
  const std::uint64_t fraction = bits & (one - 1);
  if (field == 0x7FF) {
    return static_cast<std::uint16_t>(sign | (fraction != 0 ? format.nan : format.overflow));
  }
  return static_cast<std::uint16_t>(sign | round_to(format, one | fraction, field - 1075));
}

std::uint16_t narrow_bits(DType type, std::uint64_t magnitude, bool negative) {
  const Format format = format_of(type);
  return static_cast<std::uint16_t>((negative ? format.sign : 0) | round_to(format, magnitude, 0));
}

float widen_bits(DType type, std::uint16_t bits) {
  if (type == DType::bf16) return std::bit_cast<float>(std::uint32_t{bits} << 16);
  const Format format = format_of(type);
  const std::uint32_t sign = (bits & format.sign) != 0 ? 0x80000000U : 0;
  const std::uint32_t magnitude = bits & (format.sign - 1);
  if (magnitude >= format.overflow) {
    const bool infinite = magnitude == format.overflow && format.overflow != format.nan;
    return std::bit_cast<float>(sign | (infinite ? 0x7F800000U : 0x7FC00000U));
  }
  const auto rebias = static_cast<std::uint32_t>(127 - format.bias) << 23;
  const std::uint32_t normal = (magnitude << (23 - format.mantissa_bits)) + rebias;
  if ((magnitude >> format.mantissa_bits) != 0) return std::bit_cast<float>(sign | normal);
  const auto unit = std::bit_cast<float>(
      static_cast<std::uint32_t>(128 - format.bias - format.mantissa_bits) << 23);
  const float subnormal = static_cast<float>(magnitude) * unit;
  return sign != 0 ? -subnormal : subnormal;
}

}  // namespace tilewright::detail
