// Operations with one right answer give the interpreter's bits, signs of zeros included.
#include "tests/jit/math/mapping.hpp"
#include "tests/support/catch.hpp"
#include "tests/support/tensors.hpp"

namespace tilewright::test {
namespace {

void check_against_interpreter(DType type, const std::vector<Output>& outputs) {
  const std::vector<Tensor> inputs = every_pair(awkward_values(type));
  const std::vector<Place> all = places(type, 2, outputs);
  const std::vector<Tensor> expected = all.front().run(inputs);
  for (const Place& place : std::span(all).subspan(1)) {
    const std::vector<Tensor> actual = place.run(inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      INFO(place.name << ", " << name_of(type) << ", output " << i);
      CHECK(bit_difference(actual[i], expected[i], inputs) == "");
    }
  }
}

std::vector<Output> operations_of(DType type, std::vector<Fn> own) {
  own.insert(own.end(), {Fn::neg, Fn::abs, Fn::sign, Fn::add, Fn::sub, Fn::mul, Fn::div, Fn::rem,
                         Fn::floor_div, Fn::mod, Fn::max, Fn::min});
  std::vector<Output> outputs;
  outputs.reserve(own.size());
  for (const Fn fn : own) outputs.push_back(applying(fn, type, type));
  for (const Fn fn : {Fn::equal, Fn::not_equal, Fn::less, Fn::less_equal}) {
    outputs.push_back(applying(fn, type, DType::boolean));
  }
  return outputs;
}

template <class T>
Output with_constant(Fn fn, DType type, T constant) {
  return {type,
          [=](const Operands& x) { return detail::lang::apply(fn, type, type, {x[0], constant}); }};
}

TEST_CASE("float arithmetic and rounding are exact") {
  const DType type = GENERATE(DType::f32, DType::f64);
  std::vector<Output> outputs =
      operations_of(type, {Fn::floor, Fn::ceil, Fn::trunc, Fn::round, Fn::sqrt, Fn::copysign});
  for (const double constant : {0.0, -0.0, -1.5, std::numeric_limits<double>::quiet_NaN()}) {
    for (const Fn fn : {Fn::max, Fn::min}) outputs.push_back(with_constant(fn, type, constant));
  }
  check_against_interpreter(type, outputs);
}

TEST_CASE("integer arithmetic wraps and never traps") {
  const DType type = GENERATE(DType::i8, DType::i16, DType::i32, DType::i64, DType::u8, DType::u16,
                              DType::u32, DType::u64);
  std::vector<Output> outputs = operations_of(
      type, {Fn::bit_not, Fn::bit_and, Fn::bit_or, Fn::bit_xor, Fn::shift_left, Fn::shift_right});
  for (const int constant : {0, 7, detail::is_signed_integer(type) ? -1 : 1}) {
    for (const Fn fn : {Fn::floor_div, Fn::mod})
      outputs.push_back(with_constant(fn, type, constant));
  }
  check_against_interpreter(type, outputs);
}

}  // namespace
}  // namespace tilewright::test
