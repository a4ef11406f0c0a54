#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/lower/access.hpp"
#include "jit/lower/blocking.hpp"
#include "jit/lower/passes.hpp"
#include "jit/lower/reads.hpp"
#include "jit/lower/strides.hpp"

namespace tilewright::detail {
namespace {

/// Whether a node may differ from lane to lane. A view can renumber the free axes under it.
bool fills_lanes(const Node& node, int axis) {
  return axis == 0 ? element_count(node.dims) > 1 : inner_axis(node.dims) > 0;
}

/// What the nodes of a sweep ask of its loop.
struct Demands {
  int widest = 1;     ///< Bytes of the widest element.
  int narrowest = 8;  ///< Bytes of the narrowest one in memory.
  int cost = 0;
  bool adjacent = true;     ///< Lanes move to and from memory as whole vectors.
  bool one_by_one = false;  ///< Some do not even after a shuffle that needs all of them live.
  bool guarded = false;
  bool combines_bools = false;
};

class Vectoriser {
 public:
  explicit Vectoriser(Program& program)
      : program_(program), graph_(program.graph), machine_(program.options.machine) {}

  void run(std::vector<Step>& steps) {
    for (Step& step : steps) {
      run(step.body);
      if (auto* band = std::get_if<Band>(&step.what)) shape_band(*band);
      guess_steps(program_, step);
    }
  }

 private:
  void shape_band(Band& band) {
    const auto runs_across = [&](auto& item) { return can_run_across(std::get_if<Sweep>(&item)); };
    band.joins_rows = can_join_rows(band);
    band.across =
        band.rows.capacity > 1 && !band.joins_rows && std::ranges::all_of(band.items, runs_across);
    for (auto& item : band.items) {
      if (auto* sweep = std::get_if<Sweep>(&item)) shape_loop(*sweep, band);
    }
  }

  [[nodiscard]] bool can_run_across(const Sweep* sweep) const {
    if (sweep == nullptr) return false;
    const int axis = inner_axis(sweep->dims);
    return axis == 0 || (axis == 1 && can_unroll_columns(graph_, *sweep));
  }

  [[nodiscard]] Demands demands_of(const Sweep& sweep) const {
    Demands demands;
    const auto in_memory = [&](const Node& node) {
      if (!fills_lanes(node, sweep.axis)) return;
      demands.widest = std::max(demands.widest, size_of(node.type));
      demands.narrowest = std::min(demands.narrowest, size_of(node.type));
    };
    for (const NodeId sink : sweep.sinks) {
      std::vector<NodeId> nodes = inlined_in(program_, sink);
      nodes.push_back(sink);
      in_memory(graph_.nodes[sink]);
      for (const Read& read : reads_of(program_, sink)) in_memory(graph_.nodes[read.source]);
      for (const NodeId id : nodes) add_demands(id, sweep, demands);
    }
    return demands;
  }

  void add_demands(NodeId id, const Sweep& sweep, Demands& demands) const {
    const Node& node = graph_.nodes[id];
    const int axis = sweep.axis;
    const bool is_guarded = is_access(node) && reach_of(graph_, node) == Reach::guarded;
    if (!fills_lanes(node, axis) && node.op != Op::reduce) return;
    demands.widest = std::max(demands.widest, size_of(node.type));
    const bool varies = axis < std::ssize(node.dims) && node.dims[axis].capacity > 1;
    demands.cost += cost_of(graph_, node);
    if (node.op == Op::map && node.type == DType::boolean && node.fn < Fn::equal) {
      demands.combines_bools = true;
    }
    if (is_guarded) {
      demands.guarded = true;
    } else if (is_access(node) && varies) {
      const std::int64_t step = likely_step(graph_, node, axis).value_or(-1);
      const bool loads = node.op == Op::load;
      const bool is_quick =
          step == 0 || step == 1 || (step > 1 && step <= most_shuffled_step && loads);
      const bool is_reversed = loads && fixed_step(graph_, node, axis) == -1;
      demands.adjacent = demands.adjacent && is_quick && fixed_step(graph_, node, axis);
      if (!is_quick && !is_reversed && !sweep.weaves(id) &&
          (sweep.columns == 1 || in_hbm(graph_, node)) && step != sweep.columns)
        demands.one_by_one = true;
    } else if (node.op == Op::reduce && !folds_lanes(graph_, node)) {
      const Dims& dims = graph_.nodes[node.operands[0]].dims;
      if (inner_axis(dims) == axis) return;
      demands.adjacent = false;
      demands.one_by_one = demands.one_by_one || !is_narrow(graph_, dims);
    }
  }

  [[nodiscard]] std::string why_scalar(const Sweep& sweep, bool across) const {
    for (const NodeId id : sweep.sinks) {
      const Node& node = graph_.nodes[id];
      if (node.op == Op::scan && node.axes == 1U << sweep.axis) {
        return "each step of the scan needs the last, and there are too few partitions to share "
               "lanes";
      }
      if (locks_whole_tile(node) ||
          (node.atomic && reach_of(graph_, node) == Reach::guarded && node.address != none &&
           graph_.nodes[node.address].dims[sweep.axis].capacity > 1)) {
        return "lanes of an atomic may have the same address";
      }
      if (node.op == Op::reduce && node.ordered && sweep.axis == 0 && !across) {
        return "an ordered reduction takes one element at a time";
      }
    }
    return {};
  }

  /// Whether the band is one sweep over short rows that treats every element alike.
  [[nodiscard]] bool can_join_rows(const Band& band) const {
    const auto* sweep = std::get_if<Sweep>(&band.items[0]);
    if (band.items.size() != 1 || sweep == nullptr || band.rows.capacity == 1 ||
        inner_axis(sweep->dims) == 0 || sweep->dims.size() != 2 ||
        sweep->dims[1].capacity > short_row || sweep->sinks.size() != 1 ||
        graph_.nodes[sweep->sinks[0]].op != Op::store)
      return false;
    const auto is_alike = [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      if (is_access(node) && element_count(node.dims) > 1) {
        return in_hbm(graph_, node) && reach_of(graph_, node) == Reach::tile &&
               node.dims == sweep->dims && fixed_step(graph_, node, 1) == 1;
      }
      return node.op == Op::map || node.op == Op::literal ||
             (element_count(node.dims) == 1 && node.op != Op::view);
    };
    const NodeId store = sweep->sinks[0];
    return is_alike(store) && std::ranges::all_of(inlined_in(program_, store), is_alike) &&
           std::ranges::all_of(reads_of(program_, store), [&](const Read& read) {
             return read.from_buffer || element_count(graph_.nodes[read.source].dims) == 1;
           });
  }

  void shape_loop(Sweep& sweep, const Band& band) {
    const bool across = band.across;
    sweep.axis = inner_axis(sweep.dims);
    if ((sweep.axis > 1 || across) && can_unroll_columns(graph_, sweep))
      sweep.columns = static_cast<int>(sweep.dims[sweep.axis--].capacity);
    sweep.why_scalar = why_scalar(sweep, across);
    const std::int64_t capacity =
        band.joins_rows ? element_count(sweep.dims) : sweep.dims[sweep.axis].capacity;
    if (!sweep.why_scalar.empty() || capacity == 1 || (sweep.axis == 0 && !across)) return;

    if (sweep.columns == 1) weave_stores(graph_, sweep);
    Demands demands = demands_of(sweep);
    demands.adjacent = demands.adjacent && sweep.columns == 1;
    sweep.cost = demands.cost;
    sweep.lanes = machine_.vector_bytes / demands.widest;
    if (demands.guarded) sweep.lanes = std::min(sweep.lanes, 16);
    while (sweep.lanes > 2 && sweep.lanes / 2 >= capacity) sweep.lanes /= 2;
    sweep.masked_tail = has_masked_moves(machine_, demands.narrowest) && demands.adjacent;

    // Several registers at once hide latency. A long body needs that most, since the CPU cannot see
    // past it to the next trip, and it gains more than its spills cost. Compile time sets the
    // limit. Without mask registers, wide vectors of bools are packed and unpacked at a loss.
    sweep.unroll = demands.cost > 320 ? 1 : demands.cost > 160 ? 2 : 4;
    if (demands.guarded || demands.one_by_one || sweep.columns > 1 ||
        (demands.combines_bools && !machine_.masked_bytes))
      sweep.unroll = 1;
    const auto leaves_much = [&](std::int64_t width) { return capacity % width * 8 > capacity; };
    while (sweep.unroll > 1 && leaves_much(std::int64_t{sweep.lanes} * sweep.unroll))
      sweep.unroll /= 2;

    if (demands.one_by_one && !demands.guarded) {
      program_.notes.emplace(
          sweep.sinks[0], "lanes are moved one by one: their elements are not adjacent in memory");
    }
  }

  Program& program_;
  const Graph& graph_;
  const Machine& machine_;
};

}  // namespace

void vectorise(Program& program) { Vectoriser(program).run(program.steps); }

}  // namespace tilewright::detail
