// The loop IR: the steps that a kernel runs, over the nodes of its graph.
//
// Most values never exist as tiles. A *sink* is a node whose result is written somewhere: a store,
// or a value that has storage. Every other value is worked out where a sink needs it, an element
// or a vector at a time, and its loads read their buffers in place.
//
// Sinks with one shape share a *sweep*, a loop nest over one row. Sweeps and matmuls that keep to
// their own rows share a *band*, which takes a few rows through all of them before it starts on the
// next few. A value that only its own band reads has storage for those rows alone.
#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "dsl/graph/graph.hpp"
#include "jit/lower/lower.hpp"

namespace tilewright::detail {

constexpr std::int64_t cache_line = 64;

constexpr std::int64_t ceil_div(std::int64_t a, std::int64_t b) { return (a / b) + (a % b > 0); }
constexpr std::int64_t round_up(std::int64_t a, std::int64_t b) { return ceil_div(a, b) * b; }

enum class Arena : std::uint8_t { root, worker, packing, shared_scratch, private_scratch };

/// Memory for a value, a buffer, a staged access or a packed operand.
struct Storage {
  Arena arena = Arena::worker;
  std::int64_t offset = 0;  ///< Of element zero.
  std::int64_t bytes = 0;
  std::vector<std::int64_t> steps;  ///< In bytes, for each axis.
  std::int64_t slot_bytes = 0;      ///< Between the slots of a block tensor or a pack.
  bool banded = false;              ///< Row zero is the first row of the band at hand.
};

/// A loop nest that computes its sinks, in order, at each element of `dims`.
struct Sweep {
  Dims dims;
  std::vector<NodeId> sinks;
  std::uint32_t reduced = 0;  ///< The axes that its reductions fold, if it has any.
  int axis = 0;               ///< The innermost axis, which the lanes run along.
  int lanes = 1;
  int unroll = 1;   ///< Registers that the main loop takes at once.
  int columns = 1;  ///< Of the axis after `axis`, if that is narrow. Each trip takes them all.
  bool masked_tail = false;  ///< Otherwise the last elements go one at a time.
  int cost = 0;              ///< Roughly the instructions for each register of a vectorised sweep.
  bool is_stage = false;     ///< It is one of the stages of a staggered band.
  std::string why_scalar;
  /// Strided stores that fill each other's gaps, in the order of their addresses.
  std::vector<std::vector<NodeId>> woven;
  /// Accesses that it fetches for: a store where it is about to write, a load further on, and an
  /// indirect access in its next row.
  std::vector<NodeId> prefetches;
  int rows_ahead = 0;
  std::int64_t bytes_ahead = 0;

  [[nodiscard]] bool weaves(NodeId store) const {
    return std::ranges::any_of(
        woven, [&](const auto& group) { return std::ranges::count(group, store) > 0; });
  }
};

enum class MatmulForm : std::uint8_t {
  blocked,  ///< A block of accumulators runs along K over panels of B.
  axpy,     ///< Few rows: B's rows stream past, in place.
  dot,      ///< Few rows or columns, and both operands run along K: lanes do too.
};

/// The instruction of a blocked matmul. The last three take several K steps in each 32-bit lane.
enum class Product : std::uint8_t { plain, int16_pairs, bf16_pairs, int8_quads };

struct Matmul {
  NodeId node = none;
  NodeId sink = none;  ///< `node`, or the store that takes it.
  bool accumulates =
      false;        ///< That store is of `buffer + node` to `buffer`. If not, it is to HBM.
  NodeId a = none;  ///< In memory, with adjacent elements along its last axis.
  NodeId b = none;  ///< Likewise.
  bool b_transposed = false;  ///< `b` is [N, K].
  bool prepacked = false;     ///< `b` loads from an argument that came from `pack`.
  bool prefetches_a = false;  ///< A is too large to be found in the caches.
  Dim depth;                  ///< K.
  MatmulForm form = MatmulForm::blocked;
  Product product = Product::plain;
  /// `a` had its top bits flipped to get the signedness that the instruction wants. Each panel then
  /// ends with a row that takes the difference back out.
  bool flipped = false;
  DType packed_type = DType::f32;  ///< Of the elements that the instruction sees in B.
  int group = 1;                   ///< K steps in a lane.
  int rows = 1;                    ///< Of the register block.
  int vectors = 1;
  int lanes = 1;
  int last_rows = 0;  ///< If not zero, the last rows have a shorter block of their own.
  int last_vectors = 0;
};

struct Band {
  Dim rows;
  int height = 1;  ///< Rows at a time.
  /// If not zero, this many of its sweeps share one loop, each a row behind the one before. The
  /// rows under way then take turns in `height` slots.
  int stages = 0;
  bool across = false;      ///< Rows have a few elements at most, so lanes run across them instead.
  bool joins_rows = false;  ///< Its one sweep takes the tile as a single row, if it has no gaps.
  std::vector<std::variant<Sweep, Matmul>> items;
};

/// Tests the bounds of an access that the planner could not prove.
struct Check {
  NodeId node = none;
};

/// Copies `source` with its first and last axes exchanged. `sink` is the transpose, or its store.
struct Transposition {
  NodeId source = none;
  NodeId sink = none;
};

/// Readies an operand of a matmul: the step's body computes it, and B is then laid out in panels.
/// With a `slot`, the result outlives the iteration, and all of the step is skipped if that slot
/// was last filled under the same `key`.
struct Pack {
  Matmul matmul;
  bool is_a = false;
  std::vector<IndexId> key;
  IndexId slot = none;
  std::int64_t slots = 1;
  std::int64_t tags = 0;  ///< Offset in the packing space of each slot's "filled" word and key.

  [[nodiscard]] NodeId operand() const { return is_a ? matmul.a : matmul.b; }
};

/// A top_k, to_index or print, of an operand in memory.
struct Single {
  NodeId node = none;
};

/// Runs the step's body for a loop or a `when`, on the thread at hand.
struct Control {
  NodeId node = none;
};

/// Runs the step's body for each point of nested parallel loops, outermost first, on all workers.
struct Grid {
  std::vector<LoopId> loops;
  std::int64_t work = 0;  ///< Estimated cycles for a point.
};

struct Step {
  std::variant<Check, Band, Transposition, Pack, Single, Control, Grid> what;
  std::vector<Step> body;
  /// Where each HBM access of the step goes when its pages do not adjoin in host memory.
  std::map<NodeId, Storage> staging;
  /// Axes of its accesses whose run-time steps are probably their `likely_step`. The step's work
  /// is emitted twice: for when all of them are, and for when not.
  std::set<std::pair<NodeId, int>> guesses{};
};

struct Program {
  Graph graph;  ///< Rewritten: ids no longer follow program order.
  CodeOptions options;
  std::vector<Step> steps;
  std::vector<bool> is_sink;         ///< For each node.
  std::map<NodeId, Matmul> matmuls;  ///< By sink.
  std::map<NodeId, Storage> values;  ///< A sink that only its own sweep reads has none.
  std::map<NodeId, Storage> panels;  ///< By matmul node.
  std::map<BufferId, Storage> buffers;
  std::map<NodeId, IndexId> lock_keys;  ///< For each atomic store: which lock a row takes.
  std::map<NodeId, IndexId> streaming;  ///< Stores that go past the caches when this is not zero.
  std::multimap<NodeId, std::string> notes;  ///< What the author should know about a node.
  std::int64_t captures = 0;  ///< Offset in the root arena of the indices that a grid inherits.
  Footprint footprint;
};

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace tilewright::detail
