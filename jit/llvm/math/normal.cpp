// The normal distribution's integral: the error functions and GELU.
#include <cmath>
#include <numbers>
#include <optional>
#include <vector>

#include "jit/llvm/math/coefficients.hpp"
#include "jit/llvm/math/exponent.hpp"
#include "jit/llvm/math/functions.hpp"

namespace tilewright::detail::math {
namespace {

using std::numbers::ln2;
using std::numbers::log2e;

/// a * Phi(-a) is subtracted from max(x, 0), which cancels nothing on either side of zero. The two
/// polynomials run side by side, so the chain is far shorter than one through an exponential.
Lanes gelu_by_ratio(Lanes x) {
  const Lanes a = at_most(abs(x), normal_tail_end);
  const Lanes p = mul_add(mul_add(a + normal_tail_p[2], a, normal_tail_p[1]), a, normal_tail_p[0]);
  const Lanes root = p * (normal_tail_end - a) / polynomial(a, normal_tail_q);
  // As unsigned integers, all the negative floats lie above -0.
  const Lanes positive_part =
      x.machine().vector_bytes > 16
          ? minimum(x.as(DType::u32), x.number(-0.0).as(DType::u32)).as(DType::f32)
          : at_least(x, -0.0);
  return mul_add(-(a * root), root, positive_part);
}

/// The same with Phi in cubic pieces, for machines that hold 32 coefficients in two registers.
Lanes gelu_by_pieces(Lanes x) {
  constexpr double shifter = f32_format.shifter;
  const Lanes a = at_most(abs(x), 31 * normal_tail_step);
  const Lanes held = mul_add(a, 1 / normal_tail_step, shifter);
  const Lanes r = mul_add(a, 1 / normal_tail_step, shifter - held);
  Lanes tail = look_up(normal_tail_pieces.back(), held.as_integer());
  for (std::size_t power = normal_tail_pieces.size() - 1; power-- > 0;) {
    tail = mul_add(tail, r, look_up(normal_tail_pieces[power], held.as_integer()));
  }
  return mul_add(-a, tail, at_least(x, -0.0));
}

// 1 - e^z with z = ln erfc a: one formula for small and large arguments alike.
Lanes erf_by_exponential(Lanes a) {
  a = at_most(a, 4);
  const Lanes z = mul_add(polynomial(a, erf_terms), a, -a);
  const Exponent exponent = nearest_product(z, log2e);
  const Lanes r = mul_add(exponent.n(), -ln2, z);
  return minus_one(exponent, r, polynomial(r, expm1_terms));
}

// Where that polynomial would be too long, Taylor's series starts from the nearest of some points.
constexpr int points_in_one = 128;

/// A function's value and slope at each point up to `end`, where it has stopped changing.
std::vector<double> tabulate(bool is_complement, double end, double scale) {
  const long double slope = (is_complement ? -2 : 2) * std::numbers::inv_sqrtpi_v<long double>;
  std::vector<double> pairs;
  for (int i = 0; i < end * points_in_one; ++i) {
    const long double x = static_cast<long double>(i) / points_in_one;
    pairs.push_back(static_cast<double>(scale * (is_complement ? std::erfc(x) : std::erf(x))));
    pairs.push_back(static_cast<double>(scale * slope * std::exp(-x * x)));
  }
  pairs.insert(pairs.end(), {is_complement ? 0 : scale, 0});
  return pairs;
}

/// The mean of e^(-2ts - us^2) for s from 0 to 1, less 1. The j-th of `degrees` is the last power
/// of t that goes with u^j.
Lanes mean_decay(Lanes t, Lanes u, const std::vector<int>& degrees) {
  std::optional<Lanes> sum;
  for (int j = static_cast<int>(degrees.size()); j-- > 0;) {
    std::vector<double> terms;
    double factor = (j % 2 == 0 ? 1 : -1) / std::tgamma(j + 1);
    for (int k = 0; k <= degrees[j]; factor *= -2.0 / ++k)
      terms.push_back(factor / (k + (2 * j) + 1));
    const Lanes part =
        j == 0 ? t * polynomial(t, std::span(terms).subspan(1)) : polynomial(t, terms);
    sum = sum ? mul_add(*sum, u, part) : part;
  }
  return *sum;
}

Lanes from_table(Lanes a, std::string_view name, std::span<const double> table,
                 const std::vector<int>& degrees) {
  const double end = (static_cast<double>(table.size()) / 2 - 1) / points_in_one;
  const double shifter = format_of(a).shifter / points_in_one;
  // A NaN takes the last row, and comes through in d.
  const Lanes held = select(a < end, a, a.number(end)) + shifter;
  const auto [value, slope] = look_up_pair(name, table, bits_of(held) & 0xFFFF);
  const Lanes point = held - shifter;
  const Lanes d = at_most(a, end) - point;
  return mul_add(slope, mul_add(mean_decay(point * d, d * d, degrees), d, d), value);
}

}  // namespace

Lanes erf(Lanes x) {
  if (x.type == DType::f64) {
    static const std::vector<double> table = tabulate(false, 6, 1);
    return copy_sign(from_table(abs(x), "erf", table, {5, 3, 1}), x);
  }
  if (x.machine().fma) return copy_sign(erf_by_exponential(abs(x)), x);
  static const std::vector<double> table = tabulate(false, 4, 1);
  return copy_sign(from_table(abs(x), "erf", table, {2, 0}), x);
}

// The table is scaled up, so that only the last product underflows.
Lanes erfc(Lanes x) {
  constexpr double scale = 0x1p64;
  const Lanes scaled = [&] {
    if (x.type == DType::f32) {
      static const std::vector<double> table = tabulate(true, 10.125, scale);
      return from_table(abs(x), "erfc", table, {4, 1});
    }
    static const std::vector<double> table = tabulate(true, 27.25, scale);
    return from_table(abs(x), "erfc", table, {10, 7, 4});
  }();
  // erfc(-a) = 2 - erfc(a)
  return mul_add(scaled, copy_sign(x.number(1 / scale), x), 1 - copy_sign(x.number(1), x));
}

Lanes gelu(Lanes x) {
  if (x.type == DType::f64) return gated(x, erfc(x * (-std::numbers::sqrt2 / 2)) * 0.5);
  return x.machine().vector_bytes == 64 ? gelu_by_pieces(x) : gelu_by_ratio(x);
}

}  // namespace tilewright::detail::math
