// What is live when, where `internal` tensors go, and the warnings about room.
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "dsl/graph/query.hpp"
#include "dsl/planner/lifetime.hpp"
#include "dsl/planner/passes.hpp"
#include "dsl/planner/size.hpp"

namespace tilewright::detail::planner {
namespace {

std::int64_t usable_sbuf(const Target& target) {
  return target.sbuf_bytes - target.sbuf_reserved_bytes;
}

void measure(const Plan& plan, Placement& one) {
  const Node& node = plan.graph.nodes[one.first];
  const Buffer* buffer = one.buffer == none ? nullptr : &plan.graph.buffers[one.buffer];
  const Size size = buffer != nullptr ? room_for(*buffer) : room_for(node.type, node.dims);
  one.space = buffer != nullptr ? buffer->space : node.space.value_or(Space::sbuf);
  one.address = buffer != nullptr ? buffer->address.value_or(0) : 0;
  one.partitions = one.space == Space::hbm ? 1 : size.partitions;
  one.bytes = one.space == Space::hbm ? size.total : size.bytes;
  if (one.space != Space::psum) return;
  const std::int64_t into_bank = one.address % plan.target.psum_bank_bytes;
  one.address -= into_bank;
  one.bytes = banks_for(plan.target, into_bank + one.bytes) * plan.target.psum_bank_bytes;
}

void add_up(Plan& plan) {
  std::map<NodeId, Usage> changes;
  for (const Placement& one : plan.placements) {
    if (one.space != Space::sbuf && one.space != Space::psum) continue;
    const auto field = one.space == Space::sbuf ? &Usage::sbuf : &Usage::psum;
    changes[one.first].*field += one.bytes;
    changes[one.last + 1].*field -= one.bytes;
  }
  plan.usage.clear();
  Usage live;
  for (const auto& [node, change] : changes) {
    if (node >= std::ssize(plan.graph.nodes) || (change.sbuf == 0 && change.psum == 0)) continue;
    live = {node, live.sbuf + change.sbuf, live.psum + change.psum};
    plan.usage.push_back(live);
    plan.peak_sbuf = std::max(plan.peak_sbuf, live.sbuf);
    plan.peak_psum = std::max(plan.peak_psum, live.psum);
  }
}

/// Whether the chip can do this access: each partition of the tile keeps to one of the buffer's.
bool suits_chip(const Graph& graph, const Node& node) {
  const std::vector<IndexId>& indices = graph.accesses[node.access].indices;
  for (std::size_t dim = 0; dim < indices.size(); ++dim) {
    for (const Atom leaf : graph.indices.leaves(indices[dim])) {
      if (leaf.kind == AtomKind::address && dim == 0) return false;
      if (leaf.kind != AtomKind::axis) continue;
      if ((leaf.a == 0) != (dim == 0)) return false;
      if (dim == 0 && graph.indices.coefficient(indices[0], leaf) != 1) return false;
    }
  }
  return true;
}

/// In SBUF while they fit beside the peak of everything else, and otherwise in HBM.
void place_internal(Plan& plan) {
  Graph& graph = plan.graph;
  std::vector<bool> needs_hbm(graph.buffers.size());
  for (const Node& node : graph.nodes) {
    const BufferId buffer = buffer_of(graph, node);
    if (buffer == none || graph.buffers[buffer].space != Space::internal) continue;
    if (!suits_chip(graph, node)) needs_hbm[buffer] = true;
  }
  std::int64_t room = usable_sbuf(plan.target) - plan.peak_sbuf;
  for (Placement& one : plan.placements) {
    if (one.space != Space::internal) continue;
    Buffer& buffer = graph.buffers[one.buffer];
    const bool in_grid = std::ranges::any_of(
        loops_around(graph, buffer.scope), [&](LoopId loop) { return graph.loops[loop].parallel; });
    const bool fits = one.partitions <= plan.target.sbuf_partitions && one.bytes <= room &&
                      buffer.dims.size() >= 2 && !needs_hbm[one.buffer] &&
                      !(buffer.shared && in_grid);
    buffer.space = fits ? Space::sbuf : Space::hbm;
    buffer.shared = !fits && (buffer.shared || !in_grid);
    if (fits) room -= one.bytes;
    measure(plan, one);
  }
}

void warn(Plan& plan, std::string code, NodeId node, const std::string& message) {
  plan.warnings.push_back({std::move(code), message, plan.graph.nodes[node].where});
}

void warn_about_room(Plan& plan) {
  const Target& target = plan.target;
  const auto reaching = std::ranges::find_if(plan.placements, [&](const Placement& one) {
    return one.space == Space::sbuf && one.address + one.bytes > usable_sbuf(target);
  });
  if (reaching != plan.placements.end()) {
    warn(plan, "sbuf-reserved", reaching->first,
         fmt::format("{} ends at byte {} of each partition, and {} reserves the SBUF from byte {}",
                     describe(plan.graph, plan.graph.nodes[reaching->first]),
                     reaching->address + reaching->bytes, target.name, usable_sbuf(target)));
  }
  if (plan.peak_sbuf > target.sbuf_bytes) {
    warn(plan, "sbuf-pressure", std::ranges::find(plan.usage, plan.peak_sbuf, &Usage::sbuf)->node,
         fmt::format("{} bytes are live in each partition, and {} has {} bytes of SBUF, so the "
                     "device would spill",
                     plan.peak_sbuf, target.name, target.sbuf_bytes));
  } else if (plan.peak_sbuf > std::max<std::int64_t>(usable_sbuf(target), 0) &&
             plan.warnings.empty()) {
    warn(plan, "sbuf-reserved", std::ranges::find(plan.usage, plan.peak_sbuf, &Usage::sbuf)->node,
         fmt::format("{} bytes are live in each partition, and {} reserves the SBUF from byte {}",
                     plan.peak_sbuf, target.name, usable_sbuf(target)));
  }
  if (banks_for(target, plan.peak_psum) > target.psum_banks) {
    warn(plan, "psum-pressure", std::ranges::find(plan.usage, plan.peak_psum, &Usage::psum)->node,
         fmt::format("{} banks are live, and {} has {} banks of PSUM, so the device would spill",
                     banks_for(target, plan.peak_psum), target.name, target.psum_banks));
  }
}

}  // namespace

void place_storage(Plan& plan) {
  plan.placements = live_ranges(plan.graph);
  for (Placement& one : plan.placements) measure(plan, one);
  add_up(plan);
  if (std::ranges::count(plan.placements, Space::internal, &Placement::space) > 0) {
    place_internal(plan);
    add_up(plan);
  }
  warn_about_room(plan);
}

}  // namespace tilewright::detail::planner
