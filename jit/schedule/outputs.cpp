#include <algorithm>
#include <ranges>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/cost.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

class OutputChooser {
 public:
  explicit OutputChooser(Schedule& schedule)
      : schedule_(schedule),
        graph_(schedule.graph),
        is_output_(schedule.is_output),
        order_(nodes_in(graph_)),
        users_(users_of(graph_)),
        position_(graph_.nodes.size()) {}

  void run() {
    is_output_.assign(graph_.nodes.size(), false);
    for (int i = 0; i < std::ssize(order_); ++i) {
      const Node& node = graph_.nodes[order_[i]];
      position_[order_[i]] = i;
      if (auto interior = interior_of(schedule_.graph, node))
        schedule_.interiors[order_[i]] = std::move(*interior);
      if (node.op == Op::store) stores_[buffer_of(graph_, node)].push_back(order_[i]);
    }
    for (const NodeId id : order_) mark_required(id);
    mark_worth_keeping();
    // A load that becomes an output comes before its readers, so one pass backwards finds them all.
    for (std::size_t i = order_.size(); i-- > 0;) {
      if (is_output_[order_[i]]) snapshot_overwritten_loads(order_[i]);
    }
    for (const NodeId id : order_) {
      if (is_output_[id]) schedule_.expansions[id] = expand(schedule_, id);
    }
  }

 private:
  void need_in_memory(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (is_multiplied_by_runs(id)) return;
    const NodeId source = is_wide_view(graph_, node) ? node.operands[0] : id;
    if (!is_dense_load(graph_, graph_.nodes[source]) || schedule_.reads_panels.contains(source))
      is_output_[id] = true;
  }

  /// A block of a product takes A an element at a time, so each run of a row can lie anywhere.
  [[nodiscard]] bool is_multiplied_by_runs(NodeId id) const {
    const auto interior = schedule_.interiors.find(id);
    if (interior == schedule_.interiors.end() || interior->second.has_edges ||
        users_[id].size() != 1 || !schedule_.contractions.contains(users_[id][0]))
      return false;
    const Node& node = graph_.nodes[id];
    const Node& product = graph_.nodes[users_[id][0]];
    return schedule_.contractions.at(users_[id][0]).is_blocked && product.operands[1] != id &&
           product.type == node.type && !product.is_scaled() && in_hbm(graph_, node) &&
           fixed_step(graph_, interior->second.access, 1) == 1 && !may_fault(graph_, node) &&
           !schedule_.options.paged && !schedule_.reads_panels.contains(id);
  }

  void mark_required(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (is_multiplied_by_runs(id)) return;
    switch (node.op) {
      case Op::load:
        if (reach_of(graph_, node) == Reach::tile && !is_volatile(graph_, node)) return;
        if (schedule_.interiors.contains(id) && !schedule_.interiors.at(id).has_runs &&
            !may_fault(graph_, node) && !schedule_.options.paged)
          return;
        break;
      case Op::matmul:
        if (!schedule_.contractions.at(id).is_blocked) break;
        for (std::size_t i = 0; i < node.operands.size(); ++i) {
          const NodeId operand = node.operands[i];
          if (schedule_.in_panels.contains(operand)) is_output_[operand] = true;
          // Small elements are read a word at a time, even those of a literal.
          const Node& own = graph_.nodes[operand];
          if (i % 2 == 0 && (own.op != Op::literal || size_of(own.type) < size_of(node.type)))
            need_in_memory(operand);
        }
        break;
      case Op::sort:
      case Op::print:
        for (const NodeId operand : node.operands) need_in_memory(operand);
        break;
      case Op::store:
        // What is worked out before the lock is taken can have lanes, and holds nobody up.
        for (const NodeId input : inputs_of(node)) {
          if (locks_whole_tile(node) && graph_.nodes[input].op == Op::map) is_output_[input] = true;
        }
        break;
      case Op::reduce:
      case Op::scan:
      case Op::to_index: break;
      default: return;
    }
    is_output_[id] = true;
  }

  /// Whether some element of the value would be worked out more than once.
  [[nodiscard]] bool is_repeated(NodeId id) const {
    if (users_[id].size() != 1) return !users_[id].empty();
    const Node& node = graph_.nodes[id];
    const Node& user = graph_.nodes[users_[id][0]];
    if (user.block != node.block) return true;
    // One channel of a pixel is spread over the others by a shuffle.
    if (node.op == Op::load && user.op == Op::map && inner_axis(user.dims) > inner_axis(node.dims))
      return element_count(user.dims) > element_count(node.dims) * tuning::most_shuffled_step;
    if (user.op != Op::matmul) return element_count(user.dims) > element_count(node.dims);
    // A few rows, or columns, take each element of the other operand while it is in a register.
    return user.dims[user.operands[0] == id ? 1 : 0].capacity >
           (element_count(node.dims) <= tuning::most_unrolled ? tuning::block_rows
                                                              : tuning::few_rows);
  }

  /// Whether each of three or more taps would repeat as many loads.
  [[nodiscard]] bool is_stencil_of_stencil(NodeId id, int loads) const {
    const auto is_tap = [&](NodeId user) { return graph_.nodes[user].op == Op::view; };
    return loads > tuning::cheap_value &&
           std::ranges::count_if(users_[id], is_tap) > tuning::cheap_value;
  }

  /// The values that only decoders need. Those write out a whole period, and share what they can.
  [[nodiscard]] std::set<NodeId> decoded_in_place() const {
    std::set<NodeId> decoded;
    const auto decodes = [&](NodeId user) {
      const auto found = schedule_.contractions.find(user);
      return decoded.contains(user) ||
             (found != schedule_.contractions.end() ? found->second.is_decoded
                                                    : schedule_.periods.contains(user));
    };
    for (const NodeId id : std::views::reverse(order_)) {
      if (!is_output_[id] && !users_[id].empty() && std::ranges::all_of(users_[id], decodes))
        decoded.insert(id);
    }
    return decoded;
  }

  void mark_worth_keeping() {
    std::vector<int> cost(graph_.nodes.size());
    std::vector<int> size(graph_.nodes.size());
    std::vector<int> loads(graph_.nodes.size());
    std::vector<int> saved(graph_.nodes.size());  // Tiles that need no memory if this one has some.
    const std::set<NodeId> decoded = decoded_in_place();
    for (const NodeId id : order_) {
      const Node& node = graph_.nodes[id];
      if (is_output_[id] || !is_value(node.op) || decoded.contains(id)) continue;
      // Loops can only be split at a mask or a division that they work out themselves.
      if (compares_positions(graph_, id) || is_multiplied_by_runs(id)) continue;
      cost[id] = cost_of(graph_, schedule_.usually(id));
      size[id] = 1;
      for (const NodeId input : inputs_of(node)) {
        cost[id] += cost[input];
        size[id] += size[input];
        loads[id] += is_output_[input] || graph_.nodes[input].op == Op::load ? 1 : loads[input];
        if (users_[input].size() == 1 && graph_.nodes[input].dims == node.dims)
          saved[id] += is_output_[input] ? 1 : saved[input];
      }
      if (size[id] > tuning::largest_expression ||
          ((cost[id] > tuning::cheap_value || saved[id] > 1 ||
            is_stencil_of_stencil(id, loads[id])) &&
           is_repeated(id))) {
        is_output_[id] = true;
        cost[id] = size[id] = 0;
      }
    }
  }

  /// The last position that may run before `output` does, given a value made in `block`.
  [[nodiscard]] int horizon(NodeId output, BlockId block) const {
    NodeId outer = output;
    while (graph_.nodes[outer].block != block)
      outer = graph_.blocks[graph_.nodes[outer].block].owner;
    while (graph_.nodes[outer].body != none &&
           !graph_.blocks[graph_.nodes[outer].body].nodes.empty())
      outer = graph_.blocks[graph_.nodes[outer].body].nodes.back();
    return position_[outer];
  }

  [[nodiscard]] bool is_overwritten(const Read& read, NodeId output) const {
    const Node& load = graph_.nodes[read.use.node];
    const auto found = stores_.find(buffer_of(graph_, load));
    if (found == stores_.end()) return false;
    const auto position = [&](NodeId id) { return position_[id]; };
    const auto first =
        std::ranges::upper_bound(found->second, position_[read.use.node], {}, position);
    const auto last =
        std::ranges::upper_bound(found->second, horizon(output, load.block), {}, position);
    return std::any_of(first, last, [&](NodeId id) {
      const Node& store = graph_.nodes[id];
      const bool in_step =
          id == output && store.block == load.block && read.distance.kind == Distance::element &&
          reach_of(graph_, store) == Reach::tile && meet_elementwise(graph_, load, store);
      return !in_step && !are_disjoint(graph_, load, store);
    });
  }

  /// A load is read in place unless its elements may have changed by then.
  void snapshot_overwritten_loads(NodeId output) {
    std::set<NodeId> loads;
    for (const Read& read : expand(schedule_, output).reads) {
      if (read.from_buffer && !is_output_[read.use.node] && is_overwritten(read, output))
        loads.insert(read.use.node);
    }
    // A stencil that works in place keeps its result, and not each tap.
    const Node& node = graph_.nodes[output];
    if (loads.size() > 1 && node.op == Op::store && !is_output_[node.operands[0]] &&
        graph_.nodes[node.operands[0]].op == Op::map) {
      is_output_[node.operands[0]] = true;
      return snapshot_overwritten_loads(output);
    }
    for (const NodeId id : loads) is_output_[id] = true;
  }

  Schedule& schedule_;
  const Graph& graph_;
  std::vector<bool>& is_output_;
  std::vector<NodeId> order_;
  std::vector<std::vector<NodeId>> users_;
  std::vector<int> position_;
  std::map<BufferId, std::vector<NodeId>> stores_;
};

}  // namespace

void choose_outputs(Schedule& schedule) { OutputChooser(schedule).run(); }

}  // namespace tilewright::detail
