#include <fmt/core.h>

#include <algorithm>

#include "dsl/graph/print.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/rewrite/edit.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail {
namespace {

class Verifier {
 public:
  explicit Verifier(const Schedule& schedule) : schedule_(schedule), graph_(schedule.graph) {}

  void run() {
    visit(schedule_.steps);
    for (const NodeId id : nodes_in(graph_))
      require(!schedule_.is_output[id] || done_.contains(id), id, "is in no step");
  }

 private:
  void require(bool holds, NodeId id, const char* fault) const {
    if (!holds)
      internal_error(fmt::format("{} {}", print_node(graph_, id), fault), graph_.nodes[id].where);
  }

  void visit(const std::vector<Step>& steps) {
    for (const Step& step : steps) {
      const auto* group = std::get_if<RowGroup>(&step.what);
      if (group == nullptr) visit(step.body);
      for (const NodeId id : outputs_of(step)) {
        for (const Read& read : schedule_.expansions.at(id).reads)
          require(read.from_buffer || done_.contains(read.use.node), id,
                  "runs before what it reads");
        require(done_.insert(id).second, id, "is in two steps");
      }
      if (group == nullptr) continue;
      visit(*group);
      require(group->strides.empty() == step.body.empty(), group->nests[0].outputs[0],
              "has no other version");
      for (const Step& other : step.body) visit(std::get<RowGroup>(other.what));
    }
  }

  void visit(const RowGroup& group) const {
    const NodeId first = group.nests[0].outputs[0];
    require(group.height == 1 || (!group.is_skewed() && group.shape.lanes == 1), first,
            "must go a row at a time");
    for (std::size_t i = 0; i < group.nests.size(); ++i) {
      const Nest& nest = group.nests[i];
      const Effects effects = effects_of(schedule_, nest.all_outputs());
      visit(group, nest);
      for (const Nest& earlier : std::span(group.nests).first(i)) {
        const auto needs =
            dependence(graph_, effects_of(schedule_, earlier.all_outputs()), effects);
        require(!needs ||
                    (needs->kind != Distance::anywhere && earlier.lead >= nest.lead + needs->high),
                nest.outputs[0], "needs rows that are not ready");
      }
      for (const Read* read : effects.reads) {
        const NodeId id = read->use.node;
        require(read->from_buffer || group.local.values.contains(id) ||
                    schedule_.whole.values.contains(id),
                id, "has no storage");
      }
    }
  }

  void visit(const RowGroup& group, const Nest& nest) const {
    const NodeId first = nest.outputs[0];
    std::uint32_t covered = group.shape.lanes > 1 ? 1 : 0;
    int vector_loops = static_cast<int>(covered);
    bool is_inner = false;
    const auto may_regroup = [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      return !node.ordered && (node.op != Op::scan || is_exact_scan(node));
    };
    for (const NestLoop& loop : nest.loops) {
      const std::uint32_t axes = ((1U << loop.joined) - 1) << loop.axis;
      require((covered & axes) == 0, first, "has two loops over one axis");
      covered |= axes;
      require(!is_inner || (axes & (nest.reduced | nest.sequential)) != 0, first,
              "has a reduction or scan that is not innermost");
      is_inner = (axes & (nest.reduced | nest.sequential)) != 0;
      require(loop.shape.lanes == 1 ||
                  (++vector_loops == 1 && ((axes & nest.sequential) == 0 ||
                                           std::ranges::all_of(nest.outputs, may_regroup))),
              first, "has lanes where it may not");
    }
    for (int axis = 0; axis < std::ssize(nest.dims); ++axis)
      require(nest.dims[axis].capacity <= 1 || has_axis(covered, axis), first,
              "has no loop over an axis");
  }

  const Schedule& schedule_;
  const Graph& graph_;
  std::set<NodeId> done_;
};

}  // namespace

void verify(const Schedule& schedule) { Verifier(schedule).run(); }

}  // namespace tilewright::detail
