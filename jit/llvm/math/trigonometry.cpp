// Sine, cosine and tangent. Each first takes a multiple of pi or of pi / 2 from its angle.
#include <array>
#include <cmath>
#include <numbers>

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/floats.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

using std::numbers::pi;

/// The angles (n - phase) * pi / parts, for whole n.
struct Grid {
  int parts;
  double phase;
};

/// An angle as the nearest of those and the rest.
struct Reduced {
  Lanes r;
  Lanes is_odd;  ///< Its top bit says so of n, and the others are clear.
};

/// From the sum of n and the shifter.
Lanes parity(Lanes held) { return bits_of(held) << ((8 * size_of(held.type)) - 1); }

// 1 / 2pi in pieces of 29 bits, whose products with an f32 are exact in f64, and what is left of it
// after each piece.
constexpr int piece_bits = 29;
constexpr std::array pieces{0x1.45f306cp-3, 0x1.c9c882ap-31, 0x1.4fe13a8p-61, 0x1.f47d4d3p-88,
                            0x1.dc0db62p-118};
constexpr std::array rests{0x1.c9c882a53f84fp-31, 0x1.4fe13abe8fa9ap-61, 0x1.f47d4d377036ep-88,
                           0x1.dc0db6295993cp-118, 0x1.2b32788720840p-147};

/// An angle in turns, less some whole ones, as three terms of falling weight.
struct Turns {
  Lanes high;
  Lanes middle;
  Lanes low;
};

/// Payne and Hanek's reduction, for f32. The leading pieces give a large angle only whole
/// turns, so it starts from a later one.
Turns to_turns(Lanes angle) {
  const Lanes a = angle.to(DType::f64);
  Turns factors{a.number(pieces[0]), a.number(pieces[1]), a.number(rests[1])};
  for (std::size_t first = 1; first + 1 < pieces.size(); ++first) {
    const Lanes skip = a >= std::ldexp(0x1p23, piece_bits * static_cast<int>(first));
    factors = {select(skip, pieces[first], factors.high),
               select(skip, pieces[first + 1], factors.middle),
               select(skip, rests[first + 1], factors.low)};
  }
  const Lanes high = a * factors.high;
  return {high - ((high + 0x1p52) - 0x1p52), a * factors.middle, a * factors.low};
}

Reduced reduce_any_f32(Lanes angle, Grid grid) {
  const double step = 0.5 / grid.parts;
  const double shifter = f64_format.shifter * step;
  const auto [high, middle, low] = to_turns(angle);
  const Lanes held = (high + grid.phase * step + middle + low) + shifter;
  // In this order, the steps that cancel are exact.
  const Lanes turns = (high - ((held - shifter) - grid.phase * step)) + middle + low;
  return {(turns * (2 * pi)).to(DType::f32), bits_of(held).to(DType::u32) << 31};
}

// An f64 is a whole number times 2^k, where k is one of few numbers. For each, two tables hold
// 2^k / pi modulo 2, in four parts of 50 bits.
constexpr int exponents_in_row = 16;
constexpr int first_row = 1024 / exponents_in_row;
constexpr int table_rows = (2048 / exponents_in_row) - first_row;
constexpr int whole_exponent = f64_format.bias + f64_format.mantissa;

std::array<double, 2 * table_rows> inverse_pi_table(int first_part) {
  std::array<double, 2 * table_rows> table{};
  for (int i = 0; i < std::ssize(table); ++i) {
    const int k = ((first_row + (i / 2)) * exponents_in_row) - whole_exponent;
    const int part = first_part + (i % 2);
    for (int place = 50 * part; place < 50 * (part + 1); ++place) {
      const int bit = k + place - 1;
      if (bit >= 0 && ((inverse_pi_bits.at(bit / 64) >> (63 - (bit % 64))) & 1) != 0)
        table.at(i) += std::ldexp(1.0, -place);
    }
  }
  return table;
}

/// For an angle of 2 or more.
Reduced reduce_large_f64(Lanes angle, Grid grid) {
  static const std::array tables{inverse_pi_table(0), inverse_pi_table(2)};
  const Lanes bits = bits_of(angle);
  const Lanes row = (bits >> 56) & (table_rows - 1);
  const auto [first, second] = look_up_pair("inverse_pi.high", tables[0], row);
  const auto [third, fourth] = look_up_pair("inverse_pi.low", tables[1], row);
  const Lanes whole =
      ((bits & bits.bits((1ULL << 56) - 1)) + bits_of(angle.number(0x1p52 * grid.parts)))
          .as(DType::f64);
  const auto modulo_2 = [](Lanes x) { return mul_add(round(x * 0.5), -2, x); };
  const Exact top = exact_product(whole, first);
  const Exact middle = exact_product(whole, second);
  const Exact bottom = exact_product(whole, third);
  const Exact head = exact_sum(modulo_2(top.high) + modulo_2(top.low), modulo_2(middle.high));
  const Lanes held = (head.high + grid.phase) + f64_format.shifter;
  // Up to 61 leading bits of what is left may cancel, so no sum may lose any.
  Lanes high = head.high - ((held - f64_format.shifter) - grid.phase);
  Lanes low = mul_add(whole, fourth, bottom.low);
  for (const Lanes& term : {middle.low, bottom.high, head.low}) {
    const Exact sum = exact_sum(high, term);
    high = sum.high;
    low = low + sum.low;
  }
  const double step = pi / grid.parts;
  const Exact r = exact_product(high, high.number(step));
  const Lanes rest = mul_add(low, step, mul_add(high, pi_parts.second[1] / grid.parts, r.low));
  // The last term is NaN for an angle that is not finite.
  return {(r.high + rest) + angle * 0, parity(held)};
}

/// a - n * pi / parts, a part of pi at a time.
template <class Parts>
Lanes subtract_multiple(Lanes a, Lanes n, const Parts& parts, Grid grid) {
  for (const double part : parts) a = mul_add(n, -part / grid.parts, a);
  return a;
}

/// For an angle that is not negative.
Reduced reduce(Lanes a, Grid grid) {
  const double shifter = format_of(a).shifter;
  const Lanes held = grid.phase == 0 ? mul_add(a, grid.parts / pi, shifter)
                                     : mul_add(a, grid.parts / pi, grid.phase) + shifter;
  const Lanes n = (held - shifter) - grid.phase;
  Reduced reduced{a, parity(held)};
  if (a.machine().fma) {
    reduced.r = a.type == DType::f32 ? subtract_multiple(a, n, pi_parts.first, grid)
                                     : subtract_multiple(a, n, pi_parts.second, grid);
  } else if (a.type == DType::f32) {
    constexpr std::array parts{short_pi_parts[0], short_pi_parts[1] + short_pi_parts[2]};
    reduced.r = subtract_multiple(a.to(DType::f64), n.to(DType::f64), parts, grid).to(a.type);
  } else {
    reduced.r = subtract_multiple(a, n, short_pi_parts, grid);
  }
  const double limit = by_type(a, 0x1p17 / grid.parts, a.machine().fma ? 0x1p40 : 0x1p21);
  mend_unless({{a, 0, limit}}, {&reduced.r, &reduced.is_odd}, [&] {
    const Reduced far = a.type == DType::f32 ? reduce_any_f32(a, grid) : reduce_large_f64(a, grid);
    reduced = {select(a < limit, reduced.r, far.r), select(a < limit, reduced.is_odd, far.is_odd)};
  });
  return reduced;
}

/// sin(r), negated where the top bit of `sign` is set.
Lanes sine(Lanes r, Lanes sign) {
  const Lanes square = r * r;
  const Lanes y = mul_add(r * square, polynomial(square, sin_terms), r);
  return (bits_of(clamp(y, -1, 1)) ^ sign).as(r.type);
}

Lanes sign_of(Lanes x) { return bits_of(x) & bits_of(x.number(-0.0)); }

}  // namespace

Lanes sin(Lanes x) {
  const auto [r, is_odd] = reduce(abs(x), {1, 0});
  return sine(r, is_odd ^ sign_of(x));
}

// cos a = sin(a + pi / 2)
Lanes cos(Lanes x) {
  const auto [r, is_odd] = reduce(abs(x), {1, 0.5});
  // Users expect cos(0) to be exactly 1, which the top of the sine's polynomial does not promise.
  return select(abs(x) < by_type(x, 0x1p-12, 0x1p-27), 1, sine(r, is_odd));
}

// A right angle further on, the fraction is upside down and negated.
Lanes tan(Lanes x) {
  const auto [r, is_odd] = reduce(abs(x), {2, 0});
  const Lanes square = r * r;
  const Lanes above = mul_add(r * square, polynomial(square, tan_p), r);
  const Lanes below = mul_add(square, polynomial(square, tan_q), 1);
  const Lanes turned = is_odd.as_integer() < 0;
  const Lanes ratio = select(turned, below, above) / select(turned, above, below);
  return (bits_of(ratio) ^ is_odd ^ sign_of(x)).as(x.type);
}

}  // namespace tilewright::detail::math
