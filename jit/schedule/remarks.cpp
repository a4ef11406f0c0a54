#include <fmt/core.h>

#include <algorithm>

#include "dsl/graph/print.hpp"
#include "jit/machine/tuning.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

class Remarker {
 public:
  explicit Remarker(Schedule& schedule) : schedule_(schedule), graph_(schedule.graph) {}

  void run() {
    visit(schedule_.steps);
    for (const auto& [id, storage] : schedule_.whole.values) {
      if (!schedule_.in_panels.contains(id) && !cached_.contains(id))
        in_memory(
            storage, graph_.nodes[id].type, graph_.nodes[id].where,
            graph_.nodes[id].op == Op::load
                ? "It is copied, since it is masked or gathered, or a store may change it before "
                  "its last use"
                : "It is used in another loop, or by an operation that needs all of its rows");
    }
    for (const auto& [id, storage] : schedule_.whole.buffers) {
      const Buffer& buffer = graph_.buffers[id];
      if (buffer.carried && !summed_.contains(id))
        in_memory(storage, buffer.type, buffer.where, "A loop carries it");
    }
  }

 private:
  void add(const char* code, std::string message, Location where) {
    schedule_.remarks.push_back({code, std::move(message), where});
  }

  void in_memory(const Storage& storage, DType type, Location where, std::string_view why) {
    const std::int64_t bytes = storage.elements * size_of(type);
    if (bytes <= schedule_.options.machine.l1_bytes) return;
    add("tile-in-memory",
        fmt::format("this tile is stored whole, in {} KiB, which is more than the first-level "
                    "cache holds. {}. Use it row by row where it is made, or make the tile smaller",
                    bytes >> 10, why),
        where);
  }

  /// Returns the most elements that any nest in the steps has.
  std::int64_t visit(const std::vector<Step>& steps) {
    std::int64_t most = 0;
    for (const Step& step : steps) {
      if (const auto* group = std::get_if<RowGroup>(&step.what)) {
        most = std::max(most, visit(*group));
        continue;
      }
      if (const auto* cached = std::get_if<Cached>(&step.what)) cached_.insert(cached->value);
      const std::int64_t inside = visit(step.body);
      const auto* control = std::get_if<Control>(&step.what);
      const auto* grid = std::get_if<Grid>(&step.what);
      const NodeId loop = grid != nullptr      ? graph_.loops[grid->loops.back()].node
                          : control != nullptr ? control->node
                                               : none;
      const bool is_loop = loop != none && graph_.nodes[loop].op == Op::loop;
      if (is_loop && inside == 1) {
        add("scalar-loop",
            "each iteration of this loop works on one element, so there is nothing to fill a "
            "vector. Loop over tw::tiles, and work on slices",
            graph_.nodes[loop].where);
      }
      most = std::max(most, is_loop ? INT64_MAX : inside);
    }
    return most;
  }

  std::int64_t visit(const RowGroup& group) {
    std::int64_t most = 0;
    for (const Nest& nest : group.nests) {
      most = std::max(most, element_count(nest.dims));
      for (const NodeId id : nest.epilogue) {
        if (graph_.nodes[id].op == Op::store) summed_.insert(buffer_of(graph_, graph_.nodes[id]));
      }
      // One element for each long row is too little to matter.
      const bool is_minor = inner_axis(nest.dims) == 0 && group.height < nest.dims[0].capacity;
      if (group.shape.lanes == 1 && nest.vector_loop() == nullptr && !is_minor &&
          element_count(nest.dims) > tuning::most_shuffled_step)
        why_scalar(nest);
    }
    std::string assumed;
    for (const auto& [stride, value] : group.strides) {
      assumed +=
          fmt::format("{}dimension {} of '{}' has stride {}", assumed.empty() ? "" : " and ",
                      stride.b, print_buffer(graph_, graph_.parameters[stride.a].buffer), value);
    }
    if (!assumed.empty()) {
      add("stride-check",
          fmt::format("each tile tests whether {}, as in a dense tensor, and takes slower loops if "
                      "not. To compile for dense tensors alone, reshape the view to its own shape",
                      assumed),
          graph_.nodes[group.nests.back().all_outputs().back()].where);
    }
    return most;
  }

  void why_scalar(const Nest& nest) {
    const char* why =
        "no axis runs along memory, and moving lanes one by one would gain nothing. Give the tile "
        "an axis with stride 1";
    NodeId blamed = nest.outputs.back();
    for (const NodeId id : nest.outputs) {
      const Node& node = graph_.nodes[id];
      if (node.atomic) {
        why =
            "lanes of an atomic may have the same address. Update whole rows, or add up in a tile "
            "first";
      } else if (node.op == Op::scan || node.ordered) {
        why =
            "each step needs the one before, and there are too few rows to take side by side. Give "
            "the tile more rows";
      } else {
        continue;
      }
      blamed = id;
    }
    add("scalar-loop", fmt::format("this is worked out an element at a time, since {}", why),
        graph_.nodes[blamed].where);
  }

  Schedule& schedule_;
  const Graph& graph_;
  std::set<NodeId> cached_;
  std::set<BufferId> summed_;  ///< Blocks of a product are added to these, as they must be.
};

}  // namespace

void add_remarks(Schedule& schedule) { Remarker(schedule).run(); }

}  // namespace tilewright::detail
