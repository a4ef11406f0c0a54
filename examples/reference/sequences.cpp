// References for attention, rotary embedding and the selective scan.
#include <algorithm>
#include <cmath>
#include <limits>

#include "reference.hpp"

namespace reference {
namespace {

// The values [S, E], averaged with the softmax of the scores [S]; zeros if all are -inf.
Array weighted_mean(const Array& scores, const Array& values) {
  const auto hidden = [](double score) { return std::isinf(score) && score < 0; };
  if (std::all_of(scores.values().begin(), scores.values().end(), hidden)) {
    return Array(Dims{values.size(1)});
  }
  return matmul(softmax(scores), values);
}

// Head `head` of sequence `batch`, as a matrix.
Array head_of(const Array& x, std::int64_t batch, std::int64_t head) {
  return Array::generate({x.size(2), x.size(3)},
                         [&](const Dims& at) { return x(batch, head, at[0], at[1]); });
}

}  // namespace

Array attention(const Array& q, const Array& k, const Array& v, Reach reach,
                std::optional<double> scale) {
  const double factor = scale.value_or(1 / std::sqrt(std::max<std::int64_t>(q.size(3), 1)));
  Array y(Dims{q.size(0), q.size(1), q.size(2), v.size(3)});
  for_each_position({q.size(0), q.size(1)}, [&](const Dims& at) {
    const std::int64_t group = at[1] / (q.size(1) / k.size(1));
    const Array products = matmul(head_of(q, at[0], at[1]), transpose(head_of(k, at[0], group)));
    const Array values = head_of(v, at[0], group);
    for (std::int64_t i = 0; i < q.size(2); ++i) {
      const Array scores = Array::generate({k.size(2)}, [&](const Dims& key) {
        const bool hidden = (reach.before && i - key[0] > *reach.before) ||
                            (reach.after && key[0] - i > *reach.after);
        return hidden ? -std::numeric_limits<double>::infinity() : factor * products(i, key[0]);
      });
      const Array row = weighted_mean(scores, values);
      for (std::int64_t e = 0; e < v.size(3); ++e) y[{at[0], at[1], i, e}] = row(e);
    }
  });
  return y;
}

Array paged_attention(const Array& q, const Array& k, const Array& v, const Array& block_table,
                      const Array& lengths) {
  Array y(Dims{q.size(0), q.size(1), v.size(3)});
  for (std::int64_t b = 0; b < q.size(0); ++b) {
    const auto unpaged = [&](const Array& pages) {
      const Dims shape = {1, pages.size(1), static_cast<std::int64_t>(lengths(b)), pages.size(3)};
      return Array::generate(shape, [&](const Dims& at) {
        const auto page = static_cast<std::int64_t>(block_table(b, at[2] / pages.size(2)));
        return pages(page, at[1], at[2] % pages.size(2), at[3]);
      });
    };
    const Array query = Array::generate({1, q.size(1), 1, q.size(2)},
                                        [&](const Dims& at) { return q(b, at[1], at[3]); });
    const Array one = attention(query, unpaged(k), unpaged(v));
    std::copy(one.values().begin(), one.values().end(),
              y.values().begin() + b * std::ssize(one.values()));
  }
  return y;
}

Array rotary_embedding(const Array& x, const Array& cos, const Array& sin, bool interleaved) {
  const std::int64_t pairs = cos.size(-1);
  Dims shape = x.shape();
  shape.back() = pairs;
  Array y = x;
  for_each_position(shape, [&](const Dims& at) {
    Dims first = at;
    Dims second = at;
    first.back() = interleaved ? 2 * at.back() : at.back();
    second.back() = first.back() + (interleaved ? 1 : pairs);
    y[first] = x[first] * cos[at] - x[second] * sin[at];
    y[second] = x[first] * sin[at] + x[second] * cos[at];
  });
  return y;
}

Array selective_scan(const Array& u, const Array& delta, const Array& a, const Array& b,
                     const Array& c, const Array& skip) {
  Array y = Array::generate(u.shape(), [&](const Dims& at) { return skip[at] * u[at]; });
  for_each_position({u.size(0), u.size(2), a.size(1)}, [&](const Dims& at) {
    const std::int64_t batch = at[0], d = at[1], n = at[2];
    double h = 0;
    for (std::int64_t t = 0; t < u.size(1); ++t) {
      const double step = delta(batch, t, d);
      h = std::exp(step * a(d, n)) * h + step * u(batch, t, d) * b(batch, t, n);
      y[{batch, t, d}] += h * c(batch, t, n);
    }
  });
  return y;
}

}  // namespace reference
