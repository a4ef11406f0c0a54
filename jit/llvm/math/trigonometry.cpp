// Sine, cosine and arctangent.
#include <array>
#include <cmath>
#include <numbers>

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

using std::numbers::pi;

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

/// Payne and Hanek's reduction with no branch. The leading pieces give a large angle only whole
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

/// sin(angle + 2pi * phase), for an angle that is not negative.
Lanes sine(Lanes angle, double phase) {
  constexpr double shifter = 0x1.8p51;  // Rounds to halves.
  const auto [high, middle, low] = to_turns(angle);
  const Lanes held = (high + phase + middle + low) + shifter;
  // In this order, the steps that cancel are exact.
  const Lanes turns = (high - ((held - shifter) - phase)) + middle + low;
  const Lanes flipped = (turns.as_integer() ^ (held.as_integer() << 63)).as(DType::f64);
  const Lanes r = (flipped * (2 * pi)).to(DType::f32);
  const Lanes square = r * r;
  const Lanes y = mul_add(r * square, polynomial(square, std::span(sin_terms).subspan(1)), r);
  return clamp(y, -1, 1);
}

}  // namespace

Lanes sin(Lanes x) {
  if (x.type == DType::f64) return library_call("sin", {x});
  const Lanes a = abs(x);
  return (sine(a, 0).as_integer() ^ x.as_integer() ^ a.as_integer()).as(DType::f32);
}

Lanes cos(Lanes x) {
  if (x.type == DType::f64) return library_call("cos", {x});
  const Lanes a = abs(x);
  // Users expect cos(0) to be exactly 1, which the top of the sine's polynomial does not promise.
  return select(a < 0x1p-12, 1, sine(a, 0.25));
}

Lanes atan(Lanes x) {
  if (x.type == DType::f64) return library_call("atan", {x});
  const Lanes a = abs(x);
  const Lanes r = select(a > 1, 1 / a, a);
  const Lanes square = r * r;
  const Lanes angle = mul_add(r * square, polynomial(square, std::span(atan_terms).subspan(1)), r);
  return copy_sign(select(a > 1, pi / 2 - angle, angle), x);
}

}  // namespace tilewright::detail::math
