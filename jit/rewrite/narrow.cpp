// Bytes are widened to 32 bits before they are added or multiplied, as in C++. Where the ranges of
// the values show that 16 or 8 are enough, a register holds twice or four times as many.
#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/decoders.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/rewrite/ranges.hpp"
#include "jit/rewrite/rewrites.hpp"

namespace tilewright::detail {
namespace {

class Narrower {
 public:
  explicit Narrower(Graph& graph)
      : graph_(graph), editor_(graph), accesses_(accesses_by_buffer(graph)) {}

  void run() {
    // A decoder's lanes are words, whatever its types.
    const std::set<NodeId> decoded = only_decoded(graph_);
    editor_.run([&](NodeId id) {
      const Node& node = graph_.nodes[id];
      if (!decoded.contains(id) || node.op == Op::literal || is_access(node)) visit(id);
    });
  }

 private:
  /// A value of 32 bits that is only a literal, or a widening of `source`.
  struct Small {
    NodeId source = none;
    Interval range;
  };

  static bool is_word(DType type) { return is_integer(type) && size_of(type) == 4; }

  static bool is_shift(const Node& node) {
    return is_map(node, Fn::shift_left) || is_map(node, Fn::shift_right);
  }

  void visit(NodeId id) {
    const Node node = graph_.nodes[id];
    if (node.op == Op::literal && is_word(node.type)) {
      const std::int64_t value = integer_in(node);
      small_[id] = {id, {value, value}};
    } else if (is_map(node, Fn::cast)) {
      visit_cast(id, node);
    } else if (is_access(node)) {
      node.op == Op::store ? visit_store(id, node) : visit_load(id, node);
    } else if (node.op == Op::map || node.op == Op::view || node.op == Op::reduce) {
      narrow(node);
    }
  }

  void visit_cast(NodeId id, const Node& node) {
    const DType from = graph_.nodes[node.operands[0]].type;
    Small small{node.operands[0], range_of_type(from)};
    if (const auto found = small_.find(small.source); found != small_.end()) {
      small = found->second;
      graph_.nodes[id].operands = {small.source};
    } else if (is_float(from) || size_of(from) > 2) {
      return;
    }
    if (is_word(node.type) && holds(node.type, small.range)) small_[id] = small;
  }

  /// A buffer that only holds one value, for others to gather from, becomes as narrow as that.
  void visit_store(NodeId id, const Node& node) {
    const BufferId buffer = buffer_of(graph_, node);
    const auto found = small_.find(node.operands[0]);
    const std::vector<NodeId>& accesses = accesses_.at(buffer);
    const auto is_plain_load = [&](NodeId other) {
      const Node& load = graph_.nodes[other];
      return load.op == Op::load && load.operands.empty() && load.mask == none &&
             !graph_.accesses[load.access].skip_out_of_range;
    };
    if (found == small_.end() || node.atomic || !covers_buffer(graph_, node) ||
        node.block != graph_.buffers[buffer].scope ||
        !std::ranges::all_of(std::span(accesses).subspan(1), is_plain_load))
      return;
    const Node& source = graph_.nodes[found->second.source];
    if (!is_integer(source.type) || size_of(source.type) > 2) return;
    graph_.buffers[buffer].type = graph_.nodes[id].type = source.type;
    graph_.nodes[id].operands = {found->second.source};
    narrowed_[buffer] = found->second.range;
  }

  void visit_load(NodeId id, const Node& node) {
    const auto found = narrowed_.find(buffer_of(graph_, node));
    if (found == narrowed_.end()) return;
    const DType wide = std::exchange(graph_.nodes[id].type, graph_.buffers[found->first].type);
    editor_.move_past();
    const NodeId widened = editor_.add_map(Fn::cast, wide, node.dims, {id});
    small_[widened] = {id, found->second};
    editor_.replace(widened);
  }

  std::optional<Interval> range_of_result(const Node& node, Interval a, Interval b) const {
    if (is_shift(node) && (b.low != b.high || b.low > 14)) return {};
    if (node.op == Op::map) return range_of_function(node.fn, a, b);
    if (node.op == Op::view) return may_fault(graph_, node) ? std::nullopt : std::optional(a);
    // An extreme of nothing is the limit of its type, and a long sum needs all of its bits.
    const Dims& dims = graph_.nodes[node.operands[0]].dims;
    if (node.fn != Fn::add) return {};
    return fold(AtomKind::mul, a, {0, element_count(dims) / element_count(node.dims)});
  }

  void narrow(Node node) {
    const std::span numbers = std::span(node.operands).subspan(is_map(node, Fn::select) ? 1 : 0);
    std::vector<Interval> ranges;
    bool has_data = false;
    for (const NodeId operand : numbers) {
      if (!small_.contains(operand)) return;
      ranges.push_back(small_.at(operand).range);
      has_data = has_data || graph_.nodes[operand].op != Op::literal;
    }
    const auto result = range_of_result(node, ranges.front(), ranges.back());
    if (!result || !has_data || !holds(node.type, *result)) return;
    ranges.push_back(*result);
    const auto fits = [&](DType type) {
      return std::ranges::all_of(ranges, [&](Interval range) { return holds(type, range); });
    };
    if (!fits(DType::u16) && !fits(DType::i16)) return;
    // No instruction multiplies or divides bytes.
    const bool has_bytes = node.op == Op::map && node.fn != Fn::mul && node.fn != Fn::div &&
                           node.fn != Fn::floor_div && node.fn != Fn::mod && node.fn != Fn::rem &&
                           (!is_shift(node) || ranges[1].high < 8);
    const DType half = has_bytes && fits(DType::u8) ? DType::u8
                       : fits(DType::i16)           ? DType::i16
                                                    : DType::u16;
    for (NodeId& operand : numbers) {
      const NodeId source = small_.at(operand).source;
      operand = editor_.add_map(Fn::cast, half, Dims(graph_.nodes[operand].dims), {source});
    }
    const DType wide = node.type;
    if (wide != DType::boolean) node.type = half;
    const NodeId made = editor_.add(node);
    if (wide == DType::boolean) return editor_.replace(made);
    const NodeId widened = editor_.add_map(Fn::cast, wide, node.dims, {made});
    small_[widened] = {made, *result};
    editor_.replace(widened);
  }

  Graph& graph_;
  Editor editor_;
  std::map<NodeId, Small> small_;
  std::map<BufferId, std::vector<NodeId>> accesses_;
  std::map<BufferId, Interval> narrowed_;  ///< The buffers that have been, and what they hold.
};

}  // namespace

void narrow_integers(Graph& graph) { Narrower(graph).run(); }

}  // namespace tilewright::detail
