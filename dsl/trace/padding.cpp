#include "dsl/trace/padding.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include <tilewright/language/edge.hpp>

#include "dsl/graph/query.hpp"
#include "dsl/trace/access.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/true_value.hpp"
#include "dsl/trace/values.hpp"

namespace tilewright::detail::lang {
namespace {

/// Turns expressions in a view's axes and address into tiles.
class MaskBuilder {
 public:
  MaskBuilder(Trace& trace, const View& view, const Dims& dims)
      : trace_(trace), view_(view), dims_(dims) {}

  /// Where each of them is 1, or `none` if that is everywhere.
  InstTile all_of(const std::vector<IndexId>& conditions) {
    InstTile result = none;
    for (const IndexId id : conditions) {
      if (range_of(trace_.graph, specialised(trace_, id), dims_).low > 0) continue;
      result = both(trace_, result, tile_of(id, DType::boolean));
    }
    return result;
  }

 private:
  InstTile tile_of(IndexId id, DType type) {
    Indices& indices = trace_.indices();
    if (!indices.mentions(id, AtomKind::address)) {
      Dims dims = unit_dims(trace_, view_.rank());
      for (const Atom leaf : indices.leaves(id)) {
        if (leaf.kind == AtomKind::axis) dims[leaf.a] = dims_[leaf.a];
      }
      return materialise(trace_, {id, type}, dims);
    }
    // No index node can read the address, so the expression is spelled out on its tile.
    const Affine sum = indices[id];
    InstTile total = tile_of(trace_.constant(sum.constant), DType::i64);
    for (const Term& term : sum.terms) {
      const InstTile scale = tile_of(trace_.constant(term.scale), DType::i64);
      const InstTile part = map(trace_, Fn::mul, DType::i64, {tile_of_atom(term.atom), scale});
      total = map(trace_, Fn::add, DType::i64, {total, part});
    }
    return convert(trace_, total, type);
  }

  InstTile tile_of_atom(AtomId id) {
    const Atom atom = trace_.indices().atom(id);
    const auto of_both = [&](Fn fn, DType type) {
      const InstTile result =
          map(trace_, fn, type, {tile_of(atom.a, DType::i64), tile_of(atom.b, DType::i64)});
      return convert(trace_, result, DType::i64);
    };
    switch (atom.kind) {
      case AtomKind::address: return convert(trace_, address_of(trace_, view_), DType::i64);
      case AtomKind::mul: return of_both(Fn::mul, DType::i64);
      case AtomKind::floor_div: return of_both(Fn::floor_div, DType::i64);
      case AtomKind::mod: return of_both(Fn::mod, DType::i64);
      case AtomKind::min: return of_both(Fn::min, DType::i64);
      case AtomKind::max: return of_both(Fn::max, DType::i64);
      case AtomKind::less: return of_both(Fn::less, DType::boolean);
      case AtomKind::equal: return of_both(Fn::equal, DType::boolean);
      default: return tile_of(trace_.indices().of_atom(id), DType::i64);
    }
  }

  Trace& trace_;
  const View& view_;
  const Dims& dims_;
};

/// What an address must meet for its element not to be skipped.
std::vector<IndexId> unskipped(Trace& trace, const View& view) {
  Indices& indices = trace.indices();
  std::vector<IndexId> conditions;
  for (const Bound& bound : view.bounds) {
    if (!view.skip_out_of_range || !indices.mentions(bound.index, AtomKind::address)) continue;
    conditions.push_back(indices.binary(AtomKind::less, trace.constant(-1), bound.index));
    conditions.push_back(indices.binary(AtomKind::less, bound.index, bound.size));
  }
  return conditions;
}

/// The edges' mask hides all that is outside the tensor, even past the padding. So a load that
/// nothing uses, and which has only the user's mask, checks the subscript.
void check_subscript(Trace& trace, View view, const DataTile& mask) {
  if (view.bounds.empty()) return;
  view.buffer = probe_for(trace, view.buffer);
  view.type = trace.graph.buffers[view.buffer].type;
  view.indices.assign(2, trace.constant(0));
  view.offset = trace.constant(0);
  view.block = none;
  view.read_bounds.clear();
  read_view(trace, std::move(view), mask);
}

InstTile either_fill(Trace& trace, InstTile condition, InstTile a, InstTile b) {
  const Node& first = trace.graph.nodes[a];
  const Node& second = trace.graph.nodes[b];
  if (first.op == Op::literal && second.op == Op::literal && first.bits() == second.bits())
    return a;
  return map(trace, Fn::select, trace.type_of(a), {condition, a, b});
}

}  // namespace

DataTile read_padded(Trace& trace, View view, Dims dims, const DataTile& mask,
                     const DataTile& fill) {
  const std::vector<Padding> edges = std::exchange(view.constant_edges, {});
  const std::string name = describe(trace, view);
  DataTile wanted{cut_to(trace, dims, mask.value, "mask", name), mask.predicate};
  InstTile unwanted = cut_to(trace, dims, fill.value, "fill", name);
  MaskBuilder masks(trace, view, dims);

  // As in NumPy, a corner has the value of the dimension that was padded last.
  InstTile inside = none;
  InstTile outside = none;
  for (const Padding& edge : edges) {
    const InstTile own = masks.all_of(edge.conditions);
    if (own == none) continue;
    const InstTile value = evaluate_as(trace, edge.value, view.type).value;
    outside = outside == none ? value : either_fill(trace, own, outside, value);
    inside = both(trace, inside, own);
  }
  if (inside == none) return read_view(trace, view, mask, fill);

  wanted.value = both(trace, wanted.value, masks.all_of(unskipped(trace, view)));
  check_subscript(trace, view, wanted);
  if (wanted.value != none) {
    if (unwanted == none) unwanted = literal(trace, view.type, 0, 2);
    outside = either_fill(trace, wanted.value, outside, unwanted);
  }
  wanted.value = both(trace, wanted.value, inside);
  return read_view(trace, view, wanted, {outside, fill.predicate});
}

/// Pads one axis of a view.
struct Padder {
  using Kind = Edge::Kind;

  Trace& trace;
  View view;
  int axis;
  std::int64_t before;
  std::int64_t after;

  View apply(const Edge& edge) && {
    Indices& indices = trace.indices();
    view.is_padded = true;
    const bool is_constant = edge.kind_ == Kind::constant;
    if (is_constant) check_value(edge.value_);
    if (before == 0 && after == 0) return std::move(view);

    const IndexId size = specialised(trace, view.axes[axis].length);
    const IndexId position = indices.sub(trace.axis(axis), trace.constant(before));
    // An empty dimension has nothing to repeat, and stays empty.
    const IndexId one = trace.constant(1);
    const IndexId grows = is_constant ? one : shorter(trace, size, one);
    std::vector<Axis> axes = view.axes;
    Axis& padded = axes[axis];
    padded.length = indices.add(size, indices.scale(grows, before + after));
    if (padded.capacity && (is_constant || padded.capacity != 0))
      *padded.capacity += before + after;

    std::vector<IndexId> values(axes.size());
    for (int d = 0; d < view.rank(); ++d) values[d] = trace.axis(d);
    if (is_constant) {
      pad_with_constant(std::move(axes), values, position, size, edge.value_);
    } else {
      values[axis] = repeated(edge.kind_, position, size);
      remap(trace, view, std::move(axes), values);
    }
    return std::move(view);
  }

 private:
  void check_value(const Operand& value) {
    if (!is_weak(value)) {
      trace.fail("bad-argument", fmt::format("the constant edge of {} must be a number, a Scalar "
                                             "or an Index. For a tile, use load(ref, mask, fill)",
                                             describe(trace, view)));
    }
    evaluate_as(trace, value, view.type);
  }

  IndexId clamped(IndexId position, IndexId size) {
    Indices& indices = trace.indices();
    const IndexId last = indices.sub(size, trace.constant(1));
    if (after > 0) position = indices.binary(AtomKind::min, position, last);
    return before > 0 ? indices.binary(AtomKind::max, position, trace.constant(0)) : position;
  }

  /// The position of the element that stands at `position`.
  IndexId repeated(Kind kind, IndexId position, IndexId size) {
    Indices& indices = trace.indices();
    if (size == trace.constant(1)) return trace.constant(0);
    if (kind == Kind::nearest) return clamped(position, size);
    if (kind == Kind::wrap) return indices.binary(AtomKind::mod, position, size);
    const IndexId last = indices.sub(size, trace.constant(1));
    if (at_most(trace, trace.constant(std::max(before, after)), last)) {
      return indices.sub(indices.scale(clamped(position, size), 2), position);
    }
    // Mirror images follow one another. One element has a period of 0, and the remainder is 0.
    const IndexId phase = indices.binary(AtomKind::mod, position, indices.scale(last, 2));
    return indices.sub(indices.scale(indices.binary(AtomKind::min, phase, last), 2), phase);
  }

  void pad_with_constant(std::vector<Axis> axes, std::vector<IndexId>& values, IndexId position,
                         IndexId size, const Operand& value) {
    Indices& indices = trace.indices();
    // What the old subscripts ask along this axis, they ask only of elements that are read. A proof
    // knows nothing of masks, so it is told that those lie inside.
    std::erase_if(view.bounds, [&](const Bound& bound) {
      if (std::ranges::count(indices.leaves(bound.index), Atom{AtomKind::axis, axis}) == 0) {
        return false;
      }
      view.read_bounds.push_back(bound);
      return true;
    });
    values[axis] = clamped(trace.axis(axis), size);
    for (Bound& bound : view.read_bounds) bound.index = with_axes(trace, bound.index, values);
    for (Bound& guard : view.guards) guard.index = with_axes(trace, guard.index, values);
    values[axis] = position;
    remap(trace, view, std::move(axes), values);

    Padding& edge = view.constant_edges.emplace_back(Padding{{}, value});
    if (before > 0) {
      edge.conditions.push_back(indices.binary(AtomKind::less, trace.constant(-1), position));
    }
    if (after > 0) edge.conditions.push_back(indices.binary(AtomKind::less, position, size));
    view.inside = false;
  }
};

ViewHandle padded(const ViewHandle& handle, int dim, std::int64_t before, std::int64_t after,
                  const Edge& edge, Location where) {
  Trace& trace = enter(where);
  View view = composable(trace, handle, "padded");
  const int axis = view.on_chip() ? checked_free_axis(trace, dim, view.rank(),
                                                      "Pad the tensor in HBM, and then load")
                                  : checked_axis(trace, dim, view.rank());
  if (std::min(before, after) < 0 || std::max(before, after) > most_elements) {
    trace.fail("bad-argument", fmt::format("{} is padded by {} and {}. Use 0 to 2^48, and slice a "
                                           "view to shorten it",
                                           describe(trace, view), before, after));
  }
  return share(Padder{trace, std::move(view), axis, before, after}.apply(edge));
}

}  // namespace tilewright::detail::lang
