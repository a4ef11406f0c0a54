// reduce and scan with the user's combiner. One that is a single addition, product or extreme is
// the graph's own operation. Any other is folded in order, with the rows side by side.
#include <fmt/core.h>

#include <algorithm>

#include <tilewright/language/combine.hpp>

#include "dsl/graph/query.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/reduce.hpp"
#include "dsl/trace/sequence.hpp"
#include "dsl/trace/tiles.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

/// A tile with fewer rows than fill the lanes has each cut into about this many runs, which the
/// combiner's associativity allows, unless they would be too short to repay joining them.
constexpr std::int64_t enough_rows = 8;
constexpr std::int64_t runs_in_row = 32;
constexpr std::int64_t shortest_run = 8;

/// The function, if the combiner is one that the graph folds with. It is tried in a trace of its
/// own, where anything that it captured is refused. The real trace reports true mistakes.
std::optional<Fn> plain_function(const Combining& job, Location where) {
  std::optional<Fn> found;
  const auto probe = [&] {
    Trace& trace = enter(where);
    const DType type = job.types[0];
    const Values given = {literal(trace, type, 0, 2), literal(trace, type, 0, 2)};
    const Operand result = job.combiner({hold(trace, {given[0]})}, {hold(trace, {given[1]})})[0];
    const DataTile tile = evaluate_as(trace, result, type);
    const Node& node = trace.graph.nodes[tile.value];
    if (node.op == Op::map && tile.predicate == none && trace.next_node() == 3 &&
        std::ranges::is_permutation(node.operands, given))
      found = node.fn;
  };
  try {
    if (job.types.size() == 1) detail::trace({{}, probe}, "", where, {}, Target::cpu());
  } catch (const Error&) {
    return {};
  }
  if (job.types[0] == DType::boolean && (found == Fn::bit_or || found == Fn::bit_and))
    return found == Fn::bit_or ? Fn::max : Fn::min;
  const bool folds = found == Fn::add || found == Fn::mul || found == Fn::max || found == Fn::min;
  return folds ? found : std::nullopt;
}

class Combination {
 public:
  Combination(Trace& trace, const Combining& job) : trace_(trace), job_(job), where_(trace.where) {
    read_values();
    axis_ = reducible_axis(trace, job.axis, static_cast<int>(dims_.size()));
    read_initials();
  }

  TileHandles run() {
    TileHandles results;
    const std::optional<Fn> fn = plain_function(job_, where_);
    const Values values = fn ? Values{built_in(*fn)} : in_order();
    for (std::size_t i = 0; i < job_.types.size(); ++i) {
      const DataTile result{values[i], both(trace_, job_.is_scan ? live_ : none, started_)};
      results.push_back(fn ? hold_in(trace_, result, Space::sbuf) : hold(trace_, result));
    }
    return results;
  }

 private:
  void read_values() {
    InstTile all = none;
    for (std::size_t i = 0; i < job_.values.size(); ++i) {
      const DataTile tile = evaluate_as(trace_, job_.values[i], job_.types[i]);
      values_.push_back(tile.value);
      live_ = both(trace_, live_, tile.predicate);
      is_ordered_ = is_ordered_ || tile.ordered;
      // It has the shape that they broadcast to, and `finish` drops it as unused.
      const InstTile shape = convert(trace_, tile.value, DType::boolean);
      all = both(trace_, all, shape);
    }
    dims_ = trace_.dims_of(all);
    for (InstTile& value : values_) value = fit(trace_, value, dims_);
    if (live_ != none) live_ = raise_rank(trace_, live_, static_cast<int>(dims_.size()));
  }

  void read_initials() {
    Dims dims = dims_;
    dims[axis_] = {1, trace_.constant(1)};
    for (std::size_t i = 0; i < job_.initials.size(); ++i) {
      const DataTile initial = evaluate_as(trace_, job_.initials[i], job_.types[i]);
      started_ = both(trace_, started_, initial.predicate);
      // The combiner never sees what lay in a dead element.
      const InstTile value = or_else(trace_, initial, 0);
      initials_.push_back(cut_to(trace_, dims, value, "initial value", "the result"));
    }
    // A row whose initial value is dead has no result.
    for (int d = 0; d < std::ssize(dims); ++d) {
      dims_[d].length =
          d == axis_ ? gated(trace_, dims_[d].length, dims[d].length) : dims[d].length;
    }
    for (InstTile& value : values_) value = fit(trace_, value, dims_);
  }

  InstTile built_in(Fn fn) {
    const DataTile tile{values_[0], live_, is_ordered_};
    if (job_.is_scan) return scan_along(trace_, fn, tile, initials_[0], axis_).value;
    // In order, the initial value must come first, which only a fold of our own can do.
    if (is_ordered_) return convert_anew(in_order()[0]);
    return map(trace_, fn, job_.types[0], {initials_[0], fold_along(trace_, fn, tile, axis_)});
  }

  InstTile convert_anew(InstTile value) {
    return map(trace_, Fn::cast, trace_.type_of(value), {value});
  }

  /// The user's combiner, on as many values as it knows of.
  Values call(const Values& a, const Values& b) {
    TileHandles left;
    TileHandles right;
    for (std::size_t i = 0; i < job_.types.size(); ++i) {
      left.push_back(hold(trace_, {a[i]}));
      right.push_back(hold(trace_, {b[i]}));
    }
    const std::vector<Operand> given = job_.combiner(left, right);
    enter(where_);
    Values results;
    for (std::size_t i = 0; i < given.size(); ++i) {
      const DataTile result = evaluate_as(trace_, given[i], job_.types[i]);
      if (result.predicate != none) {
        trace_.fail("bad-argument",
                    "what the combiner gives is masked, but a state cannot be dead. Mask the tile "
                    "that is combined, or choose with tw::where");
      }
      Dims dims = trace_.dims_of(a[i]);
      results.push_back(cut_to(trace_, dims, result.value, "combiner's result", "its operands"));
      if (dims != trace_.dims_of(a[i])) {
        trace_.fail("shape-mismatch",
                    "the combiner's result may have fewer live elements than its operands. Load "
                    "what it captures with the same slices as the tile");
      }
    }
    return results;
  }

  /// With a mask, the last value on each side says whether that side holds anything.
  Values call_if_live(const Values& a, const Values& b) {
    Values results = call(a, b);
    if (live_ == none) return results;
    for (std::size_t i = 0; i < results.size(); ++i) {
      const InstTile joined = map(trace_, Fn::select, job_.types[i], {a.back(), results[i], b[i]});
      results[i] = map(trace_, Fn::select, job_.types[i], {b.back(), joined, a[i]});
    }
    results.push_back(map(trace_, Fn::bit_or, DType::boolean, {a.back(), b.back()}));
    return results;
  }

  /// The combiner sees an initial value in place of each dead element, and never what lay there.
  void add_liveness() {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      const InstTile safe =
          map(trace_, Fn::select, job_.types[i], {live_, values_[i], initials_[i]});
      values_[i] = fit(trace_, safe, dims_);
    }
    values_.push_back(fit(trace_, live_, dims_));
    initials_.push_back(literal(trace_, DType::boolean, 1, static_cast<int>(dims_.size())));
  }

  Values in_order() {
    if (live_ != none) add_liveness();
    const Combiner combiner = [&](const Values& a, const Values& b) { return call_if_live(a, b); };
    const States states{job_.is_scan ? buffers_like(trace_, values_) : std::vector<BufferId>()};
    const Dim whole = dims_[axis_];
    Sequence rest{axis_, {1, trace_.constant(1)}, 0, trace_.constant(0), whole};
    std::int64_t rows = 1;
    for (int d = 0; d < std::ssize(dims_); ++d) rows *= d == axis_ ? 1 : dims_[d].capacity;
    Values state = initials_;
    if (!is_ordered_ && rows < enough_rows && whole.capacity >= runs_in_row * shortest_run)
      state = fold_runs(combiner, states, rest);
    state = fold_in_order(trace_, values_, rest, state, combiner, states);
    return job_.is_scan ? contents_of(trace_, states.buffers) : state;
  }

  /// Folds whole runs side by side, then their totals. `rest` becomes what is left of the row.
  Values fold_runs(const Combiner& combiner, const States& states, Sequence& rest) {
    Indices& indices = trace_.indices();
    const Dim whole = rest.count;
    // Runs that lie a large power of two apart would compete for one set of the cache.
    const std::int64_t size = (whole.capacity / runs_in_row) - (whole.capacity % 8192 == 0 ? 1 : 0);
    const Dim count{whole.capacity / size,
                    indices.binary(AtomKind::floor_div, whole.length, trace_.constant(size))};
    const Sequence runs{axis_, count, size, trace_.constant(0), {size, trace_.constant(size)}};
    const Sequence tails{axis_, count, size, trace_.constant(1), {size, trace_.constant(size - 1)}};
    const Values totals =
        fold_in_order(trace_, values_, tails, heads_of(trace_, values_, runs), combiner);
    const States starts{job_.is_scan ? buffers_like(trace_, totals) : std::vector<BufferId>(),
                        true};
    rest.count = count;
    const Values state = fold_in_order(trace_, totals, rest, initials_, combiner, starts);
    if (job_.is_scan)
      fold_in_order(trace_, values_, runs, contents_of(trace_, starts.buffers), combiner, states);
    rest.first = indices.scale(count.length, size);
    rest.count = {size, indices.sub(whole.length, rest.first)};
    return state;
  }

  Trace& trace_;
  const Combining& job_;
  Location where_;
  Values values_;
  Values initials_;
  InstTile live_ = none;
  InstTile started_ = none;  ///< The rows whose initial values are live, if those are masked.
  bool is_ordered_ = false;
  Dims dims_;
  int axis_ = 0;
};

}  // namespace

TileHandles combine(const Combining& job, Location where) {
  return Combination(enter(where), job).run();
}

}  // namespace tilewright::detail::lang
