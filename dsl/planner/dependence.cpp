// Each parallel loop is checked on its own, with the loops around it held still. That covers every
// pair of points in a grid, at the outermost loop where they differ. The tracer has already refused
// assignments to outer tiles.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/planner/conflict.hpp"
#include "dsl/planner/model.hpp"
#include "dsl/planner/passes.hpp"

namespace tilewright::detail::planner {
namespace {

/// The accesses to one buffer inside one parallel loop.
struct Traffic {
  std::vector<NodeId> loads;
  std::vector<NodeId> stores;
  std::map<Fn, std::vector<NodeId>> atomics;
};

class Checker {
 public:
  explicit Checker(Graph& graph) : graph_(graph) {
    for (const Loop& loop : graph.loops) {
      loop_uses_data_.push_back(uses_data(loop.begin) || uses_data(loop.end));
    }
  }

  void run() {
    std::vector<bool> written(graph_.buffers.size());
    for (const Node& node : graph_.nodes) {
      if (node.op == Op::store) written[buffer_of(graph_, node)] = true;
    }
    for (NodeId id = 0; id < std::ssize(graph_.nodes); ++id) {
      const BufferId buffer = buffer_of(graph_, graph_.nodes[id]);
      if (buffer == none || !written[buffer]) continue;
      for (const LoopId loop : loops_around(graph_, graph_.nodes[id].block)) {
        if (graph_.loops[loop].parallel && is_common(graph_.buffers[buffer], loop)) add(loop, id);
      }
    }
    for (const auto& [key, traffic] : traffic_) check(key.first, traffic);
  }

 private:
  [[nodiscard]] const Node& header(LoopId loop) const {
    return graph_.nodes[graph_.loops[loop].node];
  }

  /// Whether all iterations see one copy of the buffer.
  [[nodiscard]] bool is_common(const Buffer& buffer, LoopId loop) const {
    // The iterations of a parallel_reduce take turns at the partial result of their run.
    if (const NodeId owner = graph_.blocks[buffer.scope].owner;
        owner != none && graph_.nodes[owner].op == Op::loop) {
      const std::optional<Loop::Form>& planned = graph_.loops[graph_.nodes[owner].loop()].planned;
      if (planned && planned->parallel) return false;
    }
    return buffer.shared || !encloses(graph_, header(loop).body, buffer.scope);
  }

  [[nodiscard]] bool uses_data(IndexId id) const {
    return id != none && std::ranges::any_of(graph_.indices.leaves(id), [&](Atom leaf) {
             const bool of_loop =
                 leaf.kind == AtomKind::loop_start || leaf.kind == AtomKind::loop_length;
             return of_loop ? loop_uses_data_[leaf.a]
                            : leaf.kind == AtomKind::from_tile || leaf.kind == AtomKind::address;
           });
  }

  [[nodiscard]] bool uses_data(const MemrefTileND& access) const {
    return uses_data(access.block) ||
           std::ranges::any_of(access.indices, [&](IndexId id) { return uses_data(id); }) ||
           std::ranges::any_of(access.dims, [&](Dim dim) { return uses_data(dim.length); });
  }

  /// Whether every iteration gets the same indices.
  [[nodiscard]] bool stands_still(const MemrefTileND& access, LoopId loop) const {
    const auto is_fixed = [&](IndexId id) {
      return id == none || std::ranges::all_of(graph_.indices.leaves(id), [&](Atom leaf) {
               return leaf.kind == AtomKind::axis || is_fixed_in(graph_, header(loop).block, leaf);
             });
    };
    return is_fixed(access.block) && std::ranges::all_of(access.indices, is_fixed) &&
           std::ranges::all_of(access.dims, is_fixed, &Dim::length);
  }

  void add(LoopId loop, NodeId id) {
    const Node& node = graph_.nodes[id];
    const MemrefTileND& access = graph_.accesses[node.access];
    if (uses_data(access)) {
      // Left to the interpreter, unless the data cannot keep the iterations apart.
      if (node.op == Op::store && !node.atomic && stands_still(access, loop)) {
        keep_apart(loop, {id}, {id});
      }
      return;
    }
    Traffic& traffic = traffic_[{loop, access.buffer}];
    if (node.op == Op::load) {
      traffic.loads.push_back(id);
    } else {
      (node.atomic ? traffic.atomics[node.fn] : traffic.stores).push_back(id);
    }
  }

  void check(LoopId loop, const Traffic& traffic) {
    keep_apart(loop, traffic.stores, traffic.stores);
    keep_apart(loop, traffic.stores, traffic.loads);
    for (const auto& [fn, atomics] : traffic.atomics) {
      keep_apart(loop, traffic.stores, atomics);
      keep_apart(loop, atomics, traffic.loads);
      for (const auto& [other_fn, others] : traffic.atomics) {
        if (other_fn < fn) keep_apart(loop, atomics, others);
      }
    }
  }

  void keep_apart(LoopId loop, const std::vector<NodeId>& stores,
                  const std::vector<NodeId>& others) {
    const auto conflict = find_conflict(graph_, {header(loop).block, loop}, stores, others);
    if (conflict) refuse_conflict(loop, *conflict);
  }

  [[noreturn]] void refuse_conflict(LoopId loop, const Conflict& conflict) const {
    const Node& store = graph_.nodes[conflict.store];
    const Node& other = graph_.nodes[conflict.other];
    const std::string tensor = quoted(graph_, buffer_of(graph_, store));
    const auto verb = [](const Node& node) -> std::string {
      if (node.atomic) return fmt::format("applies atomic_{} to", name_of(node.fn));
      return node.op == Op::load ? "reads" : "writes";
    };
    const std::string what =
        conflict.has_example
            ? fmt::format(
                  "iteration {} of the parallel_for at line {} {} element {} of {}, which "
                  "iteration {} {} at line {}",
                  conflict.store_iteration, header(loop).where.line, verb(store), conflict.element,
                  tensor, conflict.other_iteration, verb(other), other.where.line)
            : fmt::format(
                  "one iteration of the parallel_for at line {} {} {}, which cannot be shown "
                  "to miss what another {} at line {}",
                  header(loop).where.line, verb(store), "an element of " + tensor, verb(other),
                  other.where.line);
    const Buffer& buffer = graph_.buffers[buffer_of(graph_, store)];
    if (conflict.has_example && conflict.store_block != conflict.other_block) {
      refuse(graph_, "parallel-dependence", store.where,
             fmt::format("{}, because blocks {} and {} share one of its {} slots. Leave out "
                         "multi_buffer, allocate one block inside the loop, or use serial_for",
                         what, conflict.store_block, conflict.other_block, buffer.slots));
    }
    const bool is_allocated = buffer.parameter == none;
    refuse(graph_, "parallel-dependence", store.where,
           fmt::format("{}. Give each iteration its own {}, combine with one kind of atomic "
                       "(tw::atomic_add for a sum), or use serial_for",
                       what,
                       is_allocated ? "copy (allocate it inside the loop, unshared) or elements"
                                    : "elements"));
  }

  Graph& graph_;
  std::vector<bool> loop_uses_data_;
  std::map<std::pair<LoopId, BufferId>, Traffic> traffic_;
};

}  // namespace

void check_independence(Graph& graph) { Checker(graph).run(); }

}  // namespace tilewright::detail::planner
