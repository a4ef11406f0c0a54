// References for the operations along the last axis.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference.hpp"

namespace reference {
namespace {

using Row = std::span<double>;

Array change_rows(Array x, const std::function<void(Row)>& change) {
  const std::size_t width = x.shape().empty() ? 1 : x.size(-1);
  for (std::size_t start = 0; start < x.values().size(); start += width) {
    change(x.values().subspan(start, width));
  }
  return x;
}

void divide_by_rms(Row row, double epsilon) {
  const double squares = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
  for (double& v : row) v /= std::sqrt(squares / static_cast<double>(row.size()) + epsilon);
}

void log_softmax(Row row) {
  const double largest = *std::max_element(row.begin(), row.end());
  double total = 0;
  for (const double v : row) total += std::exp(v - largest);
  for (double& v : row) v = v - largest - std::log(total);
}

}  // namespace

Array softmax(const Array& x) {
  Array y = change_rows(x, log_softmax);
  for (double& v : y.values()) v = std::exp(v);
  return y;
}

Array layer_norm(const Array& x, const Array& scale, const Array& bias, double epsilon) {
  const Array centred = change_rows(x, [](Row row) {
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& v : row) v -= total / static_cast<double>(row.size());
  });
  return add(rms_norm(centred, scale, epsilon), bias);
}

Array rms_norm(const Array& x, const Array& scale, double epsilon) {
  const Array unit = change_rows(x, [&](Row row) { divide_by_rms(row, epsilon); });
  return Array::generate(x.shape(), [&](const Dims& at) { return unit[at] * scale[at]; });
}

Array cumsum(const Array& x) {
  return change_rows(x, [](Row row) { std::partial_sum(row.begin(), row.end(), row.begin()); });
}

Array cross_entropy(const Array& logits, const Array& labels, std::optional<std::int64_t> ignored) {
  const Array logs = change_rows(logits, log_softmax);
  return Array::generate(labels.shape(), [&](Dims at) {
    const auto label = static_cast<std::int64_t>(labels[at]);
    if (label == ignored) return 0.0;
    at.push_back(label < 0 ? label + logits.size(-1) : label);
    return -logs[at];
  });
}

std::array<Array, 2> top_k(const Array& x, std::int64_t k) {
  const Array ranking = change_rows(x, [](Row row) {
    std::vector<std::size_t> order(row.size());
    std::iota(order.begin(), order.end(), 0);
    std::stable_sort(order.begin(), order.end(), [&](std::size_t i, std::size_t j) {
      return !std::isnan(row[j]) && (std::isnan(row[i]) || row[i] > row[j]);
    });
    for (std::size_t i = 0; i < row.size(); ++i) row[i] = static_cast<double>(order[i]);
  });
  Dims shape = x.shape();
  shape.back() = k;
  const auto index = [&](const Dims& at) { return ranking[at]; };
  const auto value = [&](Dims at) {
    at.back() = static_cast<std::int64_t>(ranking[at]);
    return x[at];
  };
  return {Array::generate(shape, value), Array::generate(shape, index)};
}

}  // namespace reference
