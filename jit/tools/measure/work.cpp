// Counts FLOPs and bytes by walking the graph's loops, without touching a tile.
#include <algorithm>
#include <cstdint>
#include <optional>
#include <vector>

#include <tilewright/benchmark.hpp>

#include "jit/kernel/inspect.hpp"
#include "jit/tools/measure/index_values.hpp"

namespace tilewright {
namespace detail {
namespace {

/// About how many iterations of a nest are visited before the rest are estimated from them.
constexpr std::uint64_t visit_budget = 1 << 16;

double distinct_bytes(const Tensor& tensor) {
  double bytes = size_of(tensor.dtype());
  for (int d = 0; d < tensor.rank(); ++d) {
    if (tensor.stride(d) != 0) bytes *= static_cast<double>(tensor.shape(d));
  }
  return bytes;
}

class WorkCounter {
 public:
  WorkCounter(const Graph& graph, const Call& call)
      : graph_(graph),
        call_(call),
        values_(graph, call),
        uneven_(graph.loops.size()),
        loaded_(graph.buffers.size()),
        stored_(graph.buffers.size()) {
    for (const Node& node : graph.nodes) {
      for (const Dim& dim : node.dims) values_.mark_loops(dim.length, uneven_);
      if (node.op == Op::when) values_.mark_loops(node.index, uneven_);
    }
    for (const Loop& loop : graph.loops) {
      values_.mark_loops(loop.begin, uneven_);
      values_.mark_loops(loop.end, uneven_);
    }
  }

  Work count() {
    count_block(0, 1, visit_budget);
    for (std::size_t id = 0; id < graph_.buffers.size(); ++id) {
      const Buffer& buffer = graph_.buffers[id];
      if (buffer.space == Space::hbm) work_.tile_bytes += loaded_[id] + stored_[id];
      if (buffer.parameter == none) continue;
      const double whole = distinct_bytes(*call_.arguments()[buffer.parameter].tensor());
      work_.bytes += std::min(loaded_[id], whole) + std::min(stored_[id], whole);
    }
    return work_;
  }

 private:
  std::int64_t value_or(IndexId id, std::int64_t guess) {
    const std::optional<std::int64_t> value = values_(id);
    work_.exact = work_.exact && value.has_value();
    return value.value_or(guess);
  }

  double length(const Dim& dim) { return static_cast<double>(value_or(dim.length, dim.capacity)); }

  double elements(const Node& node) {
    double product = 1;
    for (const Dim& dim : node.dims) product *= length(dim);
    return product;
  }

  [[nodiscard]] const Node& operand(const Node& node, int position) const {
    return graph_.nodes[node.operands[position]];
  }

  [[nodiscard]] bool is_arithmetic(const Node& map) const {
    if (map.fn == Fn::cast || map.fn == Fn::bitcast || map.fn == Fn::select) return false;
    // A matmul's 2MNK already holds the addition that accumulates it.
    const bool accumulates =
        map.fn == Fn::add && (operand(map, 0).op == Op::matmul || operand(map, 1).op == Op::matmul);
    return !accumulates && is_float(operand(map, 0).type);
  }

  double flops(const Node& node) {
    if (node.op == Op::map) return is_arithmetic(node) ? elements(node) : 0;
    if (node.op == Op::matmul) {
      return 2 * elements(node) *
             std::min(length(operand(node, 0).dims.back()),
                      length(operand(node, 1).dims[node.dims.size() - 2]));
    }
    if (!is_float(node.type)) return 0;
    if (node.op == Op::reduce) return elements(operand(node, 0));
    if (node.op == Op::scan) return elements(node) * (node.operands.size() == 3 ? 2 : 1);
    return node.op == Op::store && node.atomic ? elements(node) : 0;
  }

  void count_access(const Node& node, double times) {
    const BufferId buffer = graph_.accesses[node.access].buffer;
    const double bytes = times * elements(node) * size_of(graph_.buffers[buffer].type);
    if (node.op == Op::load || node.atomic) loaded_[buffer] += bytes;
    if (node.op == Op::store) stored_[buffer] += bytes;
  }

  void count_block(BlockId block, double times, std::uint64_t budget) {
    for (const NodeId id : graph_.blocks[block].nodes) {
      const Node& node = graph_.nodes[id];
      if (node.op == Op::loop) count_loop(node, times, budget);
      if (node.op == Op::when && value_or(node.index, 1) != 0)
        count_block(node.body, times, budget);
      if (node.op == Op::load || node.op == Op::store) count_access(node, times);
      work_.flops += times * flops(node);
    }
  }

  // The last iteration may be short. The others are alike, unless the loop is uneven.
  void count_loop(const Node& node, double times, std::uint64_t budget) {
    const auto id = node.loop();
    const Loop& loop = graph_.loops[id];
    if (loop.is_while) {
      work_.exact = false;
      return count_block(node.body, times, budget);
    }
    const std::int64_t begin = value_or(loop.begin, 0);
    const std::int64_t end = value_or(loop.end, begin + loop.step);
    if (end <= begin) return;
    const auto step = static_cast<std::uint64_t>(loop.step);
    const std::uint64_t span = static_cast<std::uint64_t>(end) - static_cast<std::uint64_t>(begin);
    const std::uint64_t full = span / step;
    const std::uint64_t visits = std::min(full, uneven_[id] ? budget : 1);
    work_.exact = work_.exact && (!uneven_[id] || visits == full);

    const auto visit = [&](std::uint64_t iteration, std::uint64_t length, double weight) {
      values_.enter(id, static_cast<std::int64_t>(begin + (iteration * step)),
                    static_cast<std::int64_t>(length));
      count_block(node.body, times * weight,
                  std::max<std::uint64_t>(budget / std::max<std::uint64_t>(visits, 1), 1));
    };
    for (std::uint64_t i = 0; i < visits; ++i) {
      const double weight = static_cast<double>(full) / static_cast<double>(visits);
      visit(static_cast<std::uint64_t>((static_cast<double>(i) + 0.5) * weight), step, weight);
    }
    if (span % step != 0) visit(full, span % step, 1);
  }

  const Graph& graph_;
  const Call& call_;
  IndexValues values_;
  std::vector<bool> uneven_;  ///< For each loop, whether its position changes the work.
  std::vector<double> loaded_;
  std::vector<double> stored_;
  Work work_;
};

}  // namespace
}  // namespace detail

Work count_work(const Call& call) {
  const Compiled compiled = call.compile();
  return detail::WorkCounter(detail::plan_of(compiled).graph, call).count();
}

}  // namespace tilewright
