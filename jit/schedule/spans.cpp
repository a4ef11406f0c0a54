#include "jit/schedule/spans.hpp"

#include <algorithm>

#include "jit/rewrite/access.hpp"

namespace tilewright::detail {

void Span::pass(NodeId id) {
  const Node& node = graph_.nodes[id];
  if (node.op == Op::load) {
    unchanged_[buffer_of(graph_, node)].insert(id);
  } else if (node.op == Op::store) {
    unchanged_.erase(buffer_of(graph_, node));
  } else if (node.body != none) {
    unchanged_.clear();
  }
}

bool Span::may_move(NodeId id, int along, const std::vector<NodeId>& stores, int axis) const {
  const Node& node = graph_.nodes[id];
  // A loop that makes no trip would skip the checks of a load from further out.
  if (node.block != block && (!is_cheap_to_repeat(node) || may_fault(graph_, node))) return false;
  if (node.op != Op::load) return true;
  const BufferId buffer = buffer_of(graph_, node);
  if (is_volatile(graph_, node)) return false;
  if (!written_.contains(buffer)) return true;
  const auto found = unchanged_.find(buffer);
  return found != unchanged_.end() && found->second.contains(id) &&
         std::ranges::all_of(stores, [&](NodeId one) {
           const Node& store = graph_.nodes[one];
           return buffer_of(graph_, store) != buffer ||
                  (along == axis && meet_elementwise(graph_, node, store));
         });
}

bool is_cheap_to_repeat(const Node& node) {
  return is_source(node.op) || node.op == Op::map || node.op == Op::view ||
         node.op == Op::transpose;
}

void adopt(Schedule& schedule, const Pieces& pieces) {
  for (const auto& [piece, whole] : pieces.originals) {
    schedule.originals[piece] = schedule.original_of(whole);
    schedule.replaced.insert(whole);
  }
}

}  // namespace tilewright::detail
