// Reasoning about sizes and live lengths while tracing.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "dsl/trace/state.hpp"

namespace tilewright::detail::lang {

/// `id` with the extents that were read as constants put in.
IndexId specialised(Trace& trace, IndexId id);
/// The value of `id`, specialising the kernel on every extent in it. Throws variable-size-slice if
/// it depends on anything else.
std::int64_t need_constant(Trace& trace, IndexId id);

/// Whether a <= b can be proved.
bool at_most(Trace& trace, IndexId a, IndexId b);
/// min(a, b); it is `a` or `b` itself where possible, so that equal lengths keep one id.
IndexId shorter(Trace& trace, IndexId a, IndexId b);
/// `length` where `live`, which is 0 or 1, is 1; else 0.
IndexId gated(Trace& trace, IndexId length, IndexId live);

/// Where two axes are both live, if they broadcast together.
std::optional<Dim> meet(Trace& trace, Dim a, Dim b);
Dims unit_dims(Trace& trace, int rank);
bool same_capacities(const Dims& a, const Dims& b);
/// Whether every capacity is 1.
bool is_single(const Dims& dims);
/// Throws limit-exceeded for a shape whose size in bytes could overflow.
void check_size(const Trace& trace, const Dims& dims);
/// The capacities, as in "[128, 64]".
std::string describe(const Dims& dims);

/// An expression as a product, which makes products of extents comparable.
struct Product {
  std::int64_t constant = 1;
  std::vector<IndexId> factors;  ///< Sorted; empty if `constant` is zero.
  bool operator==(const Product&) const = default;
};
Product factorise(Trace& trace, IndexId id);
Product times(const Trace& trace, Product a, const Product& b);
/// a / b, if that is exact whatever the factors' values.
std::optional<Product> quotient(const Product& a, const Product& b);
IndexId multiplied_out(Trace& trace, const Product& product);

/// One dimension of a view or a shape. One with no capacity has a size known only at run time.
struct Axis {
  std::optional<std::int64_t> capacity;
  IndexId length = none;
};
/// Gives the axis a capacity, specialising the kernel if it must.
Dim fix(Trace& trace, Axis& axis);
/// The axis of this size.
Axis axis_of_size(Trace& trace, IndexId size);

struct Sizes {
  /// The sizes as written, negative ones included.
  static std::vector<Axis> axes(Trace& trace, const TileShape& shape);
  /// The sizes, each of which must have a capacity.
  static Dims dims(Trace& trace, const TileShape& shape);
  /// The same for a tile, which has rank 2 or more: one size makes a row.
  static Dims tile(Trace& trace, const TileShape& shape);
  /// The innermost block that a size belongs to.
  static BlockId scope(const TileShape& shape);
  /// How many dimensions come before the one marked `par_dim`.
  static int blocks(const Trace& trace, const TileShape& shape);
};

}  // namespace tilewright::detail::lang
