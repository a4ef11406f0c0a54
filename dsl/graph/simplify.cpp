// The identities applied as expressions are made. Sums and products are exact modulo 2^64. Those
// for division, min, max and comparison take it that their operands did not wrap.
#include <algorithm>
#include <numeric>
#include <utility>

#include "dsl/graph/index.hpp"

namespace tilewright::detail {
namespace {

/// A product is multiplied out while it stays this small, so that (i + 1) * n - i * n cancels.
constexpr std::size_t most_product_terms = 16;
/// How far into nested minima or maxima to look for an operand that makes another one needless.
constexpr int absorption_depth = 4;

std::int64_t plus(std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) + static_cast<std::uint64_t>(b));
}

std::int64_t times(std::int64_t a, std::int64_t b) { return fold(AtomKind::mul, a, b); }

/// a + factor * b.
Affine combine(const Affine& a, const Affine& b, std::int64_t factor) {
  Affine result{plus(a.constant, times(b.constant, factor)), {}};
  result.terms.reserve(a.terms.size() + b.terms.size());
  auto left = a.terms.begin();
  for (const Term& right : b.terms) {
    while (left != a.terms.end() && left->atom < right.atom) result.terms.push_back(*left++);
    std::int64_t scale = times(right.scale, factor);
    if (left != a.terms.end() && left->atom == right.atom) scale = plus(scale, (left++)->scale);
    if (scale != 0) result.terms.push_back({right.atom, scale});
  }
  result.terms.insert(result.terms.end(), left, a.terms.end());
  return result;
}

/// Whether min(a, b), or max(a, b), is `a` whatever the leaves are.
bool absorbs(const Indices& indices, AtomKind kind, IndexId a, IndexId b, int depth) {
  if (indices[a].terms == indices[b].terms) {
    return fold(kind, indices[a].constant, indices[b].constant) == indices[a].constant;
  }
  if (depth == 0) return false;
  if (const auto outer = indices.as_atom(b); outer && outer->kind == kind) {
    return absorbs(indices, kind, a, outer->a, depth - 1) &&
           absorbs(indices, kind, a, outer->b, depth - 1);
  }
  const auto inner = indices.as_atom(a);
  return inner && inner->kind == kind &&
         (absorbs(indices, kind, inner->a, b, depth - 1) ||
          absorbs(indices, kind, inner->b, b, depth - 1));
}

}  // namespace

IndexId Indices::add(IndexId a, IndexId b) {
  if (as_constant(a) == 0) return b;
  if (as_constant(b) == 0) return a;
  return sum(combine((*this)[a], (*this)[b], 1));
}

IndexId Indices::sub(IndexId a, IndexId b) { return sum(combine((*this)[a], (*this)[b], -1)); }

IndexId Indices::scale(IndexId a, std::int64_t factor) {
  return factor == 1 ? a : intern(combine({}, (*this)[a], factor));
}

IndexId Indices::combination(std::int64_t constant,
                             std::span<const std::pair<IndexId, std::int64_t>> parts) {
  Affine total{constant, {}};
  for (const auto& [part, factor] : parts) total = combine(total, (*this)[part], factor);
  return sum(std::move(total));
}

// Puts c * floor_div(x, c) + mod(x, c) together again, which is how a reshaped view of a dense
// tensor gets an affine offset.
IndexId Indices::sum(Affine expression) {
  const auto is_quotient = [&](const Term& term) {
    return atoms_[term.atom].kind == AtomKind::floor_div;
  };
  if (std::ranges::none_of(expression.terms, is_quotient)) return intern(std::move(expression));
  for (const Term& term : expression.terms) {
    const Atom rest = atoms_[term.atom];
    const std::int64_t divisor = rest.kind == AtomKind::mod ? as_constant(rest.b).value_or(0) : 0;
    if (divisor <= 0) continue;
    const Affine quotient = (*this)[divide(AtomKind::floor_div, rest.a, divisor)];
    if (quotient.terms.size() != 1) continue;
    const Term partner{quotient.terms[0].atom,
                       times(quotient.terms[0].scale, times(term.scale, divisor))};
    if (std::ranges::find(expression.terms, partner) == expression.terms.end()) continue;
    const Affine split = combine({0, {{term.atom, 1}}}, quotient, divisor);
    return sum(combine(expression, combine((*this)[rest.a], split, -1), term.scale));
  }
  return intern(std::move(expression));
}

IndexId Indices::multiply(IndexId a, IndexId b) {
  if (const auto factor = as_constant(b)) return scale(a, *factor);
  if (const auto factor = as_constant(a)) return scale(b, *factor);
  const auto product = [&](IndexId x, IndexId y) {
    return intern(Atom{AtomKind::mul, std::min(x, y), std::max(x, y)});
  };
  const Affine left = (*this)[a];
  const Affine right = (*this)[b];
  if (left.terms.size() * right.terms.size() > most_product_terms) return product(a, b);
  Affine result = combine(combine({}, left, right.constant), {0, right.terms}, left.constant);
  for (const Term& x : left.terms) {
    const IndexId first = of_atom(x.atom);
    for (const Term& y : right.terms) {
      const IndexId both = product(first, of_atom(y.atom));
      result = combine(result, (*this)[both], times(x.scale, y.scale));
    }
  }
  return sum(std::move(result));
}

// `kind` is floor_div or mod, and `divisor` is positive.
IndexId Indices::divide(AtomKind kind, IndexId a, std::int64_t divisor) {
  const bool wants_quotient = kind == AtomKind::floor_div;
  // a = divisor * whole + rest. The constant moves towards zero, so `rest` wraps no sooner than a.
  Affine whole{(*this)[a].constant / divisor, {}};
  Affine rest{(*this)[a].constant % divisor, {}};
  std::int64_t common = divisor;
  for (const Term& term : (*this)[a].terms) {
    if (term.scale % divisor == 0) {
      whole.terms.push_back({term.atom, term.scale / divisor});
    } else {
      rest.terms.push_back(term);
      common = std::gcd(common, term.scale % divisor);
    }
  }
  const auto finish = [&](IndexId part) {
    return wants_quotient ? sum(combine(whole, (*this)[part], 1)) : part;
  };
  if (rest.terms.empty()) return finish(constant(fold(kind, rest.constant, divisor)));
  if (common > 1) {
    const std::int64_t low_part = fold(AtomKind::mod, rest.constant, common);
    rest.constant = fold(AtomKind::floor_div, rest.constant, common);
    for (Term& term : rest.terms) term.scale /= common;
    const IndexId part = divide(kind, intern(std::move(rest)), divisor / common);
    return wants_quotient ? finish(part) : intern(combine({low_part, {}}, (*this)[part], common));
  }
  const IndexId operand = intern(std::move(rest));
  if (const auto inner = as_atom(operand); inner && inner->kind == kind) {
    const std::int64_t first = as_constant(inner->b).value_or(0);
    std::int64_t both = 0;
    if (wants_quotient && first > 0 && !__builtin_mul_overflow(first, divisor, &both)) {
      return finish(divide(kind, inner->a, both));
    }
    if (!wants_quotient && first > 0 && first <= divisor) return operand;
    if (!wants_quotient && first > 0 && first % divisor == 0)
      return divide(kind, inner->a, divisor);
  }
  return finish(intern(Atom{kind, operand, constant(divisor)}));
}

IndexId Indices::extreme(AtomKind kind, IndexId a, IndexId b) {
  if (absorbs(*this, kind, a, b, absorption_depth)) return a;
  if (absorbs(*this, kind, b, a, absorption_depth)) return b;
  return intern(Atom{kind, std::min(a, b), std::max(a, b)});
}

IndexId Indices::binary(AtomKind kind, IndexId a, IndexId b) {
  const auto left = as_constant(a);
  const auto right = as_constant(b);
  if (left && right) return constant(fold(kind, *left, *right));
  switch (kind) {
    case AtomKind::mul: return multiply(a, b);
    case AtomKind::min:
    case AtomKind::max: return extreme(kind, a, b);
    case AtomKind::floor_div:
    case AtomKind::mod:
      if (left == 0 || right == 0) return constant(0);
      if (right && *right > 0) return divide(kind, a, *right);
      if (right == -1) return scale(a, kind == AtomKind::mod ? 0 : -1);
      return intern(Atom{kind, a, b});
    default:
      if ((*this)[a].terms == (*this)[b].terms) {
        return constant(fold(kind, (*this)[a].constant, (*this)[b].constant));
      }
      if (kind == AtomKind::equal && b < a) std::swap(a, b);
      return intern(Atom{kind, a, b});
  }
}

}  // namespace tilewright::detail
