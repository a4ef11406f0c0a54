// The graph: what tracing a kernel gives, and what the planner, the interpreter and the JIT read.
//
// It is a tree of blocks over flat nodes. A node that has a result (an InstTile) is an immutable
// value. All state is in buffers (KernelTensors), reached by loads and stores through accesses
// (MemrefTiles). Statements run in block order, each in full before the next.
//
// The tracer has already spelled out: conversions (operand types agree), ranks (operand ranks
// agree), predicates (`select`s and masks), tiles that a loop or `when` assigns (buffers), and
// operations made of others, such as mean, variance, argmax, relu and random numbers.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include <tilewright/detail/fn.hpp>
#include <tilewright/detail/parameter_kind.hpp>
#include <tilewright/dtype.hpp>
#include <tilewright/error.hpp>
#include <tilewright/space.hpp>
#include <tilewright/tensor.hpp>

#include "dsl/graph/index.hpp"

namespace tilewright::detail {

using NodeId = std::int32_t;
using BlockId = std::int32_t;
using BufferId = std::int32_t;
using AccessId = std::int32_t;
using LoopId = std::int32_t;

/// One axis of a tile. Elements [0, length) are live, and 0 <= length <= capacity always holds.
/// An operand axis of capacity 1 broadcasts. Every live element of a result is made from live
/// elements of its operands alone, so no engine ever needs to look at a dead one.
struct Dim {
  std::int64_t capacity = 1;
  IndexId length = none;
  auto operator<=>(const Dim&) const = default;
};
using Dims = std::vector<Dim>;  ///< Rank 2 to 8; axis 0 is the partition axis.

enum class Op : std::uint8_t {
  // Values with no operands.
  literal,   ///< Every element is `bits()`.
  scalar,    ///< Every element is the floating `parameter()`, whose type the node has.
  index,     ///< IndexValueTile, iota, positions: `index`, which may use axes, cast from i64.
  constant,  ///< The dense elements in `bytes()`, at full capacity.
  // Values.
  load,  ///< `access`. Where `mask` is false: operand 0, or zero if there is none. A skipped
         ///< element is that too.
  map,   ///< `fn` of the operands, which broadcast.
  view,  ///< Operand 0 at `access`'s indices, which may be any expressions in the axes: slices,
         ///< broadcast_to, expand_dims, permute, flip, reshape, padding.
  transpose,  ///< Of a rank-2 operand.
  reduce,     ///< Folds the operand over `axes` with `fn` (add, mul, max or min; on bools, max or
              ///< min), in its own type, which is no narrow float. Those axes get capacity and
              ///< length 1. `axes` may be any set.
  scan,       ///< Along the one axis in `axes`, in order. One operand, or that and `initial`:
              ///< s = fn(s, x), with `fn` as in a reduce. Three (a, b, initial), which broadcast:
              ///< s = a * s + b. `initial` has capacity 1 on that axis.
  sort,       ///< The i32 positions of the elements along the one axis in `axes`, from the smallest
              ///< (`fn` is min) or the largest (max, which may keep fewer). NaN is largest, and
              ///< equals keep their order. Those where a bool operand 1 is false come last, in the
              ///< order that they had. No operand is a narrow float, or broadcasts.
  matmul,     ///< [M, K] by [K, N] over the shorter K. Operands are both floats of up to 32 bits
  ///< (giving f32), both f64, both 8-bit integers (giving i32), or of the result's type.
  ///< At rank 3 there is one product for each partition, and axis 0 broadcasts.
  ///< With a `scaling()`, the operands are bytes, and two more are their f32 scales: the exact sum
  ///< of each of the smaller blocks, times the product of its two scales, is added up in f32.
  // Statements.
  store,    ///< Operand 0, of the buffer's type, which broadcasts, to `access`, where `mask` holds.
            ///< The access's lengths are already cut to the value's. The last write to an element
            ///< in index order wins. An atomic one combines with `fn`: add, max or min.
  declare,  ///< `declared()` begins its life here, with undefined contents.
  to_index,  ///< Reads an integer or bool tile of one element, for a `from_tile` atom; 0 if dead.
  print,     ///< Operand 0, after `label()`.
  loop,      ///< Runs `body` for `loop()`.
  when,      ///< Runs `body` if `index` is not zero.
};

/// How many steps along K share a scale, in each operand of a matmul. One divides the other.
struct Scaling {
  std::int64_t of_a = 1;
  std::int64_t of_b = 1;
  auto operator<=>(const Scaling&) const = default;
};

/// What only one kind of node has. Asking a node for another kind's throws.
namespace payload {
template <class Kind, class Value>
struct Holds {
  Value value;
  auto operator<=>(const Holds&) const = default;
};
using Bits = Holds<struct BitsTag, std::uint64_t>;  ///< A literal's bytes, zero-extended.
using Parameter = Holds<struct ParameterTag, std::int32_t>;
using Bytes = Holds<struct BytesTag, std::string>;
using Buffer = Holds<struct BufferTag, BufferId>;
using Label = Holds<struct LabelTag, std::string>;
using Loop = Holds<struct LoopTag, LoopId>;
/// While tracing, a load with no access yet reads this variable of the trace.
using Variable = Holds<struct VariableTag, std::int32_t>;
using Scales = Holds<struct ScalesTag, Scaling>;
using Any =
    std::variant<std::monostate, Bits, Parameter, Bytes, Buffer, Label, Loop, Variable, Scales>;
}  // namespace payload

struct Node {
  Op op = Op::literal;
  Fn fn = Fn::add;
  DType type = DType::f32;       ///< Of the result, or of the elements stored.
  Dims dims;                     ///< Of the result, or of the elements stored.
  std::vector<NodeId> operands;  ///< Earlier values of this block or of one around it.
  AccessId access = none;        ///< load, store, view. Its `dims` equal the node's.
  NodeId mask = none;            ///< load, store: a bool value, which broadcasts.
  NodeId address = none;         ///< load, store: the integer address tile, which broadcasts.
  IndexId index = none;
  BlockId body = none;
  payload::Any payload;
  std::uint32_t axes = 0;  ///< Bit d stands for axis d.
  bool ordered = false;    ///< reduce: strictly in index order.
  /// reduce: it is the max or the min of a pair that only tell whether all the elements are equal,
  /// and if so to what. Where they are not, any two results that differ will do.
  bool seeks_equals = false;
  bool atomic = false;  ///< store.
  /// An atomic store that is a value too: each element's old contents, or zero if it is left out.
  bool fetches = false;
  /// Set on a tile that the user loaded, made or assigned, which counts against that space's limit.
  /// The other values are the insides of a fused expression, and count for nothing.
  std::optional<Space> space;
  std::string name;  ///< The user's name for the value, if any.
  BlockId block = 0;
  Location where;

  [[nodiscard]] std::uint64_t bits() const { return std::get<payload::Bits>(payload).value; }
  [[nodiscard]] int parameter() const { return std::get<payload::Parameter>(payload).value; }
  [[nodiscard]] const std::string& bytes() const { return std::get<payload::Bytes>(payload).value; }
  [[nodiscard]] BufferId declared() const { return std::get<payload::Buffer>(payload).value; }
  [[nodiscard]] const std::string& label() const { return std::get<payload::Label>(payload).value; }
  [[nodiscard]] LoopId loop() const { return std::get<payload::Loop>(payload).value; }
  [[nodiscard]] bool is_scaled() const { return std::holds_alternative<payload::Scales>(payload); }
  [[nodiscard]] Scaling scaling() const { return std::get<payload::Scales>(payload).value; }
};

/// A condition on each live, unmasked element of an access: 0 <= index < size.
struct Bound {
  IndexId index = none;  ///< May use axes and the address.
  IndexId size = none;   ///< Uses neither.
  std::int32_t dim = 0;  ///< For messages: the subscripted dimension, or a `position_dim`.
  bool proven = false;   ///< Set by the planner; engines check the others.
  auto operator<=>(const Bound&) const = default;
};

enum class PatternKind : std::uint8_t { plain, ordered, indirect, indirect_rmw };

/// An access as element offsets from its buffer's element zero:
/// offset + sum(steps[d] * axis d) + address_step * address.
/// Buffers that the kernel allocates count as dense and row-major, slot by slot.
struct AccessPattern {
  PatternKind kind = PatternKind::plain;
  IndexId offset = none;        ///< Uses axes or the address only where no step can express them.
  std::vector<IndexId> steps;   ///< One for each axis; these use no axis.
  IndexId address_step = none;  ///< The constant 0 unless the access is indirect.
  auto operator<=>(const AccessPattern&) const = default;
};

/// Says where and holds no values. Equal ones are interned. It is an IndirectMemrefTileND when an
/// index uses the address, and a DynamicIndexTile when one uses a value known only at run time.
struct MemrefTileND {
  BufferId buffer = none;  ///< `none` for a view of a value.
  Dims dims;
  std::vector<IndexId> indices;  ///< One for each dimension of the buffer or value.
  IndexId block = none;          ///< Of a block tensor: the row-major block number; uses no axis.
  /// Together these keep every index, and the block, inside the buffer, where the node's mask
  /// holds: a constant edge is masked off and has no bound. A bound that fails is
  /// index-out-of-range if it uses the address or a `from_tile`, and out-of-bounds if not.
  std::vector<Bound> bounds;
  bool skip_out_of_range = false;  ///< Elements that fail a bound on the address are left out.
  AccessPattern pattern;           ///< Not set for a view of a value.
  auto operator<=>(const MemrefTileND&) const = default;
};

/// A KernelTensor or KernelBlockTensor, a tensor parameter, or a tile that a loop carries.
struct Buffer {
  std::string name;
  DType type = DType::f32;
  Space space = Space::hbm;
  /// For a parameter, `length` is the size (a constant or an extent), `capacity` means nothing and
  /// the rank may be 0 to 8. Others have storage for their whole capacity.
  Dims dims;
  std::vector<std::int64_t> blocks;  ///< Block dimensions, before `dims`.
  std::int64_t slots = 1;            ///< Block i uses slot i mod `slots`.
  std::int32_t parameter = none;
  BlockId scope = 0;                    ///< The block that holds its `declare`.
  std::optional<std::int64_t> address;  ///< Fixed byte offset within a partition.
  std::int64_t alignment = 1;
  bool is_volatile = false;
  bool shared = false;   ///< In HBM: one copy serves all parallel iterations.
  bool carried = false;  ///< Stands for a Tile that an inner block assigns.
  /// If set, it is there only for its loads' bounds, which are those of a padded view of that one.
  BufferId checks = none;
  Location where;
};

/// A parameter, with the part of the signature that concerns it.
struct Parameter {
  ParameterKind kind = ParameterKind::in;
  DType type = DType::f32;
  BufferId buffer = none;
  std::vector<std::optional<std::int64_t>> sizes;  ///< Set where tracing read a constant.
  std::vector<bool> unit_stride;
  /// Set if a reshape had to know whether the tensor is dense and row-major.
  std::optional<bool> dense;
  std::optional<Packing> packing;  ///< Set if the argument came from `pack` and has panels.
};

/// Its index runs over begin, begin + step, ... while below end.
struct Loop {
  bool parallel = false;
  bool tiled = false;  ///< The body got a Slice.
  IndexId begin = none;
  IndexId end = none;
  std::int64_t step = 1;  ///< At least 1.
  NodeId node = none;
  /// Its body ends with a `when`, and it runs until that is not taken, whatever `end` says.
  bool is_while = false;

  struct Form {
    bool parallel = false;
    IndexId begin = none;
    IndexId end = none;
  };
  /// For the loops of a parallel_reduce, which are checked as the user wrote them. The planner's
  /// last step gives them this form, so no engine sees one.
  std::optional<Form> planned{};
};

struct Block {
  NodeId owner = none;  ///< The loop or `when`; `none` for block 0, the kernel's body.
  std::vector<NodeId> nodes;
};

/// Something that runs here, but is likely a slip, or would cost or fail on the target.
struct Warning {
  std::string code;  ///< Such as "sbuf-pressure".
  std::string message;
  Location where;
};

/// An axis along which a slip may have left a store's value shorter than its destination.
struct ShortStore {
  NodeId store = none;
  std::int32_t axis = 0;
  IndexId wanted = none;  ///< The destination's length, before it was cut to the value's.
  IndexId limit = none;   ///< The length that the slip allows.
  bool halo = false;      ///< The slip would be a short halo, and not unrelated slices.
};

/// Ids of nodes rise in program order; a loop or `when` comes before its body.
struct Graph {
  std::string name;
  Location where;
  std::vector<Parameter> parameters;
  std::vector<Node> nodes;
  std::vector<Block> blocks;
  std::vector<Buffer> buffers;
  std::vector<MemrefTileND> accesses;
  std::vector<Loop> loops;
  Indices indices;
  // What the tracer doubts. Neither has any effect on results.
  std::vector<Warning> warnings;
  std::vector<ShortStore> short_stores;  ///< In order of `store`.
};

}  // namespace tilewright::detail
