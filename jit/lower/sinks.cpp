#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/edit.hpp"
#include "jit/lower/passes.hpp"
#include "jit/lower/reads.hpp"

namespace tilewright::detail {
namespace {

/// A value that takes no more instructions than this is quicker to work out again than to keep.
constexpr int cheap = 2;
/// Expressions are cut at this many nodes, which bounds the work and the recursion of later passes.
constexpr int largest_expression = 48;

class SinkChooser {
 public:
  explicit SinkChooser(Program& program)
      : program_(program),
        graph_(program.graph),
        order_(nodes_in(graph_)),
        users_(users_of(graph_)),
        position_(graph_.nodes.size()),
        absorbed_(graph_.nodes.size()) {}

  void run() {
    program_.is_sink.assign(graph_.nodes.size(), false);
    for (int i = 0; i < std::ssize(order_); ++i) {
      const Node& node = graph_.nodes[order_[i]];
      position_[order_[i]] = i;
      if (node.op == Op::store) stores_[buffer_of(graph_, node)].push_back(order_[i]);
    }
    for (const NodeId id : order_) mark_required(id);
    for (const NodeId id : order_) {
      if (absorbed_[id]) program_.is_sink[id] = false;
    }
    mark_worth_keeping();
    // A load that becomes a sink comes before its readers, so one pass backwards finds them all.
    for (std::size_t i = order_.size(); i-- > 0;) {
      if (program_.is_sink[order_[i]]) snapshot_overwritten_loads(order_[i]);
    }
  }

 private:
  void need_in_memory(NodeId id) {
    if (!is_dense_load(graph_, graph_.nodes[id])) program_.is_sink[id] = true;
  }

  void mark_required(NodeId id) {
    const Node& node = graph_.nodes[id];
    switch (node.op) {
      case Op::load:
        if (reach_of(graph_, node) != Reach::tile || is_volatile(graph_, node)) {
          program_.is_sink[id] = true;
        }
        return;
      case Op::view:
        // A sweep's lanes are chosen for the axes that it sees.
        if (turns_rows(node)) need_in_memory(node.operands[0]);
        return;
      case Op::transpose: absorbed_[id] = goes_straight_to_hbm(id); [[fallthrough]];
      case Op::matmul:
      case Op::top_k:
      case Op::print:
        for (const NodeId operand : node.operands) need_in_memory(operand);
        break;
      case Op::store:
        if (locks_whole_tile(node)) {
          for (const NodeId input : inputs_of(node)) {
            if (graph_.nodes[input].op == Op::map) program_.is_sink[input] = true;
          }
        }
        if (const auto found = program_.matmuls.find(id); found != program_.matmuls.end()) {
          absorbed_[node.operands[0]] = absorbed_[found->second.node] = true;
        }
        break;
      case Op::reduce:
      case Op::scan:
      case Op::to_index: break;
      default: return;
    }
    program_.is_sink[id] = true;
  }

  [[nodiscard]] bool turns_rows(const Node& view) const {
    return is_leaf(graph_, graph_.accesses[view.access].indices[0], {AtomKind::axis, 1});
  }

  [[nodiscard]] bool goes_straight_to_hbm(NodeId id) const {
    return users_[id].size() == 1 && is_plain_store_of(graph_, graph_.nodes[users_[id][0]], id);
  }

  /// Whether some element of the value would be worked out more than once.
  [[nodiscard]] bool is_repeated(NodeId id) const {
    if (users_[id].size() != 1) return !users_[id].empty();
    const Node& node = graph_.nodes[id];
    const Node& user = graph_.nodes[users_[id][0]];
    return user.block != node.block || element_count(user.dims) > element_count(node.dims);
  }

  void mark_worth_keeping() {
    std::vector<int> cost(graph_.nodes.size());
    std::vector<int> size(graph_.nodes.size());
    for (const NodeId id : order_) {
      const Node& node = graph_.nodes[id];
      if (program_.is_sink[id] || absorbed_[id] || !is_value(node.op)) continue;
      cost[id] = cost_of(graph_, node);
      size[id] = 1;
      for (const NodeId input : inputs_of(node)) {
        cost[id] += cost[input];
        size[id] += size[input];
      }
      if (size[id] > largest_expression || (cost[id] > cheap && is_repeated(id))) {
        program_.is_sink[id] = true;
        cost[id] = size[id] = 0;
      }
    }
  }

  /// The last position that may run before `sink` does, given a value made in `block`.
  [[nodiscard]] int horizon(NodeId sink, BlockId block) const {
    NodeId outer = sink;
    while (graph_.nodes[outer].block != block)
      outer = graph_.blocks[graph_.nodes[outer].block].owner;
    while (graph_.nodes[outer].body != none &&
           !graph_.blocks[graph_.nodes[outer].body].nodes.empty()) {
      outer = graph_.blocks[graph_.nodes[outer].body].nodes.back();
    }
    return position_[outer];
  }

  [[nodiscard]] bool is_overwritten(const Read& read, NodeId sink) const {
    const Node& load = graph_.nodes[read.source];
    const auto found = stores_.find(buffer_of(graph_, load));
    if (found == stores_.end()) return false;
    const auto position = [&](NodeId id) { return position_[id]; };
    const auto first =
        std::ranges::upper_bound(found->second, position_[read.source], {}, position);
    const auto last =
        std::ranges::upper_bound(found->second, horizon(sink, load.block), {}, position);
    return std::any_of(first, last, [&](NodeId id) {
      const Node& store = graph_.nodes[id];
      const bool in_step =
          id == sink && store.block == load.block && read.locality == Locality::element &&
          reach_of(graph_, store) == Reach::tile && meet_elementwise(graph_, load, store);
      return !in_step && !are_disjoint(graph_, load, store);
    });
  }

  /// A load is read in place unless its elements may have changed by then.
  void snapshot_overwritten_loads(NodeId sink) {
    for (const Read& read : reads_of(program_, sink)) {
      if (!read.from_buffer || program_.is_sink[read.source] || !is_overwritten(read, sink))
        continue;
      program_.is_sink[read.source] = true;
      if (in_hbm(graph_, graph_.nodes[read.source])) {
        program_.notes.emplace(read.source,
                               "not read in place: a store may change it before its last use");
      }
    }
  }

  Program& program_;
  const Graph& graph_;
  std::vector<NodeId> order_;
  std::vector<std::vector<NodeId>> users_;
  std::vector<int> position_;
  std::vector<bool> absorbed_;  ///< Done as part of the store that takes it.
  std::map<BufferId, std::vector<NodeId>> stores_;
};

}  // namespace

void choose_sinks(Program& program) { SinkChooser(program).run(); }

}  // namespace tilewright::detail
