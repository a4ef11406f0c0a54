// The trace in progress: the graph so far, and which blocks are open.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <tilewright/detail/tracer.hpp>

#include "dsl/graph/graph.hpp"
#include "dsl/trace/trace.hpp"

namespace tilewright::detail::lang {

// The stated limits, which docs/language.md lists.
constexpr int most_dimensions = 8;
constexpr int most_nested_blocks = 32;
constexpr int most_nodes = 100'000;
constexpr int most_variables = 4 * most_nodes;
constexpr int most_index_expressions = 200'000;
constexpr int deepest_expression = 256;
constexpr std::int64_t most_elements = std::int64_t{1} << 48;

/// An instruction's result. It has no storage unless the planner finds that it needs some.
using InstTile = NodeId;

/// A value with its predicate. The predicate broadcasts to the value, and is no shorter.
struct DataTile {
  InstTile value = none;
  InstTile predicate = none;
  bool ordered = false;
  Space space = Space::sbuf;
};

/// What a Tile stands for until it is next assigned in its own block. It is just `initial`, unless
/// something writes to it or needs it in memory; `finish` then gives it a buffer.
struct Variable {
  DataTile initial;
  BlockId scope = 0;
  NodeId position = 0;  ///< How many nodes there were when it was made.
  BufferId buffer = none;
  AccessId whole = none;  ///< All of that buffer.
  bool written = false;
  bool computed = false;  ///< `initial` counts against a limit only because of this variable.
  bool uniform = false;   ///< Made from a number, Scalar or Index.
  std::string name;
  Location where;
};

/// What is known of a live length that a slip may have made too short.
struct Slip {
  IndexId limit = none;  ///< The length that the slip alone would allow.
  bool halo = false;
};

struct Trace {
  Graph graph;
  std::uint64_t serial = 0;
  std::vector<ArgumentFacts> arguments;
  Target target;                    ///< It decides only what is refused, never what is traced.
  Location where;                   ///< The user's statement at hand.
  std::vector<BlockId> open = {0};  ///< Outermost first, so ids rise.
  std::deque<Variable> variables;
  std::vector<std::int32_t> slots;  ///< The variable that each Tile stands for now.
  /// For each tensor that is marked as not shared, the copy that was last used.
  std::map<BufferId, BufferId> unshared;
  /// The copies that a parallel loop's body must begin by declaring.
  std::multimap<BlockId, BufferId> own_copies;
  std::map<std::shared_ptr<const Lazy>, DataTile> evaluated;
  std::map<std::pair<IndexId, IndexId>, IndexId> shorter_of;
  std::map<IndexId, Slip> slips;
  std::set<std::pair<IndexId, IndexId>> warned_joins;
  std::map<BufferId, BufferId> probes;  ///< What `probe_for` has given.

  /// Throws for the statement at hand, naming the kernel.
  [[noreturn]] void fail(std::string_view code, std::string_view message) const;
  /// Appends to the innermost open block.
  NodeId add(Node node);
  AccessId add(MemrefTileND access);
  BufferId add(Buffer buffer);

  [[nodiscard]] NodeId next_node() const { return static_cast<NodeId>(graph.nodes.size()); }
  [[nodiscard]] BlockId block() const { return open.back(); }
  [[nodiscard]] bool is_open(BlockId id) const;
  /// The outermost open parallel loop inside block `outer`, or null.
  [[nodiscard]] const Node* parallel_loop_inside(BlockId outer) const;
  [[nodiscard]] Dims dims_of(NodeId id) const { return graph.nodes[id].dims; }
  [[nodiscard]] DType type_of(NodeId id) const { return graph.nodes[id].type; }
  [[nodiscard]] int rank_of(NodeId id) const { return std::ssize(graph.nodes[id].dims); }

  Indices& indices() { return graph.indices; }
  IndexId constant(std::int64_t value) { return graph.indices.constant(value); }
  IndexId axis(int number) { return graph.indices.leaf(AtomKind::axis, number); }
};

/// This thread's trace, or null.
Trace*& current_trace();
/// This thread's trace, now at the statement `where`. Throws outside-kernel if there is none.
Trace& enter(Location where);

/// The expression that an Index holds. Throws unbound-address unless it is set and in scope.
IndexId use(Trace& trace, const IndexValue& index);
IndexValue traced(const Trace& trace, IndexId id, BlockId scope);

/// `axis` counted from the front, where a negative one counts from `rank`.
int checked_axis(const Trace& trace, int axis, int rank);
/// The same for an axis that an operation runs along. Throws partition-access for axis 0, unless
/// the target has `any_axis`.
int checked_free_axis(const Trace& trace, int axis, int rank,
                      std::string_view remedy = "Transpose first");
void check_rank(const Trace& trace, std::size_t rank);

/// Gives variables their buffers, drops unused values, emits and interns access patterns.
Graph finish(Trace& trace);

}  // namespace tilewright::detail::lang
