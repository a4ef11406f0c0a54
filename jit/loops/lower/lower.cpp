#include "jit/loops/lower/lower.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "jit/loops/lower/calls.hpp"
#include "jit/loops/lower/evaluator.hpp"
#include "jit/loops/lower/memory.hpp"
#include "jit/loops/lower/nest.hpp"
#include "jit/rewrite/access.hpp"
#include "jit/schedule/reads.hpp"

namespace tilewright::detail::loops {
namespace {

using Action = std::function<void()>;

class StepLowering {
 public:
  explicit StepLowering(Context& context)
      : context_(context),
        schedule_(context.schedule),
        graph_(context.graph),
        program_(context.program),
        b_(context.b) {}

  void lower_block(const std::vector<BlockId>& blocks, const std::vector<Step>& steps) {
    for (const BlockId block : blocks) {
      for (const NodeId id : graph_.blocks[block].nodes) {
        const Node& node = graph_.nodes[id];
        context_.at(id);
        if (node.op == Op::constant && !is_look_up(node)) {
          context_.constants[id] = context_.pointer(context_.name_of(id) + ".data", node.type,
                                                    context_.memory_of_value(id), false);
          b_.add(Data{context_.constants[id], node.bytes()});
        }
        if (node.op != Op::declare) continue;
        const auto found = schedule_.whole.buffers.find(graph_.nodes[id].declared());
        if (found != schedule_.whole.buffers.end())
          allocate_buffer(context_, found->first, found->second);
      }
    }
    allocate_wholes(steps);
    lower(steps);
  }

 private:
  /// Of the values that these steps make, but for those that have slots.
  void allocate_wholes(const std::vector<Step>& steps, NodeId in_slots = none) {
    for (const Step& step : steps) {
      if (const auto* cached = std::get_if<Cached>(&step.what))
        allocate_wholes(step.body, cached->slot == none ? none : cached->value);
      for (const NodeId id : outputs_of(step)) {
        context_.at(id);
        if (id != in_slots && schedule_.whole.values.contains(id))
          allocate_value(context_, id, schedule_.whole.values.at(id));
      }
    }
  }

  void lower(const std::vector<Step>& steps) {
    for (const Step& step : steps)
      std::visit([&](const auto& what) { lower(step, what); }, step.what);
  }

  void lower(const Step& /*step*/, const detail::Check& check) {
    context_.at(check.node);
    b_.when({context_.has_elements(graph_.nodes[check.node].dims)},
            [&] { check_bounds(context_, check.node, ~0U); });
  }

  /// Runs `work` with the step's accesses to paged tensors translated.
  void with_boxes(const Step& step, const Action& work) {
    if (!schedule_.options.paged) return work();
    const std::vector<NodeId> outputs = outputs_of(step);
    std::set<NodeId> accesses(outputs.begin(), outputs.end());
    for (const detail::Read* read : effects_of(schedule_, outputs).reads) {
      if (read->from_buffer) accesses.insert(read->use.node);
    }
    std::erase_if(accesses, [&](NodeId id) { return !is_paged(context_, graph_.nodes[id]); });
    const auto has_reach = [&](NodeId id, Reach reach) {
      return reach_of(graph_, graph_.nodes[id]) == reach;
    };
    Integer adjoin = program_.constant(1);
    for (const NodeId id : accesses) {
      if (has_reach(id, Reach::tile)) open_box(context_, id, ~0U);
      if (has_reach(id, Reach::guarded)) adjoin = both(adjoin, map_guarded(context_, id));
    }
    b_.when({adjoin}, work, [&] {
      context_.walks_windows = true;
      work();
      context_.walks_windows = false;
    });
    for (const NodeId id : accesses) {
      if (has_reach(id, Reach::tile)) close_box(context_, id);
    }
  }

  void lower(const Step& step, const RowGroup& group) {
    context_.at(group.nests[0].outputs[0]);
    Integer holds = program_.constant(1);
    for (const auto& [stride, value] : group.strides)
      holds =
          both(holds,
               equal(context_.index(graph_.indices.leaf(stride.kind, stride.a, stride.b)), value));
    const auto assuming = [&] {
      for (const auto& [stride, value] : group.strides)
        context_.bind(stride, program_.constant(value));
      with_boxes(step, [&] { lower_group(group); });
      for (const auto& [stride, value] : group.strides) context_.unbind(stride);
    };
    b_.when(
        {is_false(holds), true}, [&] { lower_group(std::get<RowGroup>(step.body[0].what)); },
        assuming);
    for (const NodeId id : outputs_of(step)) {
      if (schedule_.streaming.contains(id))
        b_.when({context_.index(schedule_.streaming.at(id))}, [&] { b_.add(Fence{true}); });
    }
  }

  void allocate_locals(const RowGroup& group) {
    for (const auto& [id, storage] : group.local.values) {
      context_.at(id);
      allocate_value(context_, id, storage);
    }
    for (const auto& [id, storage] : group.local.buffers) allocate_buffer(context_, id, storage);
    context_.at(group.nests[0].outputs[0]);
  }

  void lower_group(const RowGroup& group) {
    context_.group = &group;
    for (const Nest& nest : group.nests) {
      if (nest.reduced_block == 0 && folds_in_memory(nest, group.height))
        start_results(context_, nest);
    }
    if (group.is_skewed()) return lower_skewed(group);
    const Dim& rows = group.nests[0].dims[0];
    const Integer length = context_.index(rows.length);
    const auto lower_rows = [&](Rows some, bool may_be_none) {
      allocate_locals(group);
      context_.bind(first_row, some.first);
      for (const Nest& nest : group.nests) {
        const bool needs_rows = may_be_none && !has_axis(nest.reduced, 0);
        b_.when({needs_rows ? context_.has_elements({rows}) : program_.constant(1)},
                [&] { lower_nest(context_, nest, some, false); });
      }
    };
    if (group.height >= rows.capacity)
      return lower_rows({program_.constant(0), length, rows.capacity}, true);
    context_.at(group.nests[0].outputs[0]);
    For loop = b_.loop(group.height == 1 ? "row" : "rows", program_.constant(0), length,
                       group.height, rows.capacity);
    if (!context_.walks_windows) loop.shape = group.shape;
    b_.nest(loop, [&] {
      const Integer first = program_.value_of(loop.counter);
      const bool is_even = length.multiple() % group.height == 0;
      lower_rows(
          {first, is_even ? program_.constant(group.height) : min(length - first, group.height),
           group.height},
          false);
    });
  }

  /// On each trip, every nest that has a row so far ahead does that row.
  void lower_skewed(const RowGroup& group) {
    allocate_locals(group);
    Integer begin = program_.constant(0);
    Integer end = begin;
    for (const Nest& nest : group.nests) {
      begin = min(begin, -nest.lead);
      end = max(end, context_.index(nest.dims[0].length) - nest.lead);
    }
    const For loop = b_.loop("row", begin, end, 1, INT64_MAX);
    b_.nest(loop, [&] {
      for (auto first = group.nests.begin(); first != group.nests.end();) {
        const auto last = std::find_if(first, group.nests.end(), [&](const Nest& nest) {
          return nest.lead != first->lead || nest.dims[0] != first->dims[0];
        });
        const Integer row = program_.value_of(loop.counter) + first->lead;
        const Integer lives = both(less(program_.constant(-1), row),
                                   less(row, context_.index(first->dims[0].length)));
        context_.at(first->outputs[0]);
        b_.nest(
            If{.condition = lives, .is_stage = !group.stages.empty() && !context_.walks_windows},
            [&] {
              for (; first != last; ++first) {
                const bool is_stage =
                    std::ranges::count(group.stages, first - group.nests.begin()) > 0;
                lower_nest(context_, *first, {row, program_.constant(1), 1}, is_stage);
              }
            });
      }
    });
  }

  void lower(const Step& step, const Cached& cached) {
    if (cached.slot == none) return lower(step.body);
    const DType type = graph_.nodes[cached.value].type;
    const Storage& storage = schedule_.whole.values.at(cached.value);
    const std::int64_t elements = round_up(storage.elements, cache_line / size_of(type));
    const int memory = context_.memory_of_value(cached.value);
    context_.at(cached.value);
    // Trips that find no room share the last slot.
    const Integer slot = max(min(context_.index(cached.slot), cached.slots - 1), 0);
    const VarId slots = context_.allocate(context_.name_of(cached.value) + ".tile", type, memory,
                                          elements * cached.slots, Arena::kept);
    context_.values[cached.value] = {
        context_.pointer_at(slots, program_.value_of(slots) + (slot * (elements * size_of(type)))),
        &storage};

    std::vector<Integer> key = {program_.constant(1)};
    for (const IndexId part : cached.key) key.push_back(context_.index(part));
    const VarId tags =
        context_.allocate("tags", DType::i64, memory, std::ssize(key) * cached.slots, Arena::tags);
    const auto tag = [&](std::size_t i) { return Address{tags, (slot * key.size()) + i}; };
    Integer is_kept = program_.constant(1);
    for (std::size_t i = 0; i < key.size(); ++i)
      is_kept = both(is_kept,
                     equal(program_.value_of(b_.let("tag", DType::i64, 1, Load{tag(i)})), key[i]));
    b_.when({is_false(is_kept)}, [&] {
      lower(step.body);
      context_.at(cached.value);
      for (std::size_t i = 0; i < key.size(); ++i)
        b_.add(Store{tag(i), b_.from_index("", DType::i64, key[i])});
    });
  }

  void lower(const Step& step, const Single& single) {
    const Node& node = graph_.nodes[single.node];
    with_boxes(step, [&] {
      context_.at(single.node);
      if (node.op == Op::to_index) return read_index(single.node, node.operands[0]);
      node.op == Op::print ? call_print(context_, single.node) : call_sort(context_, single.node);
    });
  }

  void read_index(NodeId id, NodeId tile) {
    const Node& node = graph_.nodes[tile];
    const VarId kept = b_.accumulator("index", b_.literal(node.type, 0), 1);
    b_.when({context_.has_elements(node.dims)}, [&] {
      b_.add(Assign{kept, Evaluator(context_).value({tile, own_coordinates(graph_, node.dims)})});
    });
    context_.bind(
        {AtomKind::from_tile, id},
        program_.value_of(b_.let(context_.name_of(id), node.type, 1, loops::Read{}, {kept})));
  }

  /// Counting trips, not indices, keeps bounds near the ends of int64 from overflowing.
  Integer trips_of(LoopId id) {
    const Loop& loop = graph_.loops[id];
    const Integer begin = context_.index(loop.begin);
    const Integer end = context_.index(loop.end);
    if (const Interval span = (end - begin).range();
        span.low > INT64_MIN && span.high < INT64_MAX - loop.step)
      return max(floor_div(end - begin + (loop.step - 1), loop.step), 0);
    const VarId gap = b_.from_index("", DType::u64, end - begin - 1);
    const VarId later = b_.apply(Fn::div, DType::u64, {gap, b_.literal(DType::u64, loop.step)});
    return (program_.value_of(later) + 1) * less(begin, end);
  }

  /// Names an expression, with what the graph knows of it.
  Integer define(Atom leaf, std::string name, Integer value) {
    if (!value.constant()) {
      const VarId named = program_.add({.name = std::move(name),
                                        .range = range_of_atom(graph_, leaf),
                                        .multiple = value.multiple(),
                                        .is_length = leaf.kind == AtomKind::loop_length});
      b_.add(Let{named, FromIndex{value}});
      value = program_.value_of(named);
    }
    context_.bind(leaf, value);
    return value;
  }

  void enter(LoopId id, Integer trip) {
    const Loop loop = graph_.loops[id];
    const Integer start = define({AtomKind::loop_start, id}, fmt::format("i{}", id),
                                 context_.index(loop.begin) + (trip * loop.step));
    define(
        {AtomKind::loop_length, id}, fmt::format("i{}.len", id),
        loop.step == 1 ? program_.constant(1) : min(context_.index(loop.end) - start, loop.step));
  }

  void lower(const Step& step, const Control& control) {
    const Node& node = graph_.nodes[control.node];
    context_.at(control.node);
    const auto lower_body = [&] { lower_block({node.body}, step.body); };
    if (node.op == Op::when) {
      return b_.when({context_.index(node.index)}, lower_body, [&] {
        if (is_condition_of_loop(graph_, control.node)) b_.add(Break{});
      });
    }
    if (!graph_.loops[node.loop()].is_while) return lower_serial(control, step.body);
    b_.nest(b_.loop("trip", program_.constant(0), program_.constant(INT64_MAX), 1, INT64_MAX), [&] {
      const auto is_parallel = [&](LoopId id) { return graph_.loops[id].parallel; };
      if (std::ranges::any_of(loops_around(graph_, node.block), is_parallel)) leave_after_fault();
      lower_body();
    });
  }

  void lower_serial(const Control& control, const std::vector<Step>& steps) {
    const BlockId body = graph_.nodes[control.node].body;
    const LoopId id = graph_.nodes[control.node].loop();
    const Loop loop = graph_.loops[id];
    const Integer count = context_.index(loop.end) - context_.index(loop.begin);
    if (!control.often_runs_once || count.range().low == INT64_MIN)
      return lower_loops({id}, 0, steps);
    const auto once = [&] {
      context_.bind({AtomKind::loop_start, id}, context_.index(loop.begin));
      define({AtomKind::loop_length, id}, fmt::format("i{}.len", id), count);
      lower_block({body}, steps);
    };
    b_.when(
        {less(program_.constant(loop.step), count), true}, [&] { lower_loops({id}, 0, steps); },
        [&] { b_.when({less(program_.constant(0), count)}, once); });
  }

  /// The loop may be waiting for something that a worker which has stopped will never do.
  void leave_after_fault() {
    const VarId flag = context_.pointer("faulted", DType::u8, none, false);
    b_.add(Let{flag, FromIndex{context_.worker(offsetof(Worker, faulted))}});
    const Integer is_set =
        program_.value_of(b_.let("", DType::u8, 1, Load{{flag, program_.constant(0)}, none, true}));
    b_.add(Check{is_set, is_set, program_.constant(1), FaultKind::none});
  }

  void lower(const Step& step, const Grid& grid) { lower_loops(grid.loops, grid.work, step.body); }

  /// One loop over the points of nested ones.
  void lower_loops(const std::vector<LoopId>& ids, std::int64_t work,
                   const std::vector<Step>& steps) {
    context_.at(graph_.loops[ids[0]].node);
    Integer points = program_.constant(1);
    std::vector<BlockId> blocks;
    std::string name;
    for (const LoopId id : ids) {
      points = points * trips_of(id);
      blocks.push_back(graph_.nodes[graph_.loops[id].node].body);
      name += fmt::format("i{}.", id);
    }
    For loop = b_.loop(name + "trip", program_.constant(0), points, 1, INT64_MAX);
    loop.work = work;
    b_.nest(loop, [&] {
      Integer point = program_.value_of(loop.counter);
      for (std::size_t i = ids.size(); i-- > 1;) {
        const Integer trips = max(trips_of(ids[i]), 1);
        enter(ids[i], mod(point, trips));
        point = floor_div(point, trips);
      }
      enter(ids[0], point);
      lower_block(blocks, steps);
    });
  }

  Context& context_;
  Schedule& schedule_;
  Graph& graph_;
  Program& program_;
  Builder& b_;
};

}  // namespace

Program lower(Schedule& schedule) {
  Program program;
  program.name = schedule.graph.name;
  program.where = schedule.graph.where;
  program.options = schedule.options;
  for (const Remark& remark : schedule.remarks) program.remark(remark);
  Context context(schedule, program);
  map_arguments(context);
  StepLowering(context).lower_block({0}, schedule.steps);
  return program;
}

}  // namespace tilewright::detail::loops
