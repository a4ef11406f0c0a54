// The `plan` dump.
#include <fmt/core.h>

#include <array>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/planner/passes.hpp"
#include "dsl/planner/size.hpp"

namespace tilewright::detail {
namespace planner {
namespace {

std::string out_of(std::int64_t used, std::int64_t limit) {
  return limit == Target::unlimited ? std::to_string(used) : fmt::format("{} of {}", used, limit);
}

std::string print_placement(const Plan& plan, const Placement& one) {
  const Graph& graph = plan.graph;
  const Node& node = graph.nodes[one.first];
  std::string name =
      one.buffer == none ? fmt::format("%{}", one.first) : print_buffer(graph, one.buffer);
  if (!node.name.empty()) name += fmt::format(" \"{}\"", one_line(node.name));
  std::string room = fmt::format("{} bytes", one.bytes);
  if (one.space == Space::hbm) {
    room += graph.buffers[one.buffer].shared ? ", shared" : ", private";
  } else {
    room += fmt::format(" x {} partitions", one.partitions);
  }
  if (one.space == Space::psum) {
    const std::int64_t banks = banks_for(plan.target, one.bytes);
    room += fmt::format(" ({} bank{})", banks, banks == 1 ? "" : "s");
  }
  return fmt::format("  {}: {} at {}, {}, live %{} to %{}{}\n", name, name_of(one.space),
                     one.address, room, one.first, one.last, print_position(node.where));
}

/// The offset, then (step, count) for each dimension that is not a unit one.
std::string print_pattern(const Graph& graph, const Node& node) {
  static constexpr std::array kinds = {"plain", "ordered", "indirect",
                                       "indirect read-modify-write"};
  const MemrefTileND& access = graph.accesses[node.access];
  const AccessPattern& pattern = access.pattern;
  std::string text = fmt::format("{}, offset {}", kinds[static_cast<std::size_t>(pattern.kind)],
                                 print_index(graph, pattern.offset));
  if (pattern.address_step != none && graph.indices.as_constant(pattern.address_step) != 0) {
    text += fmt::format(", address step {}", print_index(graph, pattern.address_step));
  }
  std::string pairs;
  for (std::size_t axis = 0; axis < pattern.steps.size(); ++axis) {
    if (access.dims[axis].capacity == 1) continue;
    pairs += fmt::format("{}({}, {})", pairs.empty() ? "" : ", ",
                         print_index(graph, pattern.steps[axis]), access.dims[axis].capacity);
  }
  const Size size = room_for(node.type, access.dims);
  return fmt::format("{}, [{}], {}, {} partitions x {} bytes", text, pairs, name_of(node.type),
                     size.partitions, size.bytes);
}

std::string print_access_line(const Graph& graph, NodeId id) {
  const Node& node = graph.nodes[id];
  const BufferId buffer = buffer_of(graph, node);
  std::string checks;
  for (const Bound& bound : graph.accesses[node.access].bounds) {
    if (bound.proven) continue;
    checks += fmt::format("{} 0 <= {} < {}", checks.empty() ? "checks" : " and",
                          print_index(graph, bound.index), print_index(graph, bound.size));
  }
  if (buffer == none && checks.empty()) return "";
  const std::string what = buffer == none ? "of a tile"
                                          : fmt::format("{} in {}: {}", print_buffer(graph, buffer),
                                                        name_of(graph.buffers[buffer].space),
                                                        print_pattern(graph, node));
  return fmt::format("  %{} {} {}, {}{}\n", id,
                     node.atomic ? fmt::format("atomic_{}", name_of(node.fn)) : name_of(node.op),
                     what, checks.empty() ? "in bounds" : checks, print_position(node.where));
}

}  // namespace

}  // namespace planner

std::string print(const Plan& plan) {
  using namespace planner;
  const Graph& graph = plan.graph;
  const Target& target = plan.target;
  std::string text = fmt::format("plan {} for {}{}\n", one_line(graph.name), one_line(target.name),
                                 print_position(graph.where));
  text += fmt::format("peak: {} bytes of sbuf in each partition, {} banks of psum\n",
                      out_of(plan.peak_sbuf, target.sbuf_bytes),
                      out_of(banks_for(target, plan.peak_psum), target.psum_banks));
  for (const Warning& warning : plan.warnings) {
    text += fmt::format("warning: {}: {}{}\n", warning.code, one_line(warning.message),
                        print_position(warning.where));
  }
  text += "storage:\n";
  for (const Placement& one : plan.placements) text += print_placement(plan, one);
  text += "accesses:\n";
  for (NodeId id = 0; id < std::ssize(graph.nodes); ++id) {
    if (graph.nodes[id].access != none) text += print_access_line(graph, id);
  }
  return text;
}

}  // namespace tilewright::detail
