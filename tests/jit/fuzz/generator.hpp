// Writes a kernel from the top down. An expression is made to order, for a type and a shape, and a
// load makes up a new argument if none fits, so whatever is chosen is valid.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "tests/jit/fuzz/code.hpp"
#include "tests/jit/fuzz/random_kernel.hpp"

namespace tilewright::fuzz {

constexpr int none = -1;
/// The most rows of a tile. Kernels are made for Target::cpu(), so it is more than 128.
constexpr std::int64_t partitions = 300;

/// One dimension of a tile: a constant, or a Slice.
struct Axis {
  std::int64_t capacity = 1;
  int range = none;
  bool operator==(const Axis&) const = default;
};
using Shape = std::vector<Axis>;

/// A loop's Index or Slice, or a Slice made by `take`.
struct Range {
  int id = 0;
  bool parallel = false;
  std::int64_t capacity = 0;  ///< Zero for an Index.
  std::int64_t end = 0;       ///< No position reaches this.
  std::int64_t trips = 1;
  std::optional<Axis> taken_from;
  std::optional<Code<Index>> extent;  ///< A dimension of an argument whose size is `end`.
};

/// Gives each iteration of a parallel loop its own part of one dimension.
struct Pin {
  int range = none;
  bool sliced = false;  ///< By the Slice, or else by the iteration's number.
  std::int64_t offset = 0;
  std::int64_t step = 1;
};

/// An argument, or a tensor that the kernel allocates.
struct Store {
  int id = 0;
  DType type = DType::f32;
  std::vector<std::int64_t> dims;
  std::vector<Pin> pins;
  Code<AnyView> view;
  /// If there are any, accesses take these in turn. They interleave in memory, and each has `dims`.
  std::vector<Code<AnyView>> channels;
  int recipe = none;
  int last_use = 0;
  double bound = 8;  ///< No less than what `tamed` leaves.
  bool on_chip = false;
  bool plain = true;  ///< `view` is the tensor itself.
  bool writable = true;
  bool read = false;
  bool written = false;
  bool visible = true;
  bool may_alias = false;
  int busy_in = none;  ///< A parallel loop that updates it atomically.
};

struct Variable {
  int id = 0;
  DType type = DType::f32;
  Shape shape;
  double bound = 0;
  int block = 0;  ///< How many blocks were open where it was declared.
  bool assignable = false;
  bool read = false;
};

Statement assignment(const Variable& variable, const Expr& value);

/// What an access is for.
struct Purpose {
  bool writes = false;
  bool atomic = false;
  int indirect = none;  ///< The axis that an address tile gives.
};

/// Which dimension of a tensor serves each axis of a tile; `none` for a new axis.
using Binding = std::vector<int>;

class Generator {
 public:
  explicit Generator(Chooser& choose);
  RandomKernel kernel();

 private:
  // scope.cpp: sizes, shapes, types and indices.
  bool exotic(int share = 1) { return choose_.percent(exotic_ / share); }
  DType some_type();
  std::int64_t some_size(std::int64_t limit);
  /// The largest size that axis `at` of `shape` can have at a fair cost.
  [[nodiscard]] std::int64_t room(const Shape& shape, std::size_t at) const;
  [[nodiscard]] std::int64_t trips() const;
  Axis some_axis(const Shape& shape, std::size_t at, std::int64_t most);
  Shape some_shape();
  Range* running(int id);
  [[nodiscard]] static Code<Slice> slice_of(const Axis& axis);
  [[nodiscard]] static Code<Index> index_of(const Range& range);
  [[nodiscard]] static Code<TileShape> shape_of(const Shape& shape);
  Code<Index> some_index(std::int64_t limit, int depth);
  Code<Index> integer_argument(std::int64_t value);

  // tensors.cpp: arguments, and references to them.
  std::int64_t reach(const Axis& axis);
  Store& new_argument(DType type, const std::vector<std::int64_t>& dims, bool writes);
  /// Makes the argument that many times larger, with an element of each channel side by side.
  void add_channels(Store& store, int count);
  Store& argument_for(DType type, const Shape& shape, Purpose purpose, Binding& binding);
  std::optional<Binding> bind(const Store& store, const Shape& shape, Purpose purpose);
  void pin(Store& store, const Shape& shape, const Binding& binding, Purpose purpose);
  std::pair<Store*, Binding> some_store(DType type, const Shape& shape, Purpose purpose);

  // references.cpp
  Code<AnyView> source_view(Store& store, Purpose purpose);
  Pin placement(const Store& store, int dim, const Axis& axis);
  Code<Subscript> address(const Store& store, int dim, const Shape& shape, int axis, bool skips);
  Code<AnyRef> reference(Store& store, const Shape& shape, const Binding& binding, Purpose purpose);
  Expr load(DType type, const Shape& shape, int depth);
  Expr padded_load(DType type, const Shape& shape);
  Statement store(const Shape& shape, DType type, const std::function<Expr()>& make_value);
  Statement atomic();

  // expressions.cpp
  /// Has exactly this type and shape.
  Expr tile(DType type, const Shape& shape, int depth);
  /// Broadcasts to the shape, and is live all over it.
  Expr operand(DType type, const Shape& shape, int depth, bool tiles_only = false);
  Expr leaf(DType type, const Shape& shape, int depth);
  Expr made(DType type, const Shape& shape);
  Expr scalar(DType type);
  Expr arithmetic(DType type, const Shape& shape, int depth);
  Expr function(DType type, const Shape& shape, int depth);
  Expr float_function(DType type, const Shape& shape, int depth);
  Expr integer_function(DType type, const Shape& shape, int depth);
  Expr clamped(DType type, const Shape& shape, int depth);
  Expr predicate(const Shape& shape, int depth);
  Expr maybe_masked(const Expr& value, const Shape& shape, int depth);
  static Expr read(Variable& variable);

  // fractions.cpp: huge and tiny scales, quotients, and products that are read twice.
  Expr fraction(DType type, const Shape& shape, int depth);
  /// A literal or a Scalar.
  Expr real_number(DType type, double value);
  Expr some_scale(DType type);
  Expr scaled(DType type, const Shape& shape, int depth);
  /// Makes `value` one Tile, which `use` may read many times.
  Expr with_tile(const Expr& value, const std::function<Expr(const Expr&)>& use);
  Expr used_twice(DType type, const Shape& shape, int depth);
  Expr quotient(DType type, const Shape& shape, int depth);

  // structure.cpp: operations across elements.
  Expr reduction(DType type, const Shape& shape, int depth);
  Expr scan(DType type, const Shape& shape, int depth);
  Expr ranking(DType type, const Shape& shape, int depth);
  Expr product(DType type, const Shape& shape, const Axis& inner, int depth);
  /// `length` bytes of each column of the result, which a decoder may work out from half as many.
  Expr weights(DType type, const Axis& columns, std::int64_t length, int depth);
  Expr scaled_product(const Shape& shape, std::int64_t length, int depth);
  Expr rearranged(DType type, const Shape& shape, int depth);
  Expr sliced(DType type, const Shape& shape, int depth);

  // combiners.cpp
  Expr combination(DType type, const Shape& shape, int depth);
  /// A while_loop that counts its trips in a tile.
  void repeat(Range range, const std::function<void(const Axis&)>& fill);

  // order.cpp
  /// With `may_mask`, the result may have dead elements.
  Expr sorted(DType type, const Shape& shape, int depth, bool may_mask);
  void write_sorted();
  void fetch();
  void reduce_in_parallel();

  // shapes.cpp: joining, reordering, padding and gathering, along any axis.
  Expr reordered(DType type, const Shape& shape, int depth);
  /// Moves the elements about, dead ones too, and keeps the shape.
  Expr shuffled(const Expr& value, const Shape& shape);
  Expr concatenated(DType type, const Shape& shape, int depth);
  Expr reinterpreted(DType type, const Shape& shape, int depth);
  Expr with_halo(DType type, const Shape& shape, int depth);
  Expr gathered(DType type, const Shape& shape, int depth);
  Statement scatter_by_pairs();
  std::vector<int> some_order(std::size_t rank);
  Code<AnyView> with_padding(const Code<AnyView>& view, DType type, int dim, std::int64_t before,
                             std::int64_t after);
  /// Pads some dimensions of `view`, and takes from `sizes` what that adds.
  void pad_some(Code<AnyView>& view, DType type, std::vector<std::int64_t>& sizes);
  /// `view` with an address tile for each of `dims`.
  Code<AnyRef> addressed(const Code<AnyView>& view, const std::vector<std::int64_t>& dims,
                         const Shape& shape);

  // control.cpp: blocks, loops and branches.
  /// Runs `fill`, which emits statements, in a scope of its own.
  Statement block(const std::function<void()>& fill);
  void emit(Statement statement) { blocks_.back().push_back(std::move(statement)); }
  Range some_range(bool parallel, std::int64_t most, std::int64_t budget);
  void loop(Range range, const std::function<void(const Axis&)>& fill);
  void branch();
  void take();
  void grid_of_products();

  // motifs.cpp
  /// A parallel loop over tiles of a few elements.
  void tiny_iterations();
  /// A serial loop that carries a column through the columns of two tensors.
  void along_columns();
  void compact();

  // statements.cpp
  void statements(int low, int high);
  void statement();
  Variable& declare(const Expr& value, const Shape& shape);
  void write();
  void assign();
  void carry();
  void accumulate(const Shape& shape, bool products);
  void allocate(Shape shape, DType type);
  /// Reads and writes one tensor again and again, through views that overlap.
  void churn();
  /// Stores to each channel of one tensor, mostly from the channels of others.
  void interleave();
  void rotate_blocks();

  // generate.cpp
  void lay_out(Recipe& recipe, bool written);
  void sabotage(Recipe& recipe);

  Chooser& choose_;
  // Each kernel has its own mix, since a fast path is reached only when much else is absent.
  int exotic_;  ///< The chance of an unusual form, in percent.
  int mixed_;   ///< The chance of a type other than the usual one.
  int depth_;
  std::int64_t budget_;  ///< Roughly the most elements that one statement handles in all.
  DType usual_type_;
  int statements_left_;
  int fractions_;  ///< Twice the chance of floats that are not small whole numbers.
  int specials_;   ///< The chance that a float argument holds NaN and infinities.
  int pixels_;     ///< The chance of a last axis of 2 to 4, and the weight of `interleave`.

  bool churning_ = false;
  int channels_ = 0;  ///< Of new arguments, during `interleave`.
  int next_id_ = 1;   ///< Names things, and orders events.

  std::vector<std::int64_t> sizes_;
  std::deque<Range> ranges_;
  std::deque<Store> stores_;
  std::deque<Variable> variables_;
  std::vector<Recipe> recipes_;
  std::vector<std::vector<Statement>> blocks_;
  std::vector<int> focus_;  ///< Tensors that loads prefer: those just written or allocated.
};

}  // namespace tilewright::fuzz
