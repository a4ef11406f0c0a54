// The tracer's entry points, over which the language's templates are a typed skin.
#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <tilewright/detail/body.hpp>
#include <tilewright/detail/operand.hpp>
#include <tilewright/language/index.hpp>
#include <tilewright/language/subscript.hpp>
#include <tilewright/space.hpp>

namespace tilewright {
class Edge;
struct TensorOptions;
}  // namespace tilewright

namespace tilewright::detail::lang {

/// Which Tile of which trace. Trace 0 is none.
struct TileHandle {
  std::uint64_t trace = 0;
  std::int32_t slot = 0;
  Location where;  ///< The statement that made this handle.
};

struct View;
using ViewHandle = std::shared_ptr<const View>;

/// A view in a variable of the user's. No loop or `when` carries one, so like an Index, one that a
/// body assigns lasts as long as the body, which must not have read it before.
class ViewVariable {
 public:
  explicit ViewVariable(ViewHandle view);
  ViewVariable(const ViewVariable&) = default;
  ~ViewVariable() = default;
  ViewVariable& operator=(const ViewVariable& other);

  operator const ViewHandle&() const;

 private:
  ViewHandle view_;
  Index witness_ = 0;  ///< Read and assigned whenever the view is.
};

/// An axis or a list of them. A negative one counts from the last.
struct Axes {
  template <std::integral... Ints>
  Axes(Ints... axes) : list{clamped(axes)...} {}
  template <Integers Range>
  Axes(const Range& axes) {
    for (const auto axis : axes) list.push_back(clamped(axis));
  }

  std::vector<int> list;

 private:
  /// An axis too large for an int must not wrap round to one that exists.
  static int clamped(std::int64_t axis);
};

// Tiles. With no `space`, a tile stays where its value is, or goes to SBUF.
TileHandle make_tile(const Operand& value, DType type, std::optional<Space> space, Location where);
TileHandle copy_tile(TileHandle tile, Location where);
void assign_tile(TileHandle& tile, const Operand& value, DType type, Location where);
/// `source` is a temporary, so a tile that was made only to be assigned counts against no limit.
void assign_tile(TileHandle& tile, TileHandle source);
Operand read_tile(TileHandle tile);
void name_tile(TileHandle tile, std::string_view name, Location where);
TileHandle fill(const TileShape& shape, const Operand& value, DType type, Space space,
                Location where);
TileHandle iota(const TileShape& shape, int axis, DType type, Location where);
TileHandle positions(const Slice& slice, int axis, DType type, Location where);
TileHandle constant(const TileShape& shape, std::string bytes, DType type, Location where);
/// Throws unless the integer `type` holds `number` exactly.
void check_holds(DType type, const Operand& number, Location where);
Operand masked(const Operand& value, const Operand& mask, Location where);
Operand in_order(const Operand& value, Location where);
Index to_index(const Operand& value, Location where);
void print(std::string_view label, const Operand& value, Location where);

// Parameters and allocations.
ViewHandle tensor_parameter(ParameterNumber number);
IndexValue integer_parameter(ParameterNumber number);
Operand float_parameter(ParameterNumber number);
ViewHandle allocate(const TileShape& shape, DType type, Space space, const TensorOptions& options,
                    Location where);

// Views. `subscript` gives one that is ready to be read or written; the others compose.
ViewHandle view_of(TileHandle tile, bool writable, Location where);
ViewHandle view_of(const Operand& value, Location where);
ViewHandle subscript(const ViewHandle& view, const Subscripts& entries);
ViewHandle slice(const ViewHandle& view, const Subscripts& entries);
ViewHandle permute(const ViewHandle& view, const std::vector<int>& order, Location where);
ViewHandle expand_dims(const ViewHandle& view, int axis, Location where);
ViewHandle broadcast_to(const ViewHandle& view, const TileShape& shape, Location where);
ViewHandle reshape(const ViewHandle& view, const TileShape& shape, Location where);
ViewHandle windows(const ViewHandle& view, int dim, std::int64_t size, std::int64_t step,
                   Location where);
ViewHandle padded(const ViewHandle& view, int dim, std::int64_t before, std::int64_t after,
                  const Edge& edge, Location where);
ViewHandle subtensor(const ViewHandle& view, const TileShape& shape, Location where);
ViewHandle in_order(const ViewHandle& view, Location where);
ViewHandle skip_out_of_range(const ViewHandle& view, Location where);
void name_tensor(const ViewHandle& view, std::string_view name, Location where);

// Questions about a view's shape.
int rank_of(const ViewHandle& view, Location where);
std::int64_t size_at(const ViewHandle& view, int dim, Location where);
Index extent_at(const ViewHandle& view, int dim, Location where);
TileShape shape_of(const ViewHandle& view, Location where);
std::int64_t partitions_of(const ViewHandle& view, Location where);
std::int64_t free_elements_of(const ViewHandle& view, Location where);

// Accesses. `read` and `assign` are those of operands and `=`, which refuse an indirect view.
Operand read(const ViewHandle& view);
void assign(const ViewHandle& view, const Operand& value, Location where);
TileHandle copy_view(const ViewHandle& view, Space space, Location where);
TileHandle load(const ViewHandle& view, const Operand& mask, const Operand& fill, Location where);
void store(const ViewHandle& view, const Operand& value, const Operand& mask,
           std::optional<Fn> atomic, Location where);
TileHandle fetch_add(const ViewHandle& view, const Operand& value, const Operand& mask,
                     Location where);

// Operations across elements. `type` is the result's.
enum class Reduction : std::uint8_t {
  sum,
  prod,
  max,
  min,
  mean,
  variance,
  argmax,
  argmin,
  any_of,
  all_of,
  partition_sum,
  partition_max,
  partition_min
};
TileHandle reduce(Reduction kind, const Operand& value, const std::vector<int>& axes, DType type,
                  Location where);
TileHandle cumsum(const Operand& value, int axis, DType type, Location where);
TileHandle linear_scan(const Operand& a, const Operand& b, const Operand& initial, int axis,
                       DType type, Location where);
struct Ranking {
  TileHandle values;
  TileHandle indices;
};
Ranking top_k(const Operand& value, std::int64_t k, int axis, Location where);
TileHandle matmul(const Operand& a, const Operand& b, DType type, Location where);
TileHandle scaled_matmul(const Operand& a, const Operand& a_scales, const Operand& b,
                         const Operand& b_scales, Location where);
TileHandle transpose(const Operand& value, Location where);

enum class Distribution : std::uint8_t { bits, uniform, normal };
TileHandle random(Distribution kind, const Index& seed, const Operand& counter, Location where);

}  // namespace tilewright::detail::lang
