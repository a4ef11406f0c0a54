// Functions of two or three floats, against the C library.
#include <cmath>
#include <random>

#include "tests/jit/math/errors.hpp"
#include "tests/jit/math/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

template <class T>
class Numbers {
  using Limits = std::numeric_limits<T>;

 public:
  explicit Numbers(std::uint64_t seed) : bits_(seed) {}

  T between(double low, double high) {
    return static_cast<T>(low +
                          (std::ldexp(static_cast<double>(bits_() >> 11), -53) * (high - low)));
  }
  int whole(int low, int high) { return low + static_cast<int>(bits_() % (high - low + 1)); }
  /// Half have few digits, which makes ties and exact results likely.
  T around(int exponent) {
    const int digits = bits_() % 2 == 0 ? Limits::digits : whole(1, Limits::digits);
    const auto fraction = static_cast<T>((bits_() | (1ULL << 63)) >> (64 - digits));
    return std::ldexp(bits_() % 2 == 0 ? fraction : -fraction, exponent - digits);
  }
  int any_exponent() { return whole(Limits::min_exponent - Limits::digits, Limits::max_exponent); }
  T any() { return around(any_exponent()); }

 private:
  std::mt19937_64 bits_;
};

template <class T>
struct Columns {
  std::array<std::vector<T>, 3> values;

  void add(T a, T b, T c = 0) {
    values[0].push_back(a);
    values[1].push_back(b);
    values[2].push_back(c);
  }
  [[nodiscard]] std::vector<Tensor> tensors(int count) const {
    std::vector<Tensor> all(count);
    for (int i = 0; i < count; ++i) all[i] = Tensor::from_vector(values.at(i), {values[0].size()});
    return all;
  }
};

template <class T>
Columns<T> pairs(std::uint64_t seed) {
  Columns<T> made;
  const std::vector<T> awkward = awkward_values(dtype_of<T>).template to_vector<T>();
  for (const T a : awkward) {
    for (const T b : awkward) made.add(a, b);
  }
  Numbers<T> numbers(seed);
  constexpr int range = std::numeric_limits<T>::max_exponent;
  for (int i = 0; i < 2000; ++i) made.add(numbers.between(-9, 9), numbers.between(-9, 9));
  for (int i = 0; i < 2000; ++i) {
    const int exponent = numbers.any_exponent();
    made.add(numbers.any(), numbers.any());
    made.add(numbers.around(exponent), numbers.around(exponent - numbers.whole(-3, 60)));
    // Powers from underflow to overflow, where the logarithm's error counts most.
    for (const T base : {numbers.between(0.5, 2), std::abs(numbers.any())})
      made.add(base, numbers.between(-1.1 * range, 1.1 * range) / std::log2(base));
  }
  return made;
}

/// glibc's long double pow takes -2^63 for an odd power of -infinity.
long double power(long double a, long double b) {
  return std::isinf(a) ? std::pow(static_cast<double>(a), static_cast<double>(b)) : std::pow(a, b);
}

TEMPLATE_TEST_CASE("functions of pairs keep to their bounds", "", float, double) {
  using T = TestType;
  using Reference = long double (*)(long double, long double);
  const auto [name, fn, reference, bound] = GENERATE(
      table<std::string, Fn, Reference, double>({{"pow", Fn::pow, power, sizeof(T) == 4 ? 0.6 : 2},
                                                 {"atan2", Fn::atan2, atan2l, 3},
                                                 {"hypot", Fn::hypot, hypotl, 1.5},
                                                 {"%", Fn::rem, fmodl, 0}}));
  const std::vector<Place> all = places(dtype_of<T>, 2, {applying(fn, dtype_of<T>, dtype_of<T>)});
  std::map<std::string, Worst> worst;
  for (std::uint64_t round = 0; round < sweep_rounds(); ++round) {
    const Columns<T> operands = pairs<T>(round);
    const auto& [a, b, unused] = operands.values;
    std::vector<long double> right(a.size());
    std::ranges::transform(a, b, right.begin(), reference);
    for (const Place& place : std::span(all).subspan(is_sweep() ? 1 : 0)) {
      const std::vector<T> got = place.run(operands.tensors(2))[0].template to_vector<T>();
      Worst& seen = worst[place.name];
      for (std::size_t i = 0; i < a.size(); ++i)
        seen.see(ulps(got[i], right[i], right[i]), a[i], b[i]);
    }
  }
  check_bound(std::string(name_of(dtype_of<T>)) + " " + name, worst, bound);
}

template <class T>
Columns<T> triples(std::uint64_t seed) {
  using Limits = std::numeric_limits<T>;
  Columns<T> made;
  std::vector<T> special{0,
                         1,
                         T{0.1},
                         Limits::denorm_min(),
                         Limits::min(),
                         Limits::max(),
                         Limits::infinity(),
                         Limits::quiet_NaN()};
  for (const T value : std::vector(special)) special.push_back(-value);
  for (const T a : special) {
    for (const T b : special) {
      for (const T c : special) made.add(a, b, c);
    }
  }
  Numbers<T> numbers(seed);
  // The product is ordinary, near underflow, or near overflow.
  for (const int size : {0, Limits::min_exponent - (Limits::digits / 2), Limits::max_exponent}) {
    for (int i = 0; i < 3000; ++i) {
      const int exponent = size + numbers.whole(-Limits::digits, Limits::digits / 2);
      const int share = (exponent / 2) + numbers.whole(-50, 50);
      const T a = numbers.around(share);
      const T b = numbers.around(exponent - share);
      made.add(a, b, -(a * b));
      made.add(a, b, numbers.around(exponent + numbers.whole(-120, 60)));
      if (size != 0) made.add(numbers.any(), numbers.any(), numbers.any());
    }
  }
  return made;
}

TEMPLATE_TEST_CASE("fma rounds once, with the instruction or without", "", float, double) {
  using T = TestType;
  const std::vector<Place> all =
      places(dtype_of<T>, 3, {applying(Fn::fma, dtype_of<T>, dtype_of<T>)});
  for (std::uint64_t round = 0; round < sweep_rounds(); ++round) {
    const Columns<T> operands = triples<T>(round);
    const auto& [a, b, c] = operands.values;
    std::vector<T> right(a.size());
    for (std::size_t i = 0; i < a.size(); ++i) right[i] = std::fma(a[i], b[i], c[i]);
    const std::vector<Tensor> inputs = operands.tensors(3);
    for (const Place& place : all) {
      INFO(place.name);
      REQUIRE(bit_difference(place.run(inputs)[0], borrow(right), inputs) == "");
    }
  }
}

}  // namespace
}  // namespace tilewright::test
