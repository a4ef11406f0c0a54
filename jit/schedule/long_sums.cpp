#include "jit/schedule/long_sums.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/reads.hpp"
#include "jit/schedule/spans.hpp"

namespace tilewright::detail {
namespace {

using namespace tuning;

class SumCutter {
 public:
  explicit SumCutter(Schedule& schedule)
      : schedule_(schedule), graph_(schedule.graph), written_(written_buffers(graph_)) {}

  void visit(BlockId block) {
    const std::vector<NodeId> nodes = graph_.blocks[block].nodes;
    std::vector<NodeId> rebuilt;
    Span span(graph_, written_, block);
    // Sums wait, with what is made from them, so that those over one tile read it once in all.
    std::vector<NodeId> sums;
    std::vector<NodeId> waiting;
    std::set<NodeId> is_waiting;
    const auto finish = [&] {
      if (std::ranges::any_of(sums, [&](NodeId id) { return needs_loop(id) || is_sampled(id); }))
        cut(sums, span, rebuilt);
      rebuilt.insert(rebuilt.end(), waiting.begin(), waiting.end());
      sums.clear();
      waiting.clear();
      is_waiting.clear();
    };
    for (const NodeId id : nodes) {
      const bool is_long = long_axis(id) != none;
      const bool waits = std::ranges::any_of(
          inputs_of(graph_.nodes[id]), [&](NodeId input) { return is_waiting.contains(input); });
      const bool ends_wait = !is_value(graph_.nodes[id].op) ||
                             is_volatile(graph_, graph_.nodes[id]) ||
                             (is_long && !sums.empty() && (waits || !may_share(sums[0], id)));
      if (ends_wait) finish();
      if (is_long) sums.push_back(id);
      if (is_long || (waits && !ends_wait)) is_waiting.insert(id);
      (is_waiting.contains(id) ? waiting : rebuilt).push_back(id);
      span.pass(id);
    }
    finish();
    graph_.blocks[block].nodes = rebuilt;
    for (const NodeId id : nodes) {
      if (graph_.nodes[id].body != none) visit(graph_.nodes[id].body);
    }
  }

 private:
  /// The axis of the node's domain that it folds, if that is a long one.
  int long_axis(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (!is_reduction(node) || node.ordered || node.is_scaled()) return none;
    const bool multiplies = node.op == Op::matmul;
    const Dim dim = domain_of(graph_, id)[multiplies ? 2 : 0];
    if (graph_.indices.as_constant(dim.length) != dim.capacity) return none;
    if (!multiplies) return has_axis(node.axes, 0) && dim.capacity > cut_rows ? 0 : none;
    const std::int64_t bytes = dim.capacity * size_of(graph_.nodes[node.operands[1]].type);
    return bytes > depth_bytes && node.dims[0].capacity > few_rows &&
                   node.dims[1].capacity > few_rows
               ? 2
               : none;
  }

  /// Sums that stay in registers are added in a cascade already.
  [[nodiscard]] bool needs_loop(NodeId id) const {
    const Node& node = graph_.nodes[id];
    if (node.op == Op::matmul) return true;
    const Dims& dims = graph_.nodes[node.operands[0]].dims;
    return node.fn == Fn::add && is_float(node.type) && dims[0].capacity > 2 * summed_rows &&
           element_count(dims) / dims[0].capacity * size_of(node.type) >
               longest_row_in_registers(schedule_.options.machine);
  }

  /// Whether a few rows could show that the reduction is not needed.
  [[nodiscard]] bool is_sampled(NodeId id) const {
    const Node& node = graph_.nodes[id];
    return node.seeks_equals && node.axes == 1 && element_count(node.dims) > 1;
  }

  NodeId append(Node node, std::vector<NodeId>& block) {
    block.push_back(static_cast<NodeId>(graph_.nodes.size()));
    graph_.nodes.push_back(std::move(node));
    return block.back();
  }

  /// Whether some column that the reduction looks at is the same in a few of its rows.
  IndexId may_be_constant(const Node& sum, std::vector<NodeId>& block) {
    Indices& indices = graph_.indices;
    Node sample = node_like(sum, Op::view, sum.type, sum.operands);
    sample.dims[0] = {sampled_rows, indices.constant(sampled_rows)};
    sample.access = static_cast<AccessId>(graph_.accesses.size());
    MemrefTileND& access = graph_.accesses.emplace_back();
    access.dims = sample.dims;
    access.indices = own_coordinates(graph_, sample.dims);
    // An odd distance is less likely to keep step with a pattern in the data.
    const std::int64_t rows = graph_.nodes[sum.operands[0]].dims[0].capacity;
    access.indices[0] = indices.scale(access.indices[0], (rows / sampled_rows) | 1);
    const NodeId rows_of = append(std::move(sample), block);
    std::vector<NodeId> extremes;
    for (const Fn fn : {Fn::min, Fn::max}) {
      Node extreme = node_like(sum, Op::reduce, sum.type, {rows_of}, fn);
      extreme.axes = sum.axes;
      extremes.push_back(append(std::move(extreme), block));
    }
    const NodeId same = append(node_like(sum, Op::map, DType::boolean, extremes, Fn::equal), block);
    Node any = node_like(sum, Op::reduce, DType::boolean, {same}, Fn::max);
    any.seeks_equals = true;
    any.axes = (1U << any.dims.size()) - 2;
    std::ranges::fill(any.dims, Dim{1, indices.constant(1)});
    Node read = node_like(any, Op::to_index, DType::boolean, {append(any, block)});
    read.dims.clear();
    return indices.leaf(AtomKind::from_tile, append(std::move(read), block));
  }

  /// Adds a `when` whose body is one loop.
  void add_when(IndexId condition, NodeId loop, std::vector<NodeId>& block) {
    Node when = node_like(graph_.nodes[loop], Op::when, DType::f32);
    when.index = condition;
    when.body = graph_.nodes[loop].block = static_cast<BlockId>(graph_.blocks.size());
    graph_.blocks.push_back({append(std::move(when), block), {loop}});
  }

  bool may_share(NodeId a, NodeId b) {
    return graph_.nodes[a].op == Op::reduce && graph_.nodes[b].op == Op::reduce &&
           domain_of(graph_, a) == domain_of(graph_, b);
  }

  /// A node with the shape and the place of `like`.
  [[nodiscard]] Node node_like(const Node& like, Op op, DType type,
                               std::vector<NodeId> operands = {}, Fn fn = Fn::add) const {
    Node node;
    node.op = op;
    node.fn = fn;
    node.type = type;
    node.dims = like.dims;
    node.operands = std::move(operands);
    node.block = like.block;
    node.where = like.where;
    return node;
  }

  /// Declares a carried tile for the sum's total so far, and returns an access to all of it.
  AccessId start_total(const Node& sum, DType type, Fn fn, std::vector<NodeId>& block) {
    const auto add = [&](Node node) { return append(std::move(node), block); };
    Buffer buffer;
    buffer.name = "total";
    buffer.type = type;
    buffer.space = Space::sbuf;
    buffer.dims = sum.dims;
    buffer.scope = sum.block;
    buffer.carried = true;
    buffer.where = sum.where;
    MemrefTileND access;
    access.buffer = static_cast<BufferId>(graph_.buffers.size());
    access.dims = sum.dims;
    access.indices = own_coordinates(graph_, sum.dims);
    access.pattern.offset = graph_.indices.constant(0);
    graph_.buffers.push_back(std::move(buffer));
    written_.insert(access.buffer);
    Node declare = node_like(sum, Op::declare, type);
    declare.dims.clear();
    declare.payload = payload::Buffer{access.buffer};
    add(std::move(declare));
    Node identity = node_like(sum, Op::literal, type);
    identity.payload = payload::Bits{sum.op == Op::matmul ? 0 : identity_of(fn, type)};
    Node store = node_like(sum, Op::store, type, {add(std::move(identity))});
    store.access = static_cast<AccessId>(graph_.accesses.size());
    graph_.accesses.push_back(std::move(access));
    return graph_.nodes[add(std::move(store))].access;
  }

  /// A loop that takes pieces of each sum into its total, which is what `totals` loads.
  NodeId add_up(const std::vector<NodeId>& sums, const std::map<NodeId, Node>& totals,
                const Span& span) {
    const bool multiplies = graph_.nodes[sums[0]].op == Op::matmul;
    Pieces pieces(graph_, sums[0], domain_of(graph_, sums[0])[long_axis(sums[0])],
                  multiplies ? cut_rows : summed_rows, false, [&](NodeId id, int along) {
                    return is_cheap_to_repeat(graph_.nodes[id]) && span.may_move(id, along);
                  });
    std::vector<NodeId> parts;
    for (const NodeId id : sums) {
      Node part = graph_.nodes[id];
      part.operands[0] = pieces.of(part.operands[0], multiplies ? 1 : 0);
      if (multiplies) part.operands[1] = pieces.of(part.operands[1], 0);
      parts.push_back(pieces.add(std::move(part)));
    }
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const Node sum = graph_.nodes[sums[i]];
      Node store = totals.at(sums[i]);
      const DType type = store.type;
      const NodeId part = type == sum.type
                              ? parts[i]
                              : pieces.add(node_like(sum, Op::map, type, {parts[i]}, Fn::cast));
      const NodeId before = pieces.add(store);
      store.op = Op::store;
      store.operands = {pieces.add(node_like(sum, Op::map, type, {before, part}, sum.fn))};
      pieces.add(std::move(store));
    }
    adopt(schedule_, pieces);
    return pieces.loop;
  }

  /// Each sum becomes a conversion of its total, which the loop before it has left in memory.
  void cut(const std::vector<NodeId>& sums, const Span& span, std::vector<NodeId>& block) {
    std::map<NodeId, Node> totals;
    std::vector<NodeId> needed;
    Indices& indices = graph_.indices;
    IndexId needs_all = indices.constant(0);
    for (const NodeId id : sums) {
      const Node sum = graph_.nodes[id];
      const DType type = sum.op == Op::reduce && needs_loop(id) ? DType::f64 : sum.type;
      totals[id] = node_like(sum, Op::load, type);
      totals[id].access = start_total(sum, type, sum.fn, block);
      if (!is_sampled(id)) {
        needed.push_back(id);
      } else if (sum.fn == Fn::max) {
        needs_all = indices.add(needs_all, may_be_constant(sum, block));
      }
    }
    // Extremes that are left out keep their identities, which differ.
    if (needed.size() == sums.size() || needed.empty()) {
      block.push_back(add_up(sums, totals, span));
    } else {
      add_when(needs_all, add_up(sums, totals, span), block);
      add_when(indices.binary(AtomKind::equal, needs_all, indices.constant(0)),
               add_up(needed, totals, span), block);
    }
    for (const NodeId id : sums) {
      const NodeId total = append(totals.at(id), block);
      Node& sum = graph_.nodes[id];
      sum = node_like(sum, Op::map, sum.type, {total}, Fn::cast);
    }
  }

  Schedule& schedule_;
  Graph& graph_;
  std::set<BufferId> written_;
};

}  // namespace

void cut_long_sums(Schedule& schedule) { SumCutter(schedule).visit(0); }

}  // namespace tilewright::detail
