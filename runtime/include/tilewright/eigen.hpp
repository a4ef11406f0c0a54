// Eigen objects as tensors and tensors as Eigen maps, with no copies. Link Eigen3::Eigen to use it.
#pragma once

#include <Eigen/Core>
#include <algorithm>
#include <cstdint>
#include <string>
#include <type_traits>

#include <tilewright/host_data.hpp>
#include <tilewright/tensor.hpp>

namespace tilewright {
namespace detail {

/// Finds the class that Eigen knows an object as. `head`, `tail` and `segment` give classes derived
/// from it, as a user's own may be.
template <class Known>
Known* eigen_class(const Eigen::DenseBase<Known>*);

template <class Object>
using EigenClass =
    std::remove_pointer_t<decltype(eigen_class(std::declval<std::remove_reference_t<Object>*>()))>;

}  // namespace detail

/// Borrows a matrix, array, map, block, segment or transpose, or an object of a class derived from
/// one, in either storage order. A type that is a vector gives rank 1, any other rank 2. A `const`
/// object gives a read-only tensor.
template <class Object, class Plain = detail::EigenClass<Object>>
Tensor borrow(Object&& object, detail::Caller where = detail::Caller::current()) {
  static_assert((Plain::Flags & Eigen::DirectAccessBit) != 0,
                "this Eigen expression has no memory to borrow: assign it to a matrix first");
  static_assert(std::is_lvalue_reference_v<Object> ||
                    !std::is_base_of_v<Eigen::PlainObjectBase<Plain>, Plain>,
                "a temporary matrix would be gone before its tensor is used: give it a name");
  // A derived class may have given `size` or `data` another meaning.
  std::conditional_t<std::is_const_v<std::remove_reference_t<Object>>, const Plain, Plain>& known =
      object;
  if constexpr (Plain::IsVectorAtCompileTime) {
    return borrow(known.data(), {known.size()}, {known.innerStride()}, where);
  } else {
    return borrow(known.data(), {known.rows(), known.cols()},
                  {known.rowStride(), known.colStride()}, where);
  }
}

/// What `as_eigen` gives: a matrix over a tensor's own elements.
template <Element T, class Matrix = Eigen::Matrix<std::remove_const_t<T>, Eigen::Dynamic,
                                                  Eigen::Dynamic, Eigen::RowMajor>>
using EigenMap = Eigen::Map<std::conditional_t<std::is_const_v<T>, const Matrix, Matrix>,
                            Eigen::Unaligned, Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>>;

/// Maps a tensor of rank 2, or of rank 1 as a column, under the rules of `host_data`. Eigen's maps
/// take no negative strides, and `Eigen::Ref` reads a stride of zero as a dense one, so both are
/// refused.
template <Element T>
EigenMap<T> as_eigen(const Tensor& tensor, detail::Caller where = detail::Caller::current()) {
  if (tensor.rank() != 1 && tensor.rank() != 2) {
    throw Error("rank-mismatch",
                "an Eigen map has rank 1 or 2, but the shape is " + to_string(tensor.shape()),
                where);
  }
  const Tensor matrix = tensor.rank() == 1 ? tensor.expand_dims(1) : tensor;
  const std::int64_t rows = matrix.shape(0);
  const std::int64_t columns = matrix.shape(1);
  // A stride that leads to no second element may be anything, and Eigen is given a dense one.
  const std::int64_t inner = columns > 1 && rows > 0 ? matrix.stride(1) : 1;
  const std::int64_t outer =
      rows > 1 && columns > 0 ? matrix.stride(0) : std::max<std::int64_t>(columns * inner, 1);
  if (inner <= 0 || outer <= 0) {
    throw Error("bad-argument",
                "Eigen cannot map strides " + to_string(tensor.strides()) +
                    ", since one is not positive; clone the tensor",
                where);
  }
  return {host_data<T>(matrix, where), rows, columns,
          Eigen::Stride<Eigen::Dynamic, Eigen::Dynamic>(outer, inner)};
}

}  // namespace tilewright
