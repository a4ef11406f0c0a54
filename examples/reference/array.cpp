#include "array.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace reference {

namespace tw = tilewright;

Array::Array(Dims shape)
    : shape_(std::move(shape)),
      values_(std::accumulate(shape_.begin(), shape_.end(), std::size_t{1}, std::multiplies<>())) {}

Array::Array(const tw::Tensor& tensor)
    : shape_(tensor.shape().begin(), tensor.shape().end()),
      values_(tensor.cast<double>().to_vector<double>()) {}

Array Array::generate(Dims shape, const std::function<double(const Dims&)>& value) {
  Array result(std::move(shape));
  double* next = result.values_.data();
  for_each_position(result.shape_, [&](const Dims& at) { *next++ = value(at); });
  return result;
}

Array Array::reshaped(Dims shape) const {
  Array result(std::move(shape));
  if (result.values_.size() != values_.size()) {
    throw tw::Error("shape-mismatch", "the reference's inputs do not fit together");
  }
  result.values_ = values_;
  return result;
}

tw::Tensor Array::to_tensor(tw::DType type) const {
  return tw::Tensor::from_vector(values_, shape_).cast(type);
}

std::size_t Array::offset(std::span<const std::int64_t> at) const {
  if (at.size() < shape_.size()) {
    throw tw::Error("rank-mismatch", "the reference's inputs do not fit together");
  }
  const std::int64_t* index = at.data() + (at.size() - shape_.size());
  std::size_t result = 0;
  for (const std::int64_t size : shape_) {
    const std::int64_t i = size == 1 ? 0 : *index;
    if (i < 0 || i >= size) throw tw::Error("out-of-bounds", "the reference read outside an input");
    result = result * size + i;
    ++index;
  }
  return result;
}

void for_each_position(const Dims& shape, const std::function<void(const Dims&)>& visit) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) return;
  Dims at(shape.size(), 0);
  while (true) {
    visit(at);
    std::size_t d = at.size();
    while (d > 0 && ++at[d - 1] == shape[d - 1]) at[--d] = 0;
    if (d == 0) return;
  }
}

}  // namespace reference
