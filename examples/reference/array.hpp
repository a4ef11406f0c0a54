// A dense array of doubles: all that the reference answers are computed with.
#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include <tilewright/tensor.hpp>

namespace reference {

/// Sizes, or a position, with one number for each dimension.
using Dims = std::vector<std::int64_t>;

/// Row-major. Subscripts broadcast: they align at the last dimension, and size 1 ignores its own.
class Array {
 public:
  /// Zeros.
  explicit Array(Dims shape);
  /// A copy of a tensor of any element type that the library uses.
  explicit Array(const tilewright::Tensor& tensor);

  /// Sets each element to `value` of its position.
  static Array generate(Dims shape, const std::function<double(const Dims&)>& value);

  [[nodiscard]] const Dims& shape() const { return shape_; }
  /// The size of dimension `d`; a negative one counts from the end.
  [[nodiscard]] std::int64_t size(int d) const { return shape_.at(d < 0 ? shape_.size() + d : d); }
  [[nodiscard]] std::span<double> values() { return values_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }

  [[nodiscard]] double operator[](const Dims& at) const { return values_[offset(at)]; }
  double& operator[](const Dims& at) { return values_[offset(at)]; }
  template <class... I>
  [[nodiscard]] double operator()(I... at) const {
    const std::int64_t position[] = {at...};
    return values_[offset(position)];
  }

  /// The same elements in another shape.
  [[nodiscard]] Array reshaped(Dims shape) const;
  /// The elements, rounded to `type`.
  [[nodiscard]] tilewright::Tensor to_tensor(tilewright::DType type) const;

 private:
  [[nodiscard]] std::size_t offset(std::span<const std::int64_t> at) const;

  Dims shape_;
  std::vector<double> values_;
};

/// Calls `visit` with each position in `shape`, in row-major order.
void for_each_position(const Dims& shape, const std::function<void(const Dims&)>& visit);

}  // namespace reference
