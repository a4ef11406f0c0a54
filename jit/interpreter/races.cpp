#include "jit/interpreter/races.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"

namespace tilewright::detail::interpreter {

Races::Races(const Graph& graph) : graph_(graph), buffers_(graph.buffers.size()) {
  for (const Node& node : graph.nodes) {
    if (node.op != Op::store) continue;
    for (const LoopId loop : loops_around(graph, node.block)) {
      if (graph.loops[loop].parallel) buffers_[graph.accesses[node.access].buffer].written = true;
    }
  }
}

void Races::enter(LoopId loop) { running_.push_back({loop, {}}); }

void Races::next_iteration() { running_.back().ticks.push_back(++tick_); }

void Races::leave() {
  running_.pop_back();
  if (!running_.empty()) return;
  for (Watched& buffer : buffers_) buffer.marks = {};
}

void Races::declare(BufferId buffer) {
  if (graph_.buffers[buffer].shared) return;
  buffers_[buffer].depth = running_.size();
  buffers_[buffer].marks = {};
}

Races::Kind Races::kind_of(const Node& node) {
  if (node.op == Op::load) return read;
  if (!node.atomic) return write;
  if (node.fn == Fn::add) return add;
  return node.fn == Fn::max ? max : min;
}

const Races::Running* Races::concurrent(const Mark& mark, std::size_t depth) const {
  for (; depth < running_.size(); ++depth) {
    const Field& ticks = running_[depth].ticks;
    if (mark.tick >= ticks.front() && mark.tick < ticks.back()) return &running_[depth];
  }
  return nullptr;
}

std::optional<Race> Races::touch(NodeId node, const Field& offsets,
                                 const std::vector<std::uint8_t>& active) {
  Watched& buffer = buffers_[graph_.accesses[graph_.nodes[node].access].buffer];
  if (!buffer.written || buffer.depth >= running_.size()) return std::nullopt;
  const Kind kind = kind_of(graph_.nodes[node]);

  std::array<Page*, kinds> pages{};
  std::int64_t page_number = 0;
  for (std::size_t at = 0; at < offsets.size(); ++at) {
    if (active[at] == 0) continue;
    if (pages[kind] == nullptr || offsets[at] >> page_bits != page_number) {
      page_number = offsets[at] >> page_bits;
      buffer.marks[kind].try_emplace(page_number);
      for (int other = 0; other < kinds; ++other) {
        const auto found = buffer.marks[other].find(page_number);
        pages[other] = found == buffer.marks[other].end() ? nullptr : &found->second;
      }
    }
    for (int other = 0; other < kinds; ++other) {
      if (pages[other] == nullptr) continue;
      Mark& mark = (*pages[other])[offsets[at] & ((1 << page_bits) - 1)];
      const Running* loop = concurrent(mark, buffer.depth);
      if (loop == nullptr) {
        // A concurrent mark is kept instead: whatever would meet the new one meets it too.
        if (other == kind) mark = {tick_, node};
      } else if (other != kind || kind == write) {
        const auto earlier = std::ranges::upper_bound(loop->ticks, mark.tick) - loop->ticks.begin();
        return Race{at, mark.node, loop->loop, earlier - 1, std::ssize(loop->ticks) - 1};
      }
    }
  }
  return std::nullopt;
}

}  // namespace tilewright::detail::interpreter
