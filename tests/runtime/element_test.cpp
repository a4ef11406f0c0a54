#include <cfenv>
#include <cmath>
#include <limits>

#include "tests/runtime/common.hpp"

namespace tilewright::test {
namespace {

static_assert(dtype_of<const long long> == DType::i64 && dtype_of<std::uint16_t> == DType::u16 &&
              dtype_of<bf16> == DType::bf16 && dtype_of<f8e5m2> == DType::f8e5m2 &&
              dtype_of<bool> == DType::boolean && !Element<long double>);
static_assert(sizeof(f16) == 2 && sizeof(f8e4m3) == 1 && std::is_trivial_v<bf16>);

/// Walks every finite value by the format's definition. Each must decode and encode exactly, and
/// the midpoint to the next must round to even, and away from it by the least step to either side.
template <class T>
int count_wrong(int mantissa_bits, int bias, unsigned last_finite) {
  const auto value_of = [&](unsigned bits) {
    const int field = static_cast<int>(bits >> mantissa_bits);
    const unsigned mantissa = (bits & ((1U << mantissa_bits) - 1)) | (field > 0) << mantissa_bits;
    return std::ldexp(mantissa, std::max(field, 1) - bias - mantissa_bits);
  };
  const unsigned sign = 1U << ((8 * sizeof(T)) - 1);
  int wrong = 0;
  for (unsigned bits = 0; bits <= last_finite; ++bits) {
    const double value = value_of(bits);
    const double middle = (value + value_of(bits + 1)) / 2;
    wrong += T::from_bits(bits) != value || T::from_bits(bits | sign) != -value ||
             T(value).bits != bits || T(-value).bits != (bits | sign) ||
             T(middle).bits != bits + (bits & 1) || T(std::nextafter(middle, 0)).bits != bits ||
             T(std::nextafter(middle, INFINITY)).bits != bits + 1;
  }
  return wrong;
}

TEST_CASE("narrow floats round to nearest even around every value") {
  CHECK(count_wrong<bf16>(7, 127, 0x7F7F) == 0);
  CHECK(count_wrong<f16>(10, 15, 0x7BFF) == 0);
  CHECK(count_wrong<f8e4m3>(3, 7, 0x7E) == 0);
  CHECK(count_wrong<f8e5m2>(2, 15, 0x7B) == 0);
}

TEST_CASE("narrow floats keep their special values") {
  CHECK(f8e5m2(9) == 8.0F);
  CHECK(f8e4m3(1.0625001F) == 1.125F);
  CHECK(bf16(0.26914088F) == 0.26953125F);
  CHECK(f16(1e30) == INFINITY);
  CHECK(f8e5m2(-INFINITY) == -INFINITY);
  CHECK(std::isnan(f8e4m3(INFINITY)));
  CHECK(std::isnan(f16(NAN)));
  CHECK(std::isnan(bf16(std::bit_cast<float>(0x7F800001))));
  CHECK(f16(-1e-300).bits == 0x8000);
  CHECK(bf16(std::numeric_limits<double>::denorm_min()).bits == 0);
}

TEST_CASE("a wide integer rounds to a narrow float once, in any rounding mode") {
  const std::int64_t just_over_a_tie = (std::int64_t{257} << 54) + 1;
  CHECK(bf16(just_over_a_tie) == std::ldexp(258.0F, 54));
  CHECK(bf16(std::numeric_limits<std::int64_t>::min()) == std::ldexp(-1.0F, 63));
  std::fesetround(FE_UPWARD);
  const f16 rounded(2049);
  std::fesetround(FE_TONEAREST);
  CHECK(rounded == 2048.0F);
}

}  // namespace
}  // namespace tilewright::test
