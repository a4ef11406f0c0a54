// The schedule: every decision about how a graph runs, as plain data.
//
// Most values never exist as tiles. An *output* is a node whose result is written somewhere: a
// store, or a *materialised* value, which has storage. Every other value is worked out where an
// output needs it, and its loads read their buffers in place.
//
// Outputs over one set of axes share a *nest* of loops. Nests that need only nearby rows of one
// another share a *row group*, which takes a few rows through all of them before the next few. A
// value that only its own group reads has storage for just the rows that are still wanted.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <variant>
#include <vector>

#include "dsl/graph/graph.hpp"
#include "jit/machine/instructions.hpp"
#include "jit/machine/machine.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/interior.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {

/// What a loop does with the iterations that do not fill its last trip.
enum class Tail : std::uint8_t {
  separate,  ///< A loop of their own, with no lanes.
  masked,    ///< Vectors whose dead lanes touch no memory.
  jammed,    ///< The same, as the last of the copies of a single trip.
  clamped,   ///< Copies past the end repeat the last iteration.
};

/// How many iterations each trip of a loop takes: `copies` of its body, each with `lanes`.
struct LoopShape {
  int lanes = 1;           ///< They may fill several registers.
  int register_lanes = 1;  ///< What it takes once there are too few left for a whole trip.
  int copies = 1;          ///< Loops inside the body are shared: it is unrolled and jammed.
  int tail_copies = 1;     ///< If more than 1, what is left over is always this many or none.
  Tail tail = Tail::separate;
  /// Each copy's loads must wait for it, or there would be no registers left.
  bool fenced = false;
  bool interleaved =
      false;  ///< The copies take turns at each statement, so that what they share dies soon.
  bool has_borders = false;  ///< Clamps, masks or checks may matter only near its ends.
  auto operator<=>(const LoopShape&) const = default;
};

struct NestLoop {
  int axis = 0;
  int joined = 1;  ///< It runs over this many axes from `axis` on, as if they were one.
  LoopShape shape;
  auto operator<=>(const NestLoop&) const = default;
};

/// Stands, among a nest's axes, for the first of the rows that its group has in hand.
constexpr Atom first_row{AtomKind::axis, max_axes};

struct Prefetch {
  NodeId access = none;
  Coordinates at;  ///< It is issued in the innermost loop whose axis these mention.
};

struct Nest {
  Dims dims;                     ///< For a matmul: M, N and K.
  std::uint32_t reduced = 0;     ///< The axes that its reductions fold.
  std::uint32_t sequential = 0;  ///< Axes along which a scan or a sum must go in order.
  std::vector<NodeId> outputs;   ///< Worked out at each point, in order.
  std::vector<NodeId> epilogue;  ///< Worked out from each result, while it is in a register.
  std::vector<NestLoop> loops;   ///< Outermost first. An axis of one element has none.
  /// If not zero, a loop around all the others takes this much of the last reduced axis at a time,
  /// and the results wait in memory.
  std::int64_t reduced_block = 0;
  /// Each trip along K takes so many steps, written out. In a nest that fills panels, K is axis 0.
  std::int64_t period = 1;
  /// A scaled block of B stays in registers, and each row goes through all of it before the next.
  bool holds_block = false;
  std::int64_t lead = 0;  ///< How many rows it runs ahead of its group.
  std::vector<Prefetch> prefetches;
  /// If not zero, each load from an argument's panels also fetches what lies so many bytes on.
  std::int64_t panel_lead = 0;
  int cost = 0;  ///< Roughly the instructions for each register.

  /// The loop that has lanes, or null.
  [[nodiscard]] const NestLoop* vector_loop() const;
  /// `outputs`, then `epilogue`.
  [[nodiscard]] std::vector<NodeId> all_outputs() const;
};

/// Memory for a value or a buffer.
struct Storage {
  IndexId offset = none;  ///< In elements, of the one at the axes.
  std::int64_t elements = 0;
  std::int64_t rows = 0;   ///< If not zero, rows take turns in this many places.
  bool is_padded = false;  ///< A vector along the inner axis may be written whole past its end.
};

struct Storages {
  std::map<NodeId, Storage> values;
  std::map<BufferId, Storage> buffers;
};

/// Values taken for stride atoms.
using Strides = std::map<Atom, std::int64_t>;

struct RowGroup {
  std::vector<Nest> nests;
  std::int64_t height = 1;  ///< Rows at a time.
  /// With a height of 1, the loop over the rows may have the lanes, and its nests none.
  LoopShape shape;
  /// If not empty, these nests are software pipelined: they share one loop, each at its own row.
  std::vector<std::size_t> stages;
  /// What its loops assume. When a call's strides differ, the step's body runs instead.
  Strides strides;
  Storages local;

  /// Whether its nests are at different rows, or have different numbers of them.
  [[nodiscard]] bool is_skewed() const;
};

/// Tests the bounds of a whole tile, which the planner could not prove.
struct Check {
  NodeId node = none;
};

/// The step's body works out `value` whole. With a `slot`, it outlives the iteration, and the body
/// is skipped if that slot was last filled under the same `key`.
struct Cached {
  NodeId value = none;
  std::vector<IndexId> key;
  IndexId slot = none;
  std::int64_t slots = 1;
};

/// A sort, to_index or print.
struct Single {
  NodeId node = none;
};

/// Runs the step's body for a loop or a `when`, on the thread at hand.
struct Control {
  NodeId node = none;
  /// Its bounds come from data, as a sparse row's do, so a single trip has code with no loop.
  bool often_runs_once = false;
};

/// Runs the step's body for each point of nested parallel loops, outermost first, on all workers.
struct Grid {
  std::vector<LoopId> loops;
  std::int64_t work = 0;  ///< Estimated cycles for a point.
};

struct Step {
  std::variant<Check, RowGroup, Cached, Single, Control, Grid> what;
  std::vector<Step> body{};
};

/// Where an element that is read lies, from the one that is being worked out.
struct Distance {
  enum Kind : std::uint8_t { element, row, anywhere } kind = element;
  std::int64_t low = 0;  ///< For `row`: it is so many rows further on, or up to `high`.
  std::int64_t high = 0;
};

struct Read {
  Use use;                   ///< A materialised value, or a load that is read in place.
  bool from_buffer = false;  ///< It is the load's buffer that is read.
  Distance distance;
};

/// What working out an output takes, in the axes of its nest.
struct Expansion {
  std::vector<Use> computed;  ///< Inputs first, and the output last.
  std::vector<Read> reads;
};

/// How a matmul multiplies.
struct Contraction {
  Product product;
  bool is_blocked = false;  ///< Lanes run along N, and A is read from memory an element at a time.
  bool is_decoded = false;  ///< B is then worked out in registers, and not in panels of its own.
  bool streams = false;     ///< B is read once, in place, in the order that it lies.
  std::int64_t written_out = 1;  ///< A scaled block of more steps has a loop that takes so many.
};

/// Something slow that the kernel's author can change.
struct Remark {
  std::string code;
  std::string message;
  Location where;
};

struct Schedule {
  Graph graph;  ///< Rewritten: ids no longer follow program order.
  CodeOptions options;
  LoopId written_loops = INT32_MAX;  ///< The kernel's author wrote so many, and passes the rest.
  std::vector<Step> steps;
  std::vector<bool> is_output;             ///< For each node.
  std::map<NodeId, Expansion> expansions;  ///< Of each output.
  Storages whole;                          ///< What outlives a row group.
  std::map<NodeId, Interior> interiors;    ///< Of the accesses that have borders.
  std::map<NodeId, Contraction> contractions;
  std::set<NodeId> in_panels;     ///< The values that are packed here.
  std::set<NodeId> reads_panels;  ///< The loads that read those of an argument from `pack`.
  std::map<NodeId, std::int64_t> periods;  ///< Of the outputs that work out a decoder.
  /// For each reduction, the sizes of its axes before tiles were cut for the workers. Whatever
  /// decides the order of a sum goes by these, so that no result depends on the thread count.
  std::map<NodeId, std::vector<std::int64_t>> uncut_sizes;
  std::map<NodeId, IndexId> lock_keys;  ///< For each atomic store: which lock a row takes.
  std::map<NodeId, IndexId> streaming;  ///< Stores that go past the caches when this is not zero.
  /// For each piece of an access that was cut up, the planner's node, which its faults name.
  std::map<NodeId, NodeId> originals;
  DataBounds data_bounds;
  std::set<NodeId> replaced;  ///< The accesses that were cut up.
  std::vector<Remark> remarks;

  /// The node, or what it comes to in its interior.
  [[nodiscard]] const Node& usually(NodeId id) const {
    const auto found = interiors.find(id);
    return found == interiors.end() ? graph.nodes[id] : found->second.access;
  }
  [[nodiscard]] NodeId original_of(NodeId id) const {
    return originals.contains(id) ? originals.at(id) : id;
  }
};

std::string print(const LoopShape& shape);
/// The schedule as text.
std::string print(const Schedule& schedule);
/// Throws an internal error unless a finished schedule keeps the rules above.
void verify(const Schedule& schedule);

template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

}  // namespace tilewright::detail
