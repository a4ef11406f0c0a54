#include "dsl/graph/print.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "jit/rewrite/access.hpp"
#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {
namespace {

class Printer {
 public:
  explicit Printer(const Schedule& schedule) : schedule_(schedule), graph_(schedule.graph) {}

  std::string run() && {
    text_ = fmt::format("kernel {}{}\n", one_line(graph_.name), print_position(graph_.where));
    print(schedule_.steps);
    return std::move(text_);
  }

 private:
  void line(NodeId id, const std::string& text) {
    text_ +=
        fmt::format("{:{}}{}{}\n", "", 2 * depth_, text, print_position(graph_.nodes[id].where));
  }

  void print(const std::vector<Step>& steps) {
    ++depth_;
    for (const Step& step : steps) {
      std::visit([&](const auto& what) { print(what); }, step.what);
      const auto* group = std::get_if<RowGroup>(&step.what);
      if (group != nullptr && !step.body.empty()) line(group->nests[0].outputs[0], "otherwise");
      print(step.body);
    }
    --depth_;
  }

  [[nodiscard]] std::string fate(const RowGroup& group, NodeId id) const {
    if (graph_.nodes[id].op == Op::store)
      return schedule_.streaming.contains(id) ? "  (may stream)" : "";
    if (const auto found = group.local.values.find(id); found != group.local.values.end())
      return fmt::format("  (kept for {} row{})", found->second.rows,
                         found->second.rows == 1 ? "" : "s");
    if (schedule_.whole.values.contains(id))
      return schedule_.in_panels.contains(id) ? "  (packed)" : "  (kept whole)";
    return "";
  }

  void print(const RowGroup& group, const Nest& nest, bool is_stage) {
    std::string loops;
    for (const NestLoop& loop : nest.loops) {
      loops += fmt::format("{} a{}", loops.empty() ? " over" : ",", loop.axis);
      if (loop.joined > 1) loops += fmt::format(" to a{} joined", loop.axis + loop.joined - 1);
      if (loop.shape != LoopShape()) loops += " (" + detail::print(loop.shape) + ")";
    }
    if (nest.reduced_block != 0) loops += fmt::format(", {} steps at a time", nest.reduced_block);
    if (nest.period > 1) loops += fmt::format(", {} steps written out", nest.period);
    if (nest.holds_block) loops += ", a block of B in registers";
    if (nest.lead != 0) loops += fmt::format(", {} ahead", nest.lead);
    if (!nest.prefetches.empty() || nest.panel_lead != 0) loops += ", prefetching";
    if (const auto found = schedule_.contractions.find(nest.outputs[0]);
        found != schedule_.contractions.end() && found->second.product.instruction != nullptr)
      loops += fmt::format(", with {}", found->second.product.instruction->name);
    line(nest.outputs[0], (is_stage ? "stage" : "nest") + loops);
    ++depth_;
    std::set<NodeId> shown;
    const std::vector<NodeId> outputs = nest.all_outputs();
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      if (i == nest.outputs.size()) line(outputs[i], "then, for each result");
      const Expansion& expansion = schedule_.expansions.at(outputs[i]);
      for (const Read& read : expansion.reads) {
        const NodeId id = read.use.node;
        if (!schedule_.is_output[id] && shown.insert(id).second)
          line(id, print_node(graph_, id) + "  (in place)");
      }
      for (const auto& [id, at] : expansion.computed) {
        if (graph_.nodes[id].op != Op::literal && shown.insert(id).second)
          line(id, print_node(graph_, id) + fate(group, id));
      }
    }
    --depth_;
  }

  void print(const RowGroup& group) {
    std::string text = group.shape.lanes > 1
                           ? "row group, across the rows (" + detail::print(group.shape) + ")"
                           : fmt::format("row group, {} at a time", group.height);
    if (!group.stages.empty()) text += ", software pipelined";
    for (const char* word = ", if"; const auto& [stride, value] : group.strides) {
      text +=
          fmt::format("{} {}.stride{} is {}", std::exchange(word, " and"),
                      print_buffer(graph_, graph_.parameters[stride.a].buffer), stride.b, value);
    }
    line(group.nests[0].outputs[0], text);
    ++depth_;
    for (std::size_t i = 0; i < group.nests.size(); ++i)
      print(group, group.nests[i], std::ranges::count(group.stages, i) > 0);
    --depth_;
  }

  void print(const Check& check) {
    line(check.node, "check bounds of " + print_node(graph_, check.node));
  }
  void print(const Single& single) { line(single.node, print_node(graph_, single.node)); }
  void print(const Control& control) { line(control.node, print_node(graph_, control.node)); }

  void print(const Cached& cached) {
    line(cached.value,
         fmt::format(
             "whole of %{}{}", cached.value,
             cached.slot == none ? "" : fmt::format(", reused from {} slot(s)", cached.slots)));
  }

  void print(const Grid& grid) {
    for (const LoopId loop : grid.loops)
      line(graph_.loops[loop].node, "grid: " + print_node(graph_, graph_.loops[loop].node));
  }

  const Schedule& schedule_;
  const Graph& graph_;
  std::string text_;
  int depth_ = 0;
};

}  // namespace

std::string print(const LoopShape& shape) {
  std::string text = shape.lanes > 1 ? fmt::format("{} lanes", shape.lanes) : "";
  if (shape.copies > 1)
    text += fmt::format("{}{} copies", text.empty() ? "" : " in each of ", shape.copies);
  if (shape.tail_copies > 1) text += fmt::format(", then {}", shape.tail_copies);
  if (shape.interleaved) text += ", interleaved";
  if (shape.has_borders) text += ", borders apart";
  if (shape.tail != Tail::separate)
    text += shape.tail == Tail::clamped ? ", clamped" : ", masked tail";
  return text;
}

std::string print(const Schedule& schedule) { return Printer(schedule).run(); }

}  // namespace tilewright::detail
