// parallel_reduce. The range is cut into runs of neighbouring iterations, whose number owes nothing
// to the threads. Each run combines its own tiles in order, and leaves the result in scratch:
//
//   parallel_for (run)
//     serial_for (the run's iterations)  partial = combiner(partial, body())
//     partials[run] = partial
//   serial_for (run)  total = combiner(total, partials[run])
//
// It is traced as one run of a parallel loop over the whole range, so that the planner checks what
// the user wrote. Each loop's `planned` form is what runs.
#include <algorithm>

#include <tilewright/language/kernel_tensor.hpp>
#include <tilewright/language/parallel_reduce.hpp>

#include "dsl/trace/access.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

using TileCombiner = std::function<Operand(TileHandle, TileHandle)>;

/// Many runs share out evenly, but one thread has to combine them all, so large tiles get fewer.
std::int64_t most_runs(const Dims& dims, DType type) {
  std::int64_t runs = (std::int64_t{4} << 20) / size_of(type);
  for (const Dim& dim : dims) runs /= std::max<std::int64_t>(dim.capacity, 1);
  return std::clamp<std::int64_t>(runs, 32, 256);
}

struct Runs {
  IndexId count = none;
  IndexId is_under_way = none;  ///< Zero in a run's first iteration.
};

/// Cuts a nest of loops into at most `most` runs, and has the loop `outer` go over those.
Runs cut_into_runs(Trace& trace, LoopId outer, const std::vector<LoopId>& nest, std::int64_t most) {
  using enum AtomKind;
  Indices& x = trace.indices();
  const IndexId zero = x.constant(0);
  const IndexId one = x.constant(1);
  const auto ceil_div = [&](IndexId a, IndexId b) {
    return x.add(x.binary(floor_div, x.sub(a, one), b), one);
  };
  // Loop d has `trips[d]` trips, and each holds `points[d + 1]` iterations.
  std::vector<IndexId> trips(nest.size());
  std::vector<IndexId> points(nest.size() + 1, one);
  for (std::size_t d = nest.size(); d-- > 0;) {
    const Loop& loop = trace.graph.loops[nest[d]];
    const IndexId span = x.sub(x.binary(max, loop.end, loop.begin), loop.begin);
    trips[d] = ceil_div(span, x.constant(loop.step));
    points[d] = x.binary(mul, trips[d], points[d + 1]);
  }
  Runs runs{x.binary(min, points[0], x.constant(most)), zero};
  trace.graph.loops[outer].planned = {true, zero, runs.count};

  const IndexId run = x.leaf(loop_start, outer);
  const IndexId share = x.binary(floor_div, points[0], x.constant(most));
  const IndexId longer = x.binary(mod, points[0], x.constant(most));
  const IndexId length = x.add(share, x.binary(less, run, longer));
  // Where the run starts, counted from the first iteration of the loop at hand.
  IndexId from = x.add(x.binary(mul, run, share), x.binary(min, run, longer));
  for (std::size_t d = 0; d < nest.size(); ++d) {
    Loop& loop = trace.graph.loops[nest[d]];
    const IndexId first = x.binary(max, x.binary(floor_div, from, points[d + 1]), zero);
    const IndexId last = x.binary(min, ceil_div(x.add(from, length), points[d + 1]), trips[d]);
    // Spelled so, the bounds show the scheduler how long a run can be.
    const IndexId span = x.scale(x.binary(min, x.sub(last, first), length), loop.step);
    const IndexId begin = x.add(loop.begin, x.scale(first, loop.step));
    loop.planned = {false, begin, x.add(begin, x.binary(min, span, x.sub(loop.end, begin)))};
    const IndexId start = x.leaf(loop_start, nest[d]);
    runs.is_under_way = x.binary(max, runs.is_under_way, x.binary(less, begin, start));
    const IndexId trip = x.binary(floor_div, x.sub(start, loop.begin), x.constant(loop.step));
    from = x.sub(from, x.binary(mul, trip, points[d + 1]));
  }
  return runs;
}

class ParallelReduction {
 public:
  ParallelReduction(const Operand& initial, DType type, const TileCombiner& combiner,
                    Location where)
      : trace_(enter(where)),
        type_(type),
        combiner_(combiner),
        where_(where),
        total_(make_tile(initial, type, std::nullopt, where)),
        initial_(read_variable(trace_, total_).value),
        dims_(trace_.dims_of(initial_)),
        shape_(shape_of(view_of(total_, false, where), where)),
        most_runs_(most_runs(dims_, type)),
        partials_(one_for_each_run(type, "partials")),
        reached_by_run_(one_for_each_run(DType::boolean, "reached")) {}

  TileHandle run(const std::function<Operand(Scope&)>& body) {
    const IndexId runs = reduce_runs(body);
    Scope scope(where_);
    const Index run = scope.loop(Index(traced(trace_, runs, trace_.block())), false);
    DataTile partial{contents(slot(partials_, run))};
    if (reached_) partial.predicate = contents(slot(reached_by_run_, run));
    put_live(root_of(trace_, total_), combine(read_variable(trace_, total_), partial));
    return total_;
  }

 private:
  ViewHandle one_for_each_run(DType type, const char* name) {
    std::vector<TileSize> sizes = shape_.sizes();
    sizes[0] = par_dim(sizes[0]);
    sizes.insert(sizes.begin(), most_runs_);
    return allocate(sizes, type, Space::hbm, {.name = name}, where_);
  }

  View slot(const ViewHandle& tensor, const Index& run) {
    return cut(trace_, *tensor, {run}, true);
  }
  InstTile contents(const View& view) { return read_view(trace_, view).value; }
  void put(const View& view, InstTile value) {
    write_view(trace_, view, {value}, none, std::nullopt);
  }
  InstTile select(InstTile condition, InstTile a, InstTile b) {
    return map(trace_, Fn::select, trace_.type_of(a), {condition, a, b});
  }
  /// A select is cheaper than a masked store.
  void put_live(const View& view, const DataTile& tile) {
    put(view,
        tile.predicate == none ? tile.value : select(tile.predicate, tile.value, contents(view)));
  }

  /// The operand in the type and the capacities of the initial tile.
  DataTile conformed(const Operand& operand, std::string_view role) {
    enter(where_);
    DataTile tile = evaluate_as(trace_, operand, type_);
    Dims dims = dims_;
    tile.value = cut_to(trace_, dims, tile.value, role, "the initial tile");
    tile.value = fit(trace_, tile.value, dims);
    if (tile.predicate != none)
      tile.predicate = raise_rank(trace_, tile.predicate, static_cast<int>(dims.size()));
    return tile;
  }

  DataTile combine(const DataTile& earlier, const DataTile& later) {
    return conformed(combiner_(hold(trace_, earlier), hold(trace_, later)), "combiner's result");
  }

  /// Returns how many runs there are.
  IndexId reduce_runs(const std::function<Operand(Scope&)>& body) {
    Scope scope(where_);
    const auto outer = static_cast<LoopId>(trace_.graph.loops.size());
    const Index run = scope.loop(1, true);
    const View partial = *allocate(shape_, type_, Space::sbuf, {.name = "partial"}, where_);
    trace_.graph.buffers[partial.buffer].carried = true;
    // This is never part of the result. It only gives the combiner something sound to start on.
    put(partial, initial_);
    const IndexId runs = add_iterations(outer, partial, body);
    put(slot(partials_, run), contents(partial));
    if (reached_) put(slot(reached_by_run_, run), contents(*reached_));
    return runs;
  }

  IndexId add_iterations(LoopId outer, const View& partial,
                         const std::function<Operand(Scope&)>& body) {
    const std::size_t depth = trace_.open.size();
    Scope scope(where_);
    const DataTile tile = conformed(body(scope), "body's result");
    std::vector<LoopId> nest;
    for (std::size_t d = depth; d < trace_.open.size(); ++d)
      nest.push_back(trace_.graph.nodes[trace_.graph.blocks[trace_.open[d]].owner].loop());
    const Runs runs = cut_into_runs(trace_, outer, nest, most_runs_);

    // There is no identity to start from, so the first live element at each position is copied.
    const bool is_whole = tile.predicate == none && trace_.dims_of(tile.value) == dims_;
    const InstTile has_earlier =
        is_whole ? materialise(trace_, {runs.is_under_way, DType::boolean}, unit_dims(trace_, 2))
                 : note_reached(tile, partial.scope, runs.is_under_way);
    put_live(partial, combine({contents(partial)}, tile));
    put_live(partial, {select(has_earlier, contents(partial), tile.value), tile.predicate});
    return runs.count;
  }

  /// Adds the tile's live positions to those that the run has reached, and returns the old ones.
  InstTile note_reached(const DataTile& tile, BlockId run_body, IndexId is_under_way) {
    Buffer buffer;
    buffer.name = "reached_so_far";
    buffer.type = DType::boolean;
    buffer.space = Space::sbuf;
    buffer.dims = dims_;
    buffer.scope = run_body;
    buffer.where = where_;
    const BufferId id = trace_.add(std::move(buffer));
    trace_.own_copies.emplace(run_body, id);
    const View& reached = reached_.emplace(root_of(trace_, id));
    when(
        !Index(traced(trace_, is_under_way, trace_.block())),
        [&] { put(reached, literal(trace_, DType::boolean, 0, 2)); }, where_);
    const InstTile before = contents(reached);
    const InstTile live = literal(trace_, DType::boolean, 1, 2);
    put_live(reached, {fit(trace_, live, trace_.dims_of(tile.value)), tile.predicate});
    return before;
  }

  Trace& trace_;
  DType type_;
  const TileCombiner& combiner_;
  Location where_;
  TileHandle total_;
  InstTile initial_;
  Dims dims_;
  TileShape shape_;
  std::int64_t most_runs_;
  ViewHandle partials_;
  // Only a body whose tile may have dead elements needs these two.
  ViewHandle reached_by_run_;
  std::optional<View> reached_;
};

}  // namespace

TileHandle parallel_reduce(const Operand& initial, DType type,
                           const std::function<Operand(Scope&)>& body, const TileCombiner& combiner,
                           Location where) {
  return ParallelReduction(initial, type, combiner, where).run(body);
}

}  // namespace tilewright::detail::lang
