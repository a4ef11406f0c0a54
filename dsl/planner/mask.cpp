#include "dsl/planner/mask.hpp"

#include <map>
#include <optional>

#include "dsl/graph/query.hpp"

namespace tilewright::detail::planner {
namespace {

using Expression = std::optional<IndexId>;

class MaskReader {
 public:
  MaskReader(Graph& graph, const Dims& dims)
      : graph_(graph), indices_(graph.indices), dims_(dims) {}

  void collect(NodeId id, std::vector<IndexId>& conditions) {
    const Node& node = graph_.nodes[id];
    if (node.op == Op::map && node.fn == Fn::bit_and && --nodes_left_ > 0) {
      for (const NodeId operand : node.operands) collect(operand, conditions);
    } else if (const Expression condition = read(id)) {
      conditions.push_back(*condition);
    }
  }

  Expression read(NodeId id) {
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    return known_[id] = read_new(graph_.nodes[id]);
  }

 private:
  Expression read_new(const Node& node) {
    if (is_float(node.type) || --nodes_left_ < 0) return std::nullopt;
    const Expression exact = compute(node);
    if (!exact) return std::nullopt;
    // An axis of capacity 1 broadcasts, so its coordinate is 0 wherever the access is.
    const IndexId result = indices_.substitute(*exact, [&](Atom leaf) -> Expression {
      if (leaf.kind != AtomKind::axis || node.dims[leaf.a].capacity != 1) return std::nullopt;
      return indices_.constant(0);
    });
    // A position that does not fit is an error, so it never wraps.
    if (node.op == Op::index && indices_.mentions(*exact, AtomKind::axis)) return result;
    const Interval range = range_of(graph_, result, dims_);
    const Interval room = range_of_type(node.type);
    const bool fits =
        range.low >= (node.type == DType::u64 ? 0 : room.low) && range.high <= room.high;
    if (!fits) return std::nullopt;
    return range.low == range.high ? indices_.constant(range.low) : result;
  }

  bool is_never_negative(IndexId id) { return range_of(graph_, id, dims_).low >= 0; }

  Expression compute(const Node& node) {
    if (node.op == Op::index) return node.index;
    if (node.op == Op::literal) {
      const int spare = is_signed_integer(node.type) ? 64 - (8 * size_of(node.type)) : 0;
      return indices_.constant(static_cast<std::int64_t>(node.bits() << spare) >> spare);
    }
    if (node.op != Op::map) return std::nullopt;
    const Expression a = read(node.operands.front());
    if (node.fn == Fn::select) {
      const auto choice = a ? indices_.as_constant(*a) : std::nullopt;
      return choice ? read(node.operands[*choice != 0 ? 1 : 2]) : std::nullopt;
    }
    const Expression b = node.operands.size() == 2 ? read(node.operands.back()) : a;
    return a && b ? apply(node, *a, *b) : std::nullopt;
  }

  Expression apply(const Node& node, IndexId a, IndexId b) {
    const auto negate = [&](IndexId flag) { return indices_.sub(indices_.constant(1), flag); };
    if (node.type == DType::boolean) {
      if (node.fn == Fn::bit_and) return indices_.binary(AtomKind::min, a, b);
      if (node.fn == Fn::bit_or) return indices_.binary(AtomKind::max, a, b);
      if (node.fn == Fn::bit_not) return negate(a);
    }
    const auto if_unsigned = [&](IndexId result) {
      return is_never_negative(a) && is_never_negative(b) ? Expression(result) : std::nullopt;
    };
    switch (node.fn) {
      case Fn::cast: return a;
      case Fn::abs: return if_unsigned(a);
      case Fn::div: return if_unsigned(indices_.binary(AtomKind::floor_div, a, b));
      case Fn::rem: return if_unsigned(indices_.binary(AtomKind::mod, a, b));
      case Fn::min: return indices_.binary(AtomKind::min, a, b);
      case Fn::max: return indices_.binary(AtomKind::max, a, b);
      case Fn::add: return indices_.add(a, b);
      case Fn::sub: return indices_.sub(a, b);
      case Fn::mul: return indices_.binary(AtomKind::mul, a, b);
      case Fn::floor_div: return indices_.binary(AtomKind::floor_div, a, b);
      case Fn::mod: return indices_.binary(AtomKind::mod, a, b);
      case Fn::less: return indices_.binary(AtomKind::less, a, b);
      case Fn::less_equal: return negate(indices_.binary(AtomKind::less, b, a));
      case Fn::equal: return indices_.binary(AtomKind::equal, a, b);
      case Fn::not_equal: return negate(indices_.binary(AtomKind::equal, a, b));
      default: return std::nullopt;
    }
  }

  Graph& graph_;
  Indices& indices_;
  const Dims& dims_;
  std::map<NodeId, Expression> known_;
  int nodes_left_ = 64;
};

}  // namespace

std::optional<IndexId> as_index(Graph& graph, NodeId id) {
  return MaskReader(graph, graph.nodes[id].dims).read(id);
}

std::vector<IndexId> mask_conditions(Graph& graph, const Node& node) {
  std::vector<IndexId> conditions;
  if (node.mask != none) MaskReader(graph, node.dims).collect(node.mask, conditions);
  return conditions;
}

}  // namespace tilewright::detail::planner
