// Eigen objects as tensors and tensors as Eigen maps, with no copies. Link Eigen3::Eigen to use it.
#pragma once

#include <Eigen/Core>
#include <string>
#include <type_traits>

#include <tilewright/host_data.hpp>
#include <tilewright/tensor.hpp>

namespace tilewright {

/// Borrows a matrix, array, map, block or transpose, in either storage order. A type that is a
/// vector gives rank 1, any other rank 2. A `const` object gives a read-only tensor.
template <class Object, class Plain = std::remove_cvref_t<Object>>
  requires std::is_base_of_v<Eigen::DenseBase<Plain>, Plain>
Tensor borrow(Object&& object, detail::Caller where = detail::Caller::current()) {
  static_assert((Plain::Flags & Eigen::DirectAccessBit) != 0,
                "this Eigen expression has no memory to borrow: assign it to a matrix first");
  static_assert(std::is_lvalue_reference_v<Object> ||
                    !std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>,
                "a temporary matrix would be gone before its tensor is used: give it a name");
  if constexpr (Plain::IsVectorAtCompileTime) {
    return borrow(object.data(), {object.size()}, {object.innerStride()}, where);
  } else {
    return borrow(object.data(), {object.rows(), object.cols()},
                  {object.rowStride(), object.colStride()}, where);
  }
}

/// What `as_eigen` gives: a matrix over a tensor's own elements.
template <Element T, class Matrix = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic,
                                                  Eigen::Dynamic, Eigen::RowMajor>>
using EigenMap = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Matrix, Matrix>,
                            Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// Maps a tensor of rank 2, or of rank 1 as a column, under the rules of `host_data`. Eigen's maps
/// take no negative strides.
template <Element T>
EigenMap<T> as_eigen(const Tensor& tensor, detail::Caller where = detail::Caller::current()) {
  if (tensor.rank() != 1 && tensor.rank() != 2) {
    throw Error("rank-mismatch",
                "an Eigen map has rank 1 or 2, but the shape is " + to_string(tensor.shape()),
                where);
  }
  const Tensor matrix = tensor.rank() == 1 ? tensor.expand_dims(1) : tensor;
  if (matrix.stride(0) < 0 || matrix.stride(1) < 0) {
    throw Error("bad-argument",
                "Eigen cannot map strides " + to_string(tensor.strides()) + "; clone the tensor",
                where);
  }
  return {host_data<T>(matrix, where), matrix.shape(0), matrix.shape(1),
          Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>(matrix.stride(0), matrix.stride(1))};
}

}  // namespace tilewright
