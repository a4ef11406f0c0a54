#include <algorithm>
#include <bit>
#include <utility>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/origin.hpp"
#include "jit/schedule/cost.hpp"
#include "jit/schedule/nests.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

/// For each value that is worked out whole, the outputs that only feed it, and then itself.
struct Wholes {
  std::map<NodeId, std::vector<NodeId>> producers;
  std::set<NodeId> deferred;
};

Nest nest_for(Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  Nest nest;
  nest.dims = domain_of(graph, id);
  nest.outputs = {id};
  if (is_reduction(node)) nest.reduced = node.op == Op::matmul ? 1U << 2 : node.axes;
  if (node.op == Op::scan || (node.op == Op::reduce && node.ordered)) nest.sequential = node.axes;
  return nest;
}

/// Builds the steps of one block. The last group stays open, and outputs join it while they can.
class Grouper {
 public:
  Grouper(Schedule& schedule, const Wholes& wholes)
      : schedule_(schedule), graph_(schedule.graph), wholes_(wholes) {}

  std::vector<Step> block(BlockId block) && {
    for (const NodeId id : graph_.blocks[block].nodes) {
      const Node& node = graph_.nodes[id];
      const bool is_box =
          node.op == Op::view || (is_access(node) && reach_of(graph_, node) == Reach::tile);
      if (is_box && may_fault(graph_, node)) steps_.push_back({Check{id}});
      if (node.body != none) {
        close_group();
        steps_.push_back(
            {Control{id, often_runs_once(node)}, Grouper(schedule_, wholes_).block(node.body)});
      } else if (const auto found = wholes_.producers.find(id); found != wholes_.producers.end()) {
        add_aside({Cached{id, {}}, Grouper(schedule_, wholes_).outputs(found->second)},
                  effects_of(schedule_, found->second));
      } else if (schedule_.is_output[id] && !wholes_.deferred.contains(id)) {
        add_output(id);
      }
    }
    close_group();
    return std::move(steps_);
  }

 private:
  [[nodiscard]] bool often_runs_once(const Node& node) const {
    const std::vector<NodeId>& body = graph_.blocks[node.body].nodes;
    const auto is_costly = [&](NodeId id) {
      return graph_.nodes[id].body != none || graph_.nodes[id].op == Op::matmul;
    };
    return node.op == Op::loop && graph_.loops[node.loop()].step > 1 &&
           graph_.indices.mentions(graph_.loops[node.loop()].end, AtomKind::from_tile) &&
           std::ssize(body) <= tuning::most_unrolled && std::ranges::none_of(body, is_costly);
  }

  std::vector<Step> outputs(const std::vector<NodeId>& ids) && {
    for (const NodeId id : ids) add_output(id);
    close_group();
    return std::move(steps_);
  }

  /// A step goes before the open group if it can, so that the group can go on growing.
  void add_aside(Step step, const Effects& effects) {
    if (dependence(graph_, effects_, effects)) close_group();
    steps_.push_back(std::move(step));
  }

  void add_output(NodeId id) {
    const Op op = graph_.nodes[id].op;
    if (op == Op::to_index) return add_aside({Single{id}}, effects_of(schedule_, {id}));
    if (op == Op::sort || op == Op::print) {
      close_group();
      steps_.push_back({Single{id}});
      return;
    }
    Nest nest = nest_for(graph_, id);
    const Effects effects = effects_of(schedule_, {id});
    if (const auto found = schedule_.periods.find(id); found != schedule_.periods.end()) {
      nest.period = found->second;
      if (op != Op::matmul) return add_aside({group_of({nest})}, effects);
    }
    if (!nests_.empty()) {
      const auto needs = dependence(graph_, effects_, effects);
      const Dim rows = nests_.back().dims[0];
      // A side calculation must not end a group whose values would then need whole tiles.
      if (!needs && nest.dims[0] != rows && rows.capacity > 1 &&
          (nest.dims[0].capacity == 1 || (has_matmul() && op != Op::matmul)))
        return add_aside({group_of({nest})}, effects);
      if (!can_join(nest, needs) || (starts_compaction(id) && writes_tensor())) close_group();
    }
    effects_.add(effects);
    if (starts_compaction(id) || !merge(nest, effects)) nests_.push_back(std::move(nest));
  }

  /// Whether the output is a scan that a masked scatter waits for, and should share a nest with.
  [[nodiscard]] bool starts_compaction(NodeId id) const {
    const std::vector<NodeId>& nodes = graph_.blocks[graph_.nodes[id].block].nodes;
    const auto waits = [&](NodeId other) {
      const Node& store = graph_.nodes[other];
      const auto is_scan = [&](const Read& read) { return read.use.node == id; };
      return store.op == Op::store && store.address != none && store.mask != none &&
             std::ranges::any_of(schedule_.expansions.at(other).reads, is_scan);
    };
    return is_exact_scan(graph_.nodes[id]) && std::ranges::any_of(nodes, waits);
  }

  [[nodiscard]] bool writes_tensor() const {
    return std::ranges::any_of(effects_.outputs, [&](NodeId id) {
      return graph_.nodes[id].op == Op::store && in_hbm(graph_, graph_.nodes[id]);
    });
  }

  [[nodiscard]] bool has_matmul() const {
    return std::ranges::any_of(effects_.outputs,
                               [&](NodeId id) { return graph_.nodes[id].op == Op::matmul; });
  }

  bool can_join(const Nest& nest, std::optional<Distance> needs) {
    if (effects_.outputs.size() >= tuning::most_outputs_in_group ||
        (needs && needs->kind == Distance::anywhere))
      return false;
    const auto has_rows = [&](const Nest& other) { return other.dims[0] == nest.dims[0]; };
    if (!is_skewed_ && has_rows(nests_.back()) && (!needs || needs->high == 0)) return true;
    // Line buffers take one row at a time, so a row must be enough to fill the lanes.
    const auto is_line = [&](const Nest& one) {
      const bool is_column = inner_axis(one.dims) == 0 && &one != &nest;
      return one.dims[0].capacity > 1 && one.sequential == 0 &&
             (is_column ||
              element_count(one.dims) / one.dims[0].capacity >= tuning::shortest_buffered_line) &&
             std::ranges::none_of(one.outputs, [&](NodeId id) {
               return graph_.nodes[id].op == Op::matmul || locks_whole_tile(graph_.nodes[id]) ||
                      transposes(schedule_, id);
             });
    };
    const bool joins = (needs || std::ranges::any_of(nests_, has_rows)) && is_line(nest) &&
                       std::ranges::all_of(nests_, is_line);
    is_skewed_ = is_skewed_ || joins;
    return joins;
  }

  /// Adds a nest of one output to the latest nest that it fits in and can be moved up to.
  bool merge(const Nest& single, const Effects& effects) {
    const auto is_near = [](std::optional<Distance> needs) {
      return !needs || needs->kind == Distance::element;
    };
    for (std::size_t i = nests_.size(); i-- > 0;) {
      Nest& nest = nests_[i];
      Effects points = effects_of(schedule_, nest.outputs);
      Effects results = effects_of(schedule_, nest.epilogue);
      const auto folds = std::ranges::partition(
          points.outputs, [&](NodeId id) { return !is_reduction(graph_.nodes[id]); });
      results.outputs.insert(results.outputs.end(), folds.begin(), folds.end());
      points.outputs.erase(folds.begin(), folds.end());
      const auto needs_points = dependence(graph_, points, effects);
      const auto needs_results = dependence(graph_, results, effects);
      if (needs_points && would_wait_long(nest, single)) return false;
      if (!needs_results && is_near(needs_points) && can_share_loops(nest, single)) {
        nest.outputs.push_back(single.outputs[0]);
        nest.reduced |= single.reduced;
        nest.sequential |= single.sequential;
        return true;
      }
      if (!needs_points && needs_results && is_near(needs_results) &&
          can_be_epilogue(nest, single)) {
        nest.epilogue.push_back(single.outputs[0]);
        return true;
      }
      if (needs_points || needs_results) return false;
    }
    return false;
  }

  /// A CPU overlaps the trips of two long chains of functions, but cannot see past both in one
  /// loop.
  [[nodiscard]] bool would_wait_long(const Nest& first, const Nest& second) const {
    const int functions = long_functions_in(schedule_, first.outputs);
    return first.dims.back().capacity > tuning::short_row &&
           functions >= tuning::most_chained_functions &&
           long_functions_in(schedule_, second.outputs) > 0;
  }

  [[nodiscard]] bool can_share_loops(const Nest& a, const Nest& b) const {
    const auto count = [&](auto test) {
      const auto holds = [&](NodeId id) { return test(graph_.nodes[id]); };
      return std::ranges::count_if(a.outputs, holds) + std::ranges::count_if(b.outputs, holds);
    };
    // An atomic holds its lock for a whole row of the nest, and must hold up others little.
    if (a.dims != b.dims || count([](const Node& node) { return node.atomic; }) > 1 ||
        count([](const Node& node) { return locks_whole_tile(node) || node.op == Op::matmul; }) > 0)
      return false;
    const std::uint32_t first = a.reduced | a.sequential;
    const std::uint32_t second = b.reduced | b.sequential;
    const std::uint32_t inner = first | second;
    if (first != 0 && second != 0 && first != second) return false;
    // What goes in order takes its lanes from the other axes, and so would all that it is fused
    // with.
    std::int64_t others = 1;
    bool is_trailing = !has_axis(inner, 0);
    for (int axis = 0; axis < std::ssize(a.dims); ++axis) {
      if (has_axis(inner, axis) || a.dims[axis].capacity == 1) continue;
      others *= a.dims[axis].capacity;
      is_trailing = is_trailing && axis < std::countr_zero(inner);
    }
    const bool stays_scalar = others == 1 && count([](const Node& node) {
                                               return node.op == Op::scan && !is_exact_scan(node);
                                             }) > 0;
    if (a.sequential != b.sequential && (stays_scalar || (a.reduced | b.reduced) != 0))
      return false;
    return is_trailing || count([&](const Node& node) { return needs_order(graph_, node); }) == 0;
  }

  /// Whether a store puts each row where its position says, with its columns as they are, and needs
  /// no check. Rows that meet then do so column by column, so a block of them keeps their order.
  [[nodiscard]] bool only_moves_rows(const Node& node) const {
    if (node.op != Op::store || !in_hbm(graph_, node) || node.mask != none ||
        node.address != none || node.atomic || is_volatile(graph_, node) ||
        may_fault(graph_, node) || schedule_.options.paged)
      return false;
    const MemrefTileND& access = graph_.accesses[node.access];
    const auto is_column = [&](IndexId id) { return is_leaf(graph_, id, {AtomKind::axis, 1}); };
    return !has_axis(axes_in(graph_, access.pattern.offset), 1) &&
           std::ranges::any_of(access.indices, is_column);
  }

  [[nodiscard]] bool can_be_epilogue(const Nest& nest, const Nest& single) const {
    const NodeId id = single.outputs[0];
    const auto folds = std::ranges::find_if(
        nest.outputs, [&](NodeId one) { return is_reduction(graph_.nodes[one]); });
    const Contraction* product = contraction_of(schedule_, nest);
    const Node& node = graph_.nodes[id];
    const bool is_box =
        !needs_order(graph_, node) && (!is_access(node) || reach_of(graph_, node) == Reach::tile);
    const bool is_blocked = product != nullptr && product->is_blocked;
    if (single.dims != graph_.nodes[*folds].dims || (single.reduced | single.sequential) != 0 ||
        !(is_box || (is_blocked && only_moves_rows(node))) || schedule_.in_panels.contains(id) ||
        (product != nullptr && product->streams))
      return false;
    // A few terms are written out, so the lanes run along the results, whatever is done to those.
    if (product == nullptr && inner_axis(single.dims) > 0 &&
        element_count(nest.dims) <= element_count(single.dims) * tuning::most_shuffled_step)
      return true;
    int cost = cost_of(schedule_, id) - (is_box ? 0 : cost_of(graph_, schedule_.usually(id)));
    for (const NodeId other : nest.epilogue) cost += cost_of(schedule_, other);
    return cost <= tuning::cheap_epilogue;
  }

  static RowGroup group_of(std::vector<Nest> nests) {
    RowGroup group;
    group.nests = std::move(nests);
    return group;
  }

  void close_group() {
    if (!nests_.empty()) steps_.push_back({group_of(std::exchange(nests_, {}))});
    effects_ = {};
    is_skewed_ = false;
  }

  Schedule& schedule_;
  Graph& graph_;
  const Wholes& wholes_;
  std::vector<Step> steps_;
  std::vector<Nest> nests_;  ///< Of the open group.
  Effects effects_;
  bool is_skewed_ = false;
};

class WholeFinder {
 public:
  explicit WholeFinder(const Schedule& schedule)
      : schedule_(schedule), graph_(schedule.graph), users_(users_of(graph_)) {}

  Wholes run() && {
    for (const NodeId id : nodes_in(graph_)) {
      const Node& node = graph_.nodes[id];
      if (node.op != Op::matmul) continue;
      for (std::size_t i = 0; i < node.operands.size(); ++i) {
        const NodeId operand = node.operands[i];
        if (i % 2 == 0 ? is_worth_keeping(operand, node.block)
                       : schedule_.in_panels.contains(operand))
          add(operand);
      }
    }
    return std::move(wholes_);
  }

 private:
  /// Whether a computed A will be wanted again by a later trip of a loop around it. If not, it is
  /// better made a few rows at a time, in the matmul's own group.
  [[nodiscard]] bool is_worth_keeping(NodeId a, BlockId block) {
    const Node& node = graph_.nodes[a];
    if (!schedule_.is_output[a] || node.op == Op::matmul || node.op == Op::sort ||
        node.block != block || users_[a].size() != 1 ||
        element_count(node.dims) > tuning::cache_budget / 2 / size_of(node.type))
      return false;
    const Origin origin = origins_.of(a);
    const auto matters = [&](LoopId loop) { return origin.loops.contains(loop); };
    return origin.is_pure && !std::ranges::all_of(loops_around(graph_, node.block), matters);
  }

  void add(NodeId id) {
    if (wholes_.producers.contains(id)) return;
    std::vector<NodeId>& found = wholes_.producers[id];
    collect(id, found, 0);
    wholes_.deferred.insert(found.begin(), found.end());
    found.push_back(id);
  }

  /// Collects, inputs first, the outputs under `id` that nothing else depends on and that read
  /// nothing which changes. Shared values are left where they are.
  void collect(NodeId id, std::vector<NodeId>& found, int depth) {
    constexpr int deepest = 16;
    const std::vector<NodeId> inputs = inputs_of(graph_.nodes[id]);
    for (const NodeId input : std::set(inputs.begin(), inputs.end())) {
      const Node& node = graph_.nodes[input];
      const auto may_change = [&](const Read& read) {
        return read.from_buffer && !origins_.of(read.use.node).is_pure;
      };
      if (users_[input].size() != 1 || node.block != graph_.nodes[id].block ||
          node.op == Op::matmul || node.op == Op::sort || node.fetches || depth > deepest ||
          (schedule_.is_output[input] &&
           std::ranges::any_of(schedule_.expansions.at(input).reads, may_change)))
        continue;
      collect(input, found, depth + 1);
      if (schedule_.is_output[input]) found.push_back(input);
    }
  }

  const Schedule& schedule_;
  const Graph& graph_;
  std::vector<std::vector<NodeId>> users_;
  Origins origins_{graph_};
  Wholes wholes_;
};

}  // namespace

void form_groups(Schedule& schedule) {
  const Wholes wholes = WholeFinder(schedule).run();
  schedule.steps = Grouper(schedule, wholes).block(0);
}

}  // namespace tilewright::detail
