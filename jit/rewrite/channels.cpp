// A kernel that treats each channel of a pixel alike is often written a channel at a time. As it
// stands, the channels would be separated and interleaved again. One store, with an axis for the
// channels, lets the lanes run along memory.
#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/coordinates.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

/// One node for each channel.
using Channels = std::vector<NodeId>;

class ChannelJoiner {
 public:
  explicit ChannelJoiner(Graph& graph)
      : graph_(graph), indices_(graph.indices), editor_(graph), written_(written_buffers(graph)) {}

  void run() {
    for (const Block& block : graph_.blocks) find_in(block);
    if (sets_.empty()) return;
    editor_.run([&](NodeId id) {
      if (const auto found = sets_.find(id); found != sets_.end()) join_stores(found->second);
    });
  }

 private:
  [[nodiscard]] bool is_plain(const Node& node) const {
    return in_hbm(graph_, node) && reach_of(graph_, node) == Reach::tile &&
           !is_volatile(graph_, node) && node.dims.size() < max_axes &&
           !graph_.accesses[node.access].indices.empty();
  }

  /// How far the last index moves from each access to the next, if nothing else differs.
  std::optional<std::int64_t> step_between(const Channels& ids) {
    const Node& first = graph_.nodes[ids[0]];
    std::optional<std::int64_t> step;
    for (std::size_t i = 1; i < ids.size(); ++i) {
      const Node& node = graph_.nodes[ids[i]];
      if (node.op != first.op || !is_plain(first) || !is_plain(node) || node.dims != first.dims)
        return {};
      const MemrefTileND& before = graph_.accesses[graph_.nodes[ids[i - 1]].access];
      const MemrefTileND& own = graph_.accesses[node.access];
      const auto gap =
          indices_.as_constant(indices_.sub(own.indices.back(), before.indices.back()));
      if (own.buffer != before.buffer || own.block != before.block || (gap != 1 && gap != -1) ||
          gap != step.value_or(gap.value_or(0)) ||
          !std::equal(own.indices.begin(), own.indices.end() - 1, before.indices.begin()) ||
          own.pattern.steps != before.pattern.steps ||
          indices_.as_constant(indices_.sub(own.pattern.offset, before.pattern.offset)) != gap)
        return {};
      step = gap;
    }
    return step;
  }

  void find_in(const Block& block) {
    Channels stores;
    const auto finish = [&] {
      patience_ = tuning::largest_expression;
      has_own_loads_ = false;
      if (stores.size() > 1 && std::ssize(stores) <= tuning::most_shuffled_step &&
          fill_pixels(stores) && are_alike(operands_of(stores, 0)) && has_own_loads_)
        sets_[stores.back()] = stores;
      stores.clear();
    };
    for (const NodeId id : block.nodes) {
      const Node& node = graph_.nodes[id];
      if (is_value(node.op) && (node.op != Op::load || !written_.contains(buffer_of(graph_, node))))
        continue;
      if (!stores.empty() && (node.op != Op::store || step_between({stores.back(), id}) != 1))
        finish();
      if (node.op == Op::store) stores.push_back(id);
    }
    finish();
  }

  /// Whether the stores write distinct elements: their last index is fixed, or steps past them all.
  [[nodiscard]] bool fill_pixels(const Channels& stores) const {
    const Node& first = graph_.nodes[stores[0]];
    const IndexId last = graph_.accesses[first.access].indices.back();
    const int inner = inner_axis(first.dims);
    return first.dims[inner].capacity > 1 && meet_elementwise(graph_, first, first) &&
           (axes_in(graph_, last) == 0 ||
            (axes_in(graph_, last) == 1U << inner &&
             indices_.coefficient(last, {AtomKind::axis, inner}) == std::ssize(stores)));
  }

  [[nodiscard]] Channels operands_of(const Channels& ids, std::size_t number) const {
    Channels operands;
    for (const NodeId id : ids) operands.push_back(graph_.nodes[id].operands[number]);
    return operands;
  }

  [[nodiscard]] bool are_single(const Channels& ids) const {
    return std::ranges::all_of(
        ids, [&](NodeId id) { return element_count(graph_.nodes[id].dims) == 1; });
  }
  [[nodiscard]] static bool are_same(const Channels& ids) {
    return std::ranges::count(ids, ids[0]) == std::ssize(ids);
  }

  bool are_alike(const Channels& ids) {
    const Node& first = graph_.nodes[ids[0]];
    if (--patience_ < 0) return false;
    if (are_single(ids)) return true;
    has_own_loads_ = has_own_loads_ || (first.op == Op::load && !are_same(ids));
    if (first.op == Op::load)
      return !written_.contains(buffer_of(graph_, first)) &&
             (are_same(ids) ? is_plain(first) : step_between(ids).has_value());
    const auto is_sum = [](const Node& node) {
      return is_float(node.type) && (node.fn == Fn::add || node.fn == Fn::sub);
    };
    const auto matches = [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      return node.op == Op::map && (node.fn == first.fn || (is_sum(node) && is_sum(first))) &&
             node.type == first.type && node.dims == first.dims &&
             graph_.nodes[node.operands.back()].type == graph_.nodes[first.operands.back()].type;
    };
    // What the channels share would be worked out for each, unless it is as good as a load.
    if (first.op != Op::map || (are_same(ids) && first.fn != Fn::cast) ||
        !std::ranges::all_of(ids, matches))
      return false;
    for (std::size_t i = 0; i < first.operands.size(); ++i) {
      if (!are_alike(operands_of(ids, i))) return false;
    }
    return true;
  }

  Dims with_channels(Dims dims, std::int64_t count) {
    dims.push_back({count, indices_.constant(count)});
    return dims;
  }

  /// The first access, with an axis along which its last index moves by `step`. The accesses that
  /// it stands for still make their own checks.
  Node joined_access(const Channels& ids, std::int64_t step) {
    Node node = graph_.nodes[ids[0]];
    MemrefTileND access = graph_.accesses[node.access];
    const IndexId channel = indices_.leaf(AtomKind::axis, static_cast<int>(node.dims.size()));
    access.dims = node.dims = with_channels(node.dims, step == 0 ? 1 : std::ssize(ids));
    access.indices.back() = indices_.add(access.indices.back(), indices_.scale(channel, step));
    access.pattern.steps.push_back(indices_.constant(step));
    access.bounds.clear();
    node.access = static_cast<AccessId>(graph_.accesses.size());
    graph_.accesses.push_back(std::move(access));
    return node;
  }

  NodeId join_singles(const Channels& ids) {
    const Node first = graph_.nodes[ids[0]];
    const Dims dims = with_channels(first.dims, std::ssize(ids));
    const IndexId channel = indices_.leaf(AtomKind::axis, static_cast<int>(first.dims.size()));
    NodeId result = none;
    for (std::int64_t i = 0; i < (are_same(ids) ? 1 : std::ssize(ids)); ++i) {
      const NodeId own = editor_.add_view(ids[i], with_channels(first.dims, 1),
                                          Coordinates(first.dims.size(), indices_.constant(0)));
      const IndexId is_own = indices_.binary(AtomKind::equal, channel, indices_.constant(i));
      result = i == 0 ? own
                      : editor_.add_map(Fn::select, first.type, dims,
                                        {editor_.add_condition(dims, is_own), own, result});
    }
    return result;
  }

  NodeId join(const Channels& ids) {
    const Node first = graph_.nodes[ids[0]];
    if (are_single(ids)) return join_singles(ids);
    if (first.op == Op::load)
      return editor_.add(joined_access(ids, are_same(ids) ? 0 : step_between(ids).value_or(0)));
    const Dims dims = with_channels(first.dims, are_same(ids) ? 1 : std::ssize(ids));
    std::vector<NodeId> operands;
    operands.reserve(first.operands.size());
    for (std::size_t i = 0; i < first.operands.size(); ++i)
      operands.push_back(join(operands_of(ids, i)));
    if (std::ranges::all_of(ids, [&](NodeId id) { return graph_.nodes[id].fn == first.fn; }))
      return editor_.add_map(first.fn, first.type, dims, operands);
    // Some add and some subtract.
    const NodeId one = editor_.add_literal(DType::i32, first.dims.size(), 1);
    Channels signs;
    for (const NodeId id : ids) {
      const NodeId sign =
          editor_.add_map(Fn::cast, first.type, Dims(graph_.nodes[one].dims), {one});
      signs.push_back(
          graph_.nodes[id].fn == Fn::add
              ? sign
              : editor_.add_map(Fn::neg, first.type, Dims(graph_.nodes[one].dims), {sign}));
    }
    return editor_.add_map(Fn::add, first.type, dims,
                           {operands[0], editor_.add_map(Fn::mul, first.type, dims,
                                                         {operands[1], join_singles(signs)})});
  }

  void join_stores(const Channels& stores) {
    editor_.move_past();
    Node store = joined_access(stores, 1);
    store.operands = {join(operands_of(stores, 0))};
    editor_.add(std::move(store));
    for (const NodeId id : stores) {
      graph_.nodes[id].op = Op::load;
      graph_.nodes[id].operands.clear();
    }
  }

  Graph& graph_;
  Indices& indices_;
  Editor editor_;
  std::set<BufferId> written_;
  std::map<NodeId, Channels> sets_;  ///< Of stores, by the last.
  int patience_ = 0;
  bool has_own_loads_ = false;  ///< If not, every load is separated into channels anyway.
};

}  // namespace

void join_channels(Graph& graph) { ChannelJoiner(graph).run(); }

}  // namespace tilewright::detail
