// One view passed as an input and an output gives the result of separate buffers as long as no
// load of the input can come after a store to the same element.
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <numeric>
#include <span>

#include "dsl/planner/conflict.hpp"
#include "dsl/planner/passes.hpp"

namespace tilewright::detail::planner {
namespace {

std::vector<NodeId> accesses_to(const Graph& graph, BufferId buffer, Op op) {
  std::vector<NodeId> found;
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    if (graph.nodes[id].op == op && buffer_of(graph, graph.nodes[id]) == buffer)
      found.push_back(id);
  }
  return found;
}

/// Looks for a load that may see a store.
class Order {
 public:
  Order(Graph& graph, std::vector<NodeId> stores, std::vector<NodeId> loads)
      : graph_(graph), stores_(std::move(stores)), loads_(std::move(loads)) {}

  /// Among neighbouring statements of one block, in one run of it.
  std::optional<Conflict> search(std::span<const NodeId> statements) {
    if (statements.empty()) return std::nullopt;
    const std::vector<NodeId> stores = within(stores_, statements);
    const std::vector<NodeId> loads = within(loads_, statements);
    if (stores.empty() || loads.empty()) return std::nullopt;
    const Node& first = graph_.nodes[statements.front()];
    if (statements.size() == 1) {
      const auto found = first.op == Op::loop
                             ? find_conflict(graph_, {first.block, first.loop()}, stores, loads)
                             : std::nullopt;
      return found ? found : search(graph_.blocks[first.body].nodes);
    }
    const auto earlier = statements.first(statements.size() / 2);
    const auto later = statements.subspan(earlier.size());
    auto found =
        find_conflict(graph_, {first.block}, within(stores, earlier), within(loads, later));
    if (!found) found = search(earlier);
    return found ? found : search(later);
  }

 private:
  [[nodiscard]] std::vector<NodeId> within(const std::vector<NodeId>& nodes,
                                           std::span<const NodeId> statements) const {
    return {std::ranges::lower_bound(nodes, statements.front()),
            std::ranges::upper_bound(nodes, last_inside(graph_, statements.back()))};
  }

  Graph& graph_;
  std::vector<NodeId> stores_;
  std::vector<NodeId> loads_;
};

void check_order(Graph& graph, BufferId written, BufferId read, Location call) {
  const auto refuse_pair = [&](const std::string& why) {
    refuse(graph, "aliased-arguments", call,
           fmt::format("{} and {} (arguments {} and {}, counting from 0) are the same memory, and "
                       "{}. Pass separate tensors",
                       quoted(graph, read), quoted(graph, written), graph.buffers[read].parameter,
                       graph.buffers[written].parameter, why));
  };
  if (!accesses_to(graph, read, Op::store).empty()) refuse_pair("the kernel writes both");
  Order order(graph, accesses_to(graph, written, Op::store), accesses_to(graph, read, Op::load));
  if (const auto conflict = order.search(graph.blocks[0].nodes)) {
    refuse_pair(fmt::format("line {} may read {} after line {} has written it",
                            graph.nodes[conflict->other].where.line,
                            conflict->has_example ? "element " + conflict->element : "an element",
                            graph.nodes[conflict->store].where.line));
  }
}

/// Moves accesses from one parameter to another, keeping equal accesses interned.
void redirect(Graph& graph, BufferId from, BufferId to) {
  const auto rename = [&](IndexId& id) {
    if (id == none) return;
    id = graph.indices.substitute(id, [&](Atom leaf) -> std::optional<IndexId> {
      if (leaf.kind != AtomKind::stride || leaf.a != graph.buffers[from].parameter) {
        return std::nullopt;
      }
      return graph.indices.leaf(AtomKind::stride, graph.buffers[to].parameter, leaf.b);
    });
  };
  std::map<MemrefTileND, AccessId> interned;
  std::vector<AccessId> replacement(graph.accesses.size());
  for (AccessId id = 0; id < std::ssize(graph.accesses); ++id) {
    MemrefTileND& access = graph.accesses[id];
    if (access.buffer == from) {
      access.buffer = to;
      rename(access.pattern.offset);
      rename(access.pattern.address_step);
      std::ranges::for_each(access.pattern.steps, rename);
    }
    replacement[id] = access.buffer == to ? interned.try_emplace(access, id).first->second : id;
  }
  for (Node& node : graph.nodes) {
    if (node.access != none) node.access = replacement[node.access];
  }
}

}  // namespace

void merge_aliases(Graph& graph, const std::vector<Alias>& aliases, Location call) {
  if (aliases.empty()) return;
  std::vector<std::int32_t> group(graph.parameters.size());
  std::iota(group.begin(), group.end(), 0);
  for (const Alias& alias : aliases) {
    const std::int32_t old_group = group[alias.second];
    const std::int32_t new_group = group[alias.first];
    std::ranges::replace(group, old_group, new_group);
  }
  for (std::size_t output = 0; output < group.size(); ++output) {
    const BufferId written = graph.parameters[output].buffer;
    if (written == none || accesses_to(graph, written, Op::store).empty()) continue;
    for (std::size_t input = 0; input < group.size(); ++input) {
      if (input == output || group[input] != group[output]) continue;
      check_order(graph, written, graph.parameters[input].buffer, call);
      redirect(graph, graph.parameters[input].buffer, written);
    }
  }
}

}  // namespace tilewright::detail::planner
