// References for elementwise operations, products and moves.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "reference.hpp"

namespace reference {
namespace {

// Where ids[position...] and the rest of `at` lead in a table.
Dims table_position(const Array& table, const Array& ids, const Dims& at) {
  const auto split = at.begin() + std::ssize(ids.shape());
  const auto id = static_cast<std::int64_t>(ids[Dims(at.begin(), split)]);
  Dims position(split, at.end());
  position.insert(position.begin(), id < 0 ? id + table.size(0) : id);
  return position;
}

Dims leading(const Dims& shape) {
  return {shape.begin(), shape.end() - std::min<std::ptrdiff_t>(2, std::ssize(shape))};
}

Array as_matrices(const Array& x, const Dims& batch, std::int64_t rows, std::int64_t columns) {
  Dims own = leading(x.shape());
  own.insert(own.end(), {rows, columns});
  Dims full = batch;
  full.insert(full.end(), {rows, columns});
  const Array matrices = x.reshaped(own);
  return Array::generate(full, [&](const Dims& at) { return matrices[at]; });
}

}  // namespace

Dims broadcast(const Dims& a, const Dims& b) {
  Dims result = a;
  if (b.size() > a.size()) result.insert(result.begin(), b.size() - a.size(), 1);
  std::transform(b.rbegin(), b.rend(), result.rbegin(), result.rbegin(),
                 [](std::int64_t other, std::int64_t own) { return own == 1 ? other : own; });
  return result;
}

Dims matmul_shape(const Dims& a, const Dims& b) {
  Dims result = broadcast(leading(a), leading(b));
  if (a.size() > 1) result.push_back(a[a.size() - 2]);
  if (b.size() > 1) result.push_back(b.back());
  return result;
}

Array add(const Array& a, const Array& b) {
  return Array::generate(broadcast(a.shape(), b.shape()),
                         [&](const Dims& at) { return a[at] + b[at]; });
}

Array gelu(const Array& x, bool approximate) {
  Array y = x;
  for (double& v : y.values()) {
    const double odd = approximate
                           ? std::tanh(std::sqrt(2 / std::numbers::pi) * (v + 0.044715 * v * v * v))
                           : std::erf(v / std::numbers::sqrt2);
    v *= (1 + odd) / 2;
  }
  return y;
}

Array matmul(const Array& a, const Array& b) {
  const std::int64_t m = a.shape().size() > 1 ? a.size(-2) : 1;
  const std::int64_t k = a.size(-1);
  const std::int64_t n = b.shape().size() > 1 ? b.size(-1) : 1;
  const Dims batch = broadcast(leading(a.shape()), leading(b.shape()));
  const Array left = as_matrices(a, batch, m, k);
  const Array right = as_matrices(b, batch, k, n);

  Array c(matmul_shape(a.shape(), b.shape()));
  for (std::int64_t row = 0; row * n < std::ssize(c.values()); ++row) {
    double* sums = c.values().data() + row * n;
    for (std::int64_t i = 0; i < k; ++i) {
      const double factor = left.values()[row * k + i];
      const double* terms = right.values().data() + (row / m * k + i) * n;
      for (std::int64_t j = 0; j < n; ++j) sums[j] += factor * terms[j];
    }
  }
  return c;
}

Array transpose(const Array& x, std::vector<int> order) {
  if (order.empty()) {
    for (auto d = static_cast<int>(x.shape().size()); d > 0; --d) order.push_back(d - 1);
  }
  Dims shape;
  for (const int d : order) shape.push_back(x.size(d));
  Dims source(order.size());
  return Array::generate(shape, [&](const Dims& at) {
    for (std::size_t d = 0; d < order.size(); ++d) source[order[d]] = at[d];
    return x[source];
  });
}

Array embedding(const Array& table, const Array& ids) {
  Dims shape = ids.shape();
  shape.insert(shape.end(), table.shape().begin() + 1, table.shape().end());
  return Array::generate(shape,
                         [&](const Dims& at) { return table[table_position(table, ids, at)]; });
}

Array embedding_gradient(const Array& ids, const Array& gradient, Array table_gradient) {
  for_each_position(gradient.shape(), [&](const Dims& at) {
    table_gradient[table_position(table_gradient, ids, at)] += gradient[at];
  });
  return table_gradient;
}

}  // namespace reference
