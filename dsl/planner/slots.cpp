// Rehearses the loops around each multi-buffered tensor, tracking which block holds each slot.
// A run-time value is tried at a few sizes. Block numbers and conditions from data are left to the
// interpreter.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>

#include "dsl/graph/query.hpp"
#include "dsl/planner/passes.hpp"
#include "dsl/planner/size.hpp"

namespace tilewright::detail::planner {
namespace {

/// The statements that lead to one tensor's accesses.
struct Script {
  std::map<BlockId, std::vector<NodeId>> statements;
  std::set<LoopId> deciding_loops;  ///< Those that block numbers, conditions or bounds depend on.
  bool uses_arguments = false;
  std::int64_t size = 0;
};

void note(const Graph& graph, Script& script, IndexId id) {
  for (const Atom leaf : graph.indices.leaves(id)) {
    if (leaf.kind == AtomKind::loop_start || leaf.kind == AtomKind::loop_length) {
      script.deciding_loops.insert(leaf.a);
    } else {
      script.uses_arguments = true;
    }
  }
}

void add(const Graph& graph, Script& script, const Buffer& buffer, NodeId id) {
  note(graph, script, graph.accesses[graph.nodes[id].access].block);
  while (true) {
    const Node& node = graph.nodes[id];
    std::vector<NodeId>& statements = script.statements[node.block];
    if (!statements.empty() && statements.back() == id) return;
    statements.push_back(id);
    ++script.size;
    if (node.body != none) {
      for (const IndexId expression : expressions_of(graph, node)) note(graph, script, expression);
    }
    if (node.block == 0 || node.block == buffer.scope) return;
    id = graph.blocks[node.block].owner;
  }
}

class Rehearsal {
 public:
  Rehearsal(const Graph& graph, BufferId buffer, const Script& script, std::int64_t argument)
      : graph_(graph),
        buffer_(buffer),
        script_(script),
        argument_(argument),
        slots_(graph.buffers[buffer].slots),
        steps_left_(20'000 + (64 * script.size)) {}

  void run(BlockId block) {
    for (const NodeId id : script_.statements.at(block)) {
      if (--steps_left_ < 0) return;
      const Node& node = graph_.nodes[id];
      if (node.op == Op::loop) {
        repeat(node.loop(), node.body);
      } else if (node.op != Op::when) {
        visit(node);
      } else if (graph_.indices.mentions(node.index, AtomKind::from_tile)) {
        holders_.clear();
      } else if (value(node.index) != 0) {
        run(node.body);
      }
    }
  }

 private:
  std::int64_t value(IndexId id) {
    return graph_.indices.evaluate(id, [&](Atom leaf) { return leaf_value(leaf); });
  }

  std::int64_t leaf_value(Atom leaf) {
    if (leaf.kind == AtomKind::loop_start) {
      // A loop around the tensor's allocation stays at its first iteration.
      const auto found = starts_.find(leaf.a);
      return found != starts_.end() ? found->second
                                    : starts_[leaf.a] = value(graph_.loops[leaf.a].begin);
    }
    if (leaf.kind == AtomKind::loop_length) {
      const Loop& loop = graph_.loops[leaf.a];
      const std::int64_t start = leaf_value({AtomKind::loop_start, leaf.a});
      return static_cast<std::int64_t>(
          std::min<std::uint64_t>(loop.step, distance(start, value(loop.end))));
    }
    const Interval range = range_of_atom(graph_, leaf);
    return std::clamp(argument_, range.low, range.high);
  }

  static std::uint64_t distance(std::int64_t from, std::int64_t to) {
    return to > from ? static_cast<std::uint64_t>(to) - static_cast<std::uint64_t>(from) : 0;
  }

  /// Of a long loop, only the first and last iterations, knowing nothing of those between.
  void repeat(LoopId id, BlockId body) {
    const Loop& loop = graph_.loops[id];
    const std::int64_t begin = value(loop.begin);
    const std::uint64_t span = distance(begin, value(loop.end));
    std::uint64_t trips = span == 0 ? 0 : ((span - 1) / loop.step) + 1;
    if (!script_.deciding_loops.contains(id)) trips = std::min<std::uint64_t>(trips, 2);
    const std::uint64_t edge = (2 * static_cast<std::uint64_t>(slots_)) + 30;
    for (std::uint64_t trip = 0; trip < trips && steps_left_ > 0; ++trip) {
      if (trip == edge && trips - edge > edge) {
        trip = trips - edge;
        holders_.clear();
      }
      starts_[id] = static_cast<std::int64_t>(begin + (trip * loop.step));
      run(body);
    }
  }

  void visit(const Node& node) {
    const MemrefTileND& access = graph_.accesses[node.access];
    if (graph_.indices.mentions(access.block, AtomKind::from_tile)) {
      if (node.op == Op::store) holders_.clear();
      return;
    }
    const std::int64_t block = value(access.block);
    if (block < 0 || block >= block_count(graph_.buffers[buffer_])) return;
    const auto holder = holders_.find(block % slots_);
    const bool is_displaced =
        holder != holders_.end() && holder->second.block != block && written_.contains(block);
    if (is_displaced && (node.op == Op::load || node.atomic))
      refuse_read(node, block, holder->second);
    if (node.op != Op::store) return;
    holders_[block % slots_] = {block, node.where.line};
    written_.insert(block);
  }

  struct Holder {
    std::int64_t block;
    int line;
  };

  [[noreturn]] void refuse_read(const Node& node, std::int64_t block, Holder holder) const {
    refuse(
        graph_, "stale-block", node.where,
        fmt::format("block {} of {} {} read after line {} has stored block {} in its slot, one of "
                    "{}. Read it sooner, or raise multi_buffer",
                    block, quoted(graph_, buffer_), script_.uses_arguments ? "can be" : "is",
                    holder.line, holder.block, slots_));
  }

  const Graph& graph_;
  BufferId buffer_;
  const Script& script_;
  std::int64_t argument_;
  std::int64_t slots_;
  std::int64_t steps_left_;
  std::map<LoopId, std::int64_t> starts_;
  std::map<std::int64_t, Holder> holders_;  ///< By slot.
  std::set<std::int64_t> written_;
};

}  // namespace

void check_slots(const Graph& graph) {
  std::map<BufferId, Script> scripts;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    const BufferId number = buffer_of(graph, graph.nodes[id]);
    if (number == none || graph.accesses[graph.nodes[id].access].block == none) continue;
    const Buffer& buffer = graph.buffers[number];
    if (buffer.slots < block_count(buffer)) add(graph, scripts[number], buffer, id);
  }
  for (const auto& [number, script] : scripts) {
    const Buffer& buffer = graph.buffers[number];
    // The last is large enough to give a loop over tiles many iterations.
    for (const std::int64_t argument :
         {buffer.slots + 1, block_count(buffer), std::int64_t{0}, std::int64_t{1} << 24}) {
      Rehearsal(graph, number, script, argument).run(buffer.scope);
      if (!script.uses_arguments) break;
    }
  }
}

}  // namespace tilewright::detail::planner
