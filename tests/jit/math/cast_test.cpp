// Conversions: every input of the narrow floats, every tie between two of them, and all type pairs.
#include <cmath>
#include <limits>
#include <numeric>

#include "tests/jit/math/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A narrow float, decoded from its definition.
struct Format {
  DType type;
  int mantissa;
  int bias;
  int largest;  ///< The encoding of the largest finite value.

  [[nodiscard]] int count() const { return 1 << (8 * size_of(type)); }
  [[nodiscard]] double overflow() const { return type == DType::f8e4m3 ? not_a_number : infinity; }

  /// Of an encoding with no sign, as if the format had no special values.
  [[nodiscard]] double unbounded(int bits) const {
    const int exponent = bits >> mantissa;
    const int significand = (bits % (1 << mantissa)) + (exponent > 0 ? 1 << mantissa : 0);
    return std::ldexp(significand, std::max(exponent, 1) - bias - mantissa);
  }
  [[nodiscard]] double value(int bits) const {
    if (bits >= count() / 2) return -value(bits - (count() / 2));
    if (bits <= largest) return unbounded(bits);
    return bits == largest + 1 ? overflow() : not_a_number;
  }
};

const std::vector<Format> formats{{DType::bf16, 7, 127, 0x7F7F},
                                  {DType::f16, 10, 15, 0x7BFF},
                                  {DType::f8e4m3, 3, 7, 0x7E},
                                  {DType::f8e5m2, 2, 15, 0x7B}};

Tensor every_encoding(const Format& format) {
  std::vector<std::int32_t> numbers(format.count());
  std::iota(numbers.begin(), numbers.end(), 0);
  const Tensor bits = borrow(numbers);
  const Tensor result = Tensor::empty(format.type, bits.shape());
  std::vector<std::uint16_t> wide = bits.cast<std::uint16_t>().to_vector<std::uint16_t>();
  std::vector<std::uint8_t> narrow = bits.cast<std::uint8_t>().to_vector<std::uint8_t>();
  const void* data = size_of(format.type) == 2 ? static_cast<void*>(wide.data()) : narrow.data();
  result.copy_from(detail::borrow_memory({data, format.type}, bits.shape(), nullptr, {}));
  return result;
}

void check_cast(const Tensor& input, DType to, const Tensor& expected) {
  for (const Place& place : places(input.dtype(), 1, {applying(Fn::cast, input.dtype(), to)})) {
    INFO(place.name << ", " << name_of(input.dtype()) << " to " << name_of(to));
    CHECK(bit_difference(place.run({input})[0].cast(expected.dtype()), expected, {input}) == "");
  }
}

TEST_CASE("every narrow float widens exactly, and comes back the same") {
  const Format format = GENERATE(from_range(formats));
  std::vector<double> values(format.count());
  for (int bits = 0; bits < format.count(); ++bits) values[bits] = format.value(bits);
  const Tensor narrow = every_encoding(format);
  check_cast(narrow, DType::f32, borrow(values));
  check_cast(borrow(values).cast<float>(), format.type, narrow);
}

/// Tries each tie that T can hold, and the values of T on either side of it.
template <class T>
void check_ties(const Format& format) {
  std::vector<T> inputs;
  std::vector<double> expected;
  for (int below = 0; below <= format.largest; ++below) {
    const double middle = (format.unbounded(below) + format.unbounded(below + 1)) / 2;
    if (std::is_integral_v<T> && (middle != std::floor(middle) ||
                                  middle >= static_cast<double>(std::numeric_limits<T>::max()))) {
      continue;
    }
    const auto tie = static_cast<T>(middle);
    if constexpr (std::is_integral_v<T>) {
      inputs.insert(inputs.end(), {tie - 1, tie, tie + 1});
    } else {
      inputs.insert(inputs.end(), {std::nextafter(tie, T{0}), tie, std::nextafter(tie, 2 * tie)});
    }
    for (const int up : {0, below % 2, 1}) expected.push_back(format.value(below + up));
  }
  for (std::size_t i = 0, count = inputs.size(); std::is_signed_v<T> && i < count; ++i) {
    inputs.push_back(-inputs[i]);
    expected.push_back(-expected[i]);
  }
  check_cast(borrow(inputs), format.type, borrow(expected));
}

TEST_CASE("narrowing rounds once, to nearest even") {
  const Format format = GENERATE(from_range(formats));
  check_ties<float>(format);
  check_ties<double>(format);
  check_ties<std::int32_t>(format);
  check_ties<std::int64_t>(format);
  check_ties<std::uint64_t>(format);
}

TEST_CASE("each type converts to each other as on the host") {
  constexpr int types = static_cast<int>(DType::boolean) + 1;
  const auto from = static_cast<DType>(GENERATE_COPY(range(0, types)));
  std::vector<Output> outputs;
  outputs.reserve(types);
  for (int to = 0; to < types; ++to)
    outputs.push_back(applying(Fn::cast, from, static_cast<DType>(to)));
  const Tensor input = awkward_values(from);
  for (const Place& place : places(from, 1, outputs)) {
    for (const Tensor& actual : place.run({input})) {
      INFO(place.name << ", " << name_of(from) << " to " << name_of(actual.dtype()));
      CHECK(bit_difference(actual, input.cast(actual.dtype()), {input}) == "");
    }
  }
}

}  // namespace
}  // namespace tilewright::test
