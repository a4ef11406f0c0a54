#include "jit/loops/lower/nest.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>

#include "jit/loops/lower/evaluator.hpp"
#include "jit/loops/lower/memory.hpp"
#include "jit/loops/lower/products.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail::loops {
namespace {

using Action = std::function<void()>;

class NestLowering {
 public:
  NestLowering(Context& context, const Nest& nest, bool is_stage)
      : context_(context),
        graph_(context.graph),
        program_(context.program),
        b_(context.b),
        nest_(nest),
        inner_(nest.reduced | nest.sequential),
        is_stage_(is_stage) {
    for (const Dim& dim : nest.dims)
      ranges_.push_back({program_.constant(0), context.index(dim.length), dim.capacity});
    const auto is_inner = [&](const NestLoop& loop) { return has_axis(inner_, loop.axis); };
    kept_ = {nest.loops.begin(), std::ranges::find_if(nest.loops, is_inner)};
    folded_ = std::span(nest.loops).subspan(kept_.size());
    has_shapes_ = std::ranges::none_of(
        nest.outputs, [&](NodeId id) { return walks_windows(context, graph_.nodes[id]); });
    context.nest = &nest;
    context.at(nest.outputs[0]);
  }

  void start_results() {
    when_live(~inner_, [&] {
      loops(kept_, [&] {
        Evaluator evaluator(context_);
        for (const NodeId id : nest_.outputs) {
          if (is_reduction(graph_.nodes[id])) evaluator.define(result(id), identity(id));
        }
        evaluator.finish();
      });
    });
  }

  void run(Rows rows) {
    in_memory_ = folds_in_memory(nest_, rows.most);
    ranges_[0] = rows;
    if (nest_.period > 1) {
      Rows& steps = ranges_[nest_.reduced == 0 ? 0 : 2];
      steps = {steps.first, floor_div(steps.count, nest_.period),
               ceil_div(steps.most, nest_.period)};
    }
    prefetches_ = nest_.prefetches;
    context_.bind({AtomKind::axis, 0},
                  nest_.dims[0].capacity > 1 ? rows.first : program_.constant(0));
    if (nest_.reduced_block == 0) {
      when_live(~inner_ & ~1U, [&] { outer_loops(); });
    } else {
      const int axis = std::bit_width(nest_.reduced) - 1;
      const Rows all = ranges_[axis];
      start_results();
      // Each block takes a step in each of a few long runs, which the hardware can fetch ahead in.
      const std::int64_t size = nest_.reduced_block;
      const Integer run = floor_div(max(all.count, 0), size);
      const auto add_block = [&](Rows block) {
        ranges_[axis] = block;
        when_live(~inner_ & ~1U, [&] { outer_loops(); });
      };
      const For blocks = b_.loop("block", all.first, run, 1, all.most / size);
      b_.nest(blocks, [&] {
        add_block({program_.value_of(blocks.counter), program_.constant(size), size, run});
      });
      const Integer whole = run * size;
      b_.when({less(whole, all.count)},
              [&] { add_block({whole, min(all.count - whole, size - 1), size - 1}); });
    }
    context_.unbind({AtomKind::axis, 0});
  }

 private:
  void when_live(std::uint32_t axes, const Action& inside) {
    b_.when({context_.has_elements(nest_.dims, axes)}, inside);
  }

  /// An output's element at the nest's coordinates.
  Use result(NodeId id) { return {id, own_coordinates(graph_, graph_.nodes[id].dims)}; }
  /// The same, with coordinates for the axes that it folds.
  Use point(NodeId id) { return {id, own_coordinates(graph_, nest_.dims)}; }

  void loops(std::span<const NestLoop> all, const Action& inside) {
    if (all.empty()) return inside();
    const NestLoop& loop = all[0];
    const Rows range = ranges_[loop.axis];
    std::int64_t inner = 1;
    for (int i = 1; i < loop.joined; ++i) inner *= nest_.dims[loop.axis + i].capacity;
    if (inner * range.most == 1 && range.count.constant() == 1) {
      context_.bind({AtomKind::axis, loop.axis}, range.first);
      open_ |= ((1U << loop.joined) - 1) << loop.axis;
      prefetch();
      return loops(all.subspan(1), inside);
    }
    const Integer begin = inner == 1 && !range.spacing ? range.first : program_.constant(0);
    // The bounds of a few rows at a time do not show that the last is inside the tile.
    const std::int64_t limit = loop.axis == 0 && inner == 1 ? nest_.dims[0].capacity : INT64_MAX;
    For made = b_.loop(loop.axis == 0 ? "row" : fmt::format("a{}", loop.axis), begin,
                       begin + (range.count * inner), 1, range.most * inner, limit);
    if (has_shapes_) made.shape = loop.shape;
    made.is_stage = is_stage_ && &loop == &nest_.loops.back();
    b_.nest(made, [&] {
      Integer rest = program_.value_of(made.counter);
      for (int axis = loop.axis + loop.joined - 1; axis > loop.axis; --axis) {
        context_.bind({AtomKind::axis, axis}, mod(rest, nest_.dims[axis].capacity));
        rest = floor_div(rest, nest_.dims[axis].capacity);
      }
      if (range.spacing) rest = rest * *range.spacing;
      context_.bind({AtomKind::axis, loop.axis}, rest + (range.first - begin));
      open_ |= ((1U << loop.joined) - 1) << loop.axis;
      prefetch();
      loops(all.subspan(1), inside);
    });
    for (int i = 0; i < loop.joined; ++i) context_.unbind({AtomKind::axis, loop.axis + i});
  }

  void prefetch() {
    std::erase_if(prefetches_, [&](const detail::Prefetch& one) {
      std::uint32_t needed = 0;
      for (const IndexId index : one.at) needed |= axes_in(graph_, index);
      if (std::ranges::any_of(nest_.loops, [&](const NestLoop& loop) {
            return has_axis(needed & ~open_, loop.axis);
          }))
        return false;
      const Use use{one.access, one.at};
      Evaluator(context_).bind_address(use);
      // Fetching what is to be streamed would undo the point of streaming it.
      const auto streams = context_.schedule.streaming.find(one.access);
      const bool may_stream = streams != context_.schedule.streaming.end();
      b_.add(Prefetch{prefetch_address(context_, use), graph_.nodes[one.access].op == Op::store,
                      may_stream ? is_false(context_.index(streams->second)).id : none});
      return true;
    });
  }

  /// What must happen once for each row goes inside the loop over rows, which is then the first.
  void outer_loops() {
    const auto is_by_row = [&](NodeId id) {
      const Node& node = graph_.nodes[id];
      return is_access(node) && reach_of(graph_, node) == Reach::row;
    };
    const auto atomic = std::ranges::find_if(
        nest_.outputs, [&](NodeId id) { return context_.schedule.lock_keys.contains(id); });
    const auto locked = [&](bool whole_tile, const Action& inside) {
      const bool locks =
          atomic != nest_.outputs.end() && locks_whole_tile(graph_.nodes[*atomic]) == whole_tile;
      if (locks) lock(*atomic);
      inside();
      if (locks) b_.add(Call{"tw_rt_unlock", {context_.worker()}});
    };
    const std::size_t outside = !kept_.empty() && kept_[0].axis == 0 ? 1 : 0;
    const auto one_row = [&] {
      std::vector<NodeId> by_row;
      std::ranges::copy_if(nest_.outputs, std::back_inserter(by_row), is_by_row);
      for (const NodeId id : by_row) open_row(id);
      loops(kept_.subspan(outside), [&] { fold(); });
      for (const NodeId id : by_row) {
        if (is_paged(context_, graph_.nodes[id])) close_box(context_, id);
      }
    };
    locked(true, [&] { loops(kept_.first(outside), [&] { locked(false, one_row); }); });
  }

  /// The address of a row that has no elements is dead, and stands as zero.
  void bind_row_address(NodeId id) {
    const Integer lives = context_.has_elements(nest_.dims, inner_);
    if (graph_.nodes[id].address == none || lives.constant() == 1)
      return Evaluator(context_).bind_address(result(id));
    const Use address = inputs_at(graph_, result(id)).back();
    const DType type = graph_.nodes[address.node].type;
    const VarId kept = b_.accumulator("address", b_.literal(type, 0), 1);
    b_.when({lives}, [&] { b_.add(Assign{kept, Evaluator(context_).value(address)}); });
    context_.bind(address_leaf,
                  program_.value_of(b_.let("address", type, 1, loops::Read{}, {kept})));
  }

  void lock(NodeId id) {
    const IndexId key = context_.schedule.lock_keys.at(id);
    if (graph_.indices.mentions(key, AtomKind::address)) bind_row_address(id);
    context_.at(id);
    b_.add(Call{"tw_rt_lock", {context_.worker(), context_.index(key)}});
  }

  void open_row(NodeId id) {
    bind_row_address(id);
    when_live(inner_, [&] { check_bounds(context_, id, ~1U); });
    if (is_paged(context_, graph_.nodes[id])) open_box(context_, id, ~1U);
  }

  VarId identity(NodeId id) {
    const Node& node = graph_.nodes[id];
    if (node.op == Op::matmul) return b_.literal(node.type, 0);
    const VarId neutral = b_.literal(node.type, identity_of(node.fn, node.type));
    // A sum of nothing is +0.
    const Integer has_terms = context_.has_elements(nest_.dims, inner_);
    if (node.fn != Fn::add || !is_float(node.type) || has_terms.constant() == 1) return neutral;
    const VarId is_true =
        b_.apply(Fn::cast, DType::boolean, {b_.from_index("", DType::i32, has_terms)});
    return b_.select(is_true, neutral, b_.literal(node.type, 0));
  }

  /// The reductions and scans, with the loops along their axes.
  void fold() {
    const bool has_lanes = !folded_.empty() && has_shapes_;
    const int lanes = has_lanes ? folded_.back().shape.register_lanes : 1;
    Evaluator results(context_);
    for (const NodeId id : nest_.outputs) {
      const Node& node = graph_.nodes[id];
      context_.at(id);
      if (!is_reduction(node) && node.op != Op::scan) continue;
      const VarId first =
          in_memory_ && lanes == 1 ? Evaluator(context_).value(result(id)) : identity(id);
      states_[id] = b_.accumulator(context_.name_of(id) + ".so_far", first,
                                   node.op == Op::scan ? 1 : lanes, nest_.holds_block);
    }
    when_live(inner_, [&] {
      for (const auto& [id, state] : states_) {
        if (graph_.nodes[id].op == Op::scan && graph_.nodes[id].operands.size() > 1)
          b_.add(Assign{state, Evaluator(context_).value(inputs_at(graph_, point(id)).back())});
      }
      loops(folded_, [&] { step(); });
    });
    for (const auto& [id, state] : states_) {
      const Node& node = graph_.nodes[id];
      if (node.op == Op::scan) continue;
      context_.at(id);
      const Fn fn = node.op == Op::matmul ? Fn::add : node.fn;
      VarId total = lanes == 1 ? b_.let("", node.type, 1, loops::Read{}, {state})
                               : b_.let("", node.type, 1, Fold{fn}, {state});
      if (in_memory_ && lanes > 1)
        total = b_.apply(fn, node.type, {Evaluator(context_).value(result(id)), total});
      program_.name_if_new(total, context_.name_of(id), !node.name.empty());
      results.define(result(id), total);
    }
    for (const NodeId id : nest_.epilogue) results.run(result(id));
    results.finish();
  }

  void step() {
    Evaluator evaluator(context_);
    for (const NodeId id : nest_.outputs) {
      switch (graph_.nodes[id].op) {
        case Op::reduce: reduce(evaluator, id); break;
        case Op::matmul: multiply(context_, evaluator, nest_, states_.at(id)); break;
        case Op::scan: scan(evaluator, id); break;
        default:
          for (std::int64_t step = 0; step < nest_.period; ++step)
            evaluator.run(at_step(graph_, result(id), 0, nest_.period, step));
      }
    }
    evaluator.finish();
  }

  void reduce(Evaluator& evaluator, NodeId id) {
    const Node& node = graph_.nodes[id];
    const Use term = inputs_at(graph_, point(id))[0];
    const bool sums_products =
        node.fn == Fn::add && !node.ordered && is_map(graph_.nodes[term.node], Fn::mul) &&
        context_.users[term.node].size() == 1 && !context_.schedule.is_output[term.node];
    std::vector<VarId> operands = evaluator.inputs(sums_products ? term : point(id));
    context_.at(id);
    b_.add(Accumulate{.accumulator = states_.at(id),
                      .fn = node.fn,
                      .operands = std::move(operands),
                      .in_order = node.ordered});
  }

  void scan(Evaluator& evaluator, NodeId id) {
    const DType type = graph_.nodes[id].type;
    const std::vector<Use> inputs = inputs_at(graph_, point(id));
    std::vector<VarId> operands = {evaluator.value(inputs[0])};
    if (inputs.size() == 3) operands.push_back(evaluator.value(inputs[1]));
    context_.at(id);
    VarId state = b_.let("", type, 1, loops::Read{}, {states_.at(id)});
    state = inputs.size() == 3
                ? b_.multiply_add(operands[0], state, operands[1])
                : b_.let("", type, 1, Apply{.fn = graph_.nodes[id].fn, .is_scan = true},
                         {state, operands[0]});
    b_.add(Assign{states_.at(id), state});
    evaluator.define(result(id), state);
  }

  Context& context_;
  Graph& graph_;
  Program& program_;
  Builder& b_;
  const Nest& nest_;
  std::uint32_t inner_;
  bool is_stage_;
  bool has_shapes_ = true;  ///< A walk of the windows takes one element at a time.
  bool in_memory_ = false;
  std::span<const NestLoop> kept_;
  std::span<const NestLoop> folded_;
  std::vector<Rows> ranges_;                  ///< Of each axis.
  std::uint32_t open_ = 0;                    ///< The axes whose loops have been entered.
  std::vector<detail::Prefetch> prefetches_;  ///< Those that are yet to be issued.
  std::map<NodeId, VarId> states_;
};

/// B is zero past its last step, but zero times what follows an odd row of A could be NaN.
void clear_odd_ends(Context& context, const Nest& nest, Rows rows) {
  Graph& graph = context.graph;
  const auto found = context.schedule.contractions.find(nest.outputs[0]);
  if (found == context.schedule.contractions.end() || found->second.product.depth() == 1 ||
      !is_float(found->second.product.a))
    return;
  const NodeId a = graph.nodes[nest.outputs[0]].operands[0];
  const IndexId length = graph.nodes[a].dims[1].length;
  if (!context.schedule.is_output[a] || !is_map(graph.nodes[a], Fn::cast)) return;
  context.b.when({mod(context.index(length), 2)}, [&] {
    const For loop = context.b.loop("row", rows.first, rows.first + rows.count, 1, rows.most);
    context.b.nest(loop, [&] {
      context.bind({AtomKind::axis, 0}, context.program.value_of(loop.counter));
      const Address end =
          value_address(context, {a, {own_coordinates(graph, nest.dims)[0], length}});
      context.b.add(Store{end, context.b.literal(graph.nodes[a].type, 0)});
    });
  });
}

}  // namespace

bool folds_in_memory(const Nest& nest, std::int64_t height) {
  return nest.reduced_block != 0 || (has_axis(nest.reduced, 0) && height < nest.dims[0].capacity);
}

void start_results(Context& context, const Nest& nest) {
  NestLowering(context, nest, false).start_results();
}

void lower_nest(Context& context, const Nest& nest, Rows rows, bool is_stage) {
  clear_odd_ends(context, nest, rows);
  NestLowering(context, nest, is_stage).run(rows);
}

}  // namespace tilewright::detail::loops
