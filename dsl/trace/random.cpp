// Counter-based random numbers: Threefry-2x32 with 20 rounds, which needs only 32-bit adds, shifts
// and xors, and so vectorises on every instruction set.
#include <fmt/core.h>

#include <array>
#include <numbers>

#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

using Words = std::array<InstTile, 2>;

InstTile with(Trace& trace, Fn fn, InstTile a, InstTile b) {
  return map(trace, fn, trace.type_of(a), {a, b});
}

InstTile with_number(Trace& trace, Fn fn, InstTile a, double number) {
  const DType type = trace.type_of(a);
  return with(trace, fn, a, literal(trace, type, bits_of(type, number), trace.rank_of(a)));
}

/// The low and the high half of an integer, as if it had 64 bits.
Words halves(Trace& trace, InstTile value) {
  const DType type = trace.type_of(value);
  const InstTile low = convert(trace, value, DType::u32);
  if (size_of(type) == 8) {
    return {low, convert(trace, with_number(trace, Fn::shift_right, value, 32), DType::u32)};
  }
  if (!is_signed_integer(type)) return {low, literal(trace, DType::u32, 0, 2)};
  const InstTile sign = with_number(trace, Fn::shift_right, convert(trace, value, DType::i32), 31);
  return {low, convert(trace, sign, DType::u32)};
}

Words threefry(Trace& trace, Words key, Words x) {
  constexpr std::array<int, 8> rotations = {13, 15, 26, 6, 17, 29, 16, 24};
  constexpr std::uint32_t parity = 0x1BD11BDA;
  const std::array<InstTile, 3> keys = {
      key[0], key[1],
      with_number(trace, Fn::bit_xor, with(trace, Fn::bit_xor, key[0], key[1]), parity)};
  const auto inject = [&](int count) {
    x[0] = with(trace, Fn::add, x[0], keys[count % 3]);
    x[1] = with(trace, Fn::add, x[1], with_number(trace, Fn::add, keys[(count + 1) % 3], count));
  };
  inject(0);
  for (int round = 0; round < 20; ++round) {
    x[0] = with(trace, Fn::add, x[0], x[1]);
    const InstTile left = with_number(trace, Fn::shift_left, x[1], rotations[round % 8]);
    const InstTile right = with_number(trace, Fn::shift_right, x[1], 32 - rotations[round % 8]);
    x[1] = with(trace, Fn::bit_xor, with(trace, Fn::bit_or, left, right), x[0]);
    if (round % 4 == 3) inject((round + 1) / 4);
  }
  return x;
}

/// The top 24 bits as a float in [0, 1). Signed integers convert faster than unsigned.
InstTile uniform(Trace& trace, InstTile bits) {
  const InstTile top = convert(trace, with_number(trace, Fn::shift_right, bits, 8), DType::i32);
  return with_number(trace, Fn::mul, convert(trace, top, DType::f32), 0x1p-24);
}

/// The Box-Muller transform.
InstTile normal(Trace& trace, Words bits) {
  const auto of = [&](Fn fn, InstTile a) { return map(trace, fn, DType::f32, {a}); };
  const InstTile positive = with_number(trace, Fn::add, uniform(trace, bits[0]), 0x1p-24);
  const InstTile radius = of(Fn::sqrt, with_number(trace, Fn::mul, of(Fn::log, positive), -2));
  const InstTile angle = with_number(trace, Fn::mul, uniform(trace, bits[1]), 2 * std::numbers::pi);
  return with(trace, Fn::mul, radius, of(Fn::cos, angle));
}

}  // namespace

TileHandle random(Distribution kind, const Index& seed, const Operand& counter, Location where) {
  Trace& trace = enter(where);
  DataTile result = evaluate(trace, counter);
  if (const DType type = trace.type_of(result.value); !is_integer(type)) {
    trace.fail("dtype-mismatch", fmt::format("random numbers need integer counters, not {}. Use "
                                             "tw::iota or tw::positions",
                                             name_of(type)));
  }
  const IndexValueTile wide_seed{use(trace, seed.traced())};
  const Words key = halves(trace, materialise(trace, wide_seed, unit_dims(trace, 2)));
  const Words bits = threefry(trace, key, halves(trace, result.value));
  result.value = bits[0];
  if (kind == Distribution::uniform) result.value = uniform(trace, bits[0]);
  if (kind == Distribution::normal) result.value = normal(trace, bits);
  return hold_in(trace, result, Space::sbuf);
}

}  // namespace tilewright::detail::lang
