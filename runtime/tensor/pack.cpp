#include <tilewright/tensor.hpp>

#include "runtime/launch/abi.hpp"
#include "runtime/tensor/storage.hpp"

namespace tilewright {
namespace {

/// `matrix` [K, N] as [ceil(N / columns), K, columns], padded with zeros.
Tensor make_panels(const Tensor& matrix, detail::Caller where) {
  const std::int64_t columns = detail::panel_bytes / size_of(matrix.dtype());
  const std::int64_t depth = matrix.shape(0);
  const std::int64_t whole = matrix.shape(1) / columns;
  const std::int64_t rest = matrix.shape(1) % columns;
  Tensor panels =
      Tensor::empty(matrix.dtype(), {whole + (rest > 0 ? 1 : 0), depth, columns}, where);
  panels.slice(0, 0, whole)
      .copy_from(
          matrix.slice(1, 0, whole * columns).reshape({depth, whole, columns}).permute({1, 0, 2}));
  if (rest > 0) {
    panels.select(0, whole).copy_from(Tensor::zeros(matrix.dtype(), {depth, columns}, where));
    panels.select(0, whole).slice(1, 0, rest).copy_from(matrix.slice(1, whole * columns, rest));
  }
  return panels;
}

}  // namespace

Tensor pack(const Tensor& tensor, detail::Caller where) {
  if (tensor.is_packed()) return tensor;
  Tensor copy = tensor.clone(where);
  if (tensor.rank() == 2 && tensor.dtype() == DType::f32 && tensor.size() > 0) {
    const Tensor panels = make_panels(tensor, where);
    detail::TensorInternals::freeze(copy, &panels);
  } else {
    detail::TensorInternals::freeze(copy, nullptr);
  }
  return copy;
}

}  // namespace tilewright
