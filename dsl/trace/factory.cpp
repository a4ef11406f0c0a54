// The one view factory. Every subscript, of any tensor or tile, goes through `cut`.
#include <fmt/core.h>

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "dsl/trace/addresses.hpp"
#include "dsl/trace/lazy.hpp"
#include "dsl/trace/slips.hpp"
#include "dsl/trace/view.hpp"

namespace tilewright {
namespace detail::lang {
namespace {

/// The positions start + step * i, for i below `length`.
struct Run {
  IndexId start;
  IndexId length;
  std::int64_t capacity;
  std::int64_t step;
};

/// Whether the run starts a little way in, as a stencil's taps do, and not a whole tile along.
bool is_tap(const Graph& graph, const Run& run) {
  const Affine& start = graph.indices[run.start];
  const auto is_small = [&](const Term& term) {
    const Atom atom = graph.indices.atom(term.atom);
    const bool steps_by_tiles = atom.kind == AtomKind::loop_start && graph.loops[atom.a].step > 1;
    return term.scale < run.capacity && !steps_by_tiles;
  };
  return start != Affine{} && start.constant < run.capacity &&
         std::ranges::all_of(start.terms, is_small);
}

/// A tile as another one plus a whole number. Narrower types would wrap where an address does not.
std::optional<std::pair<InstTile, std::uint64_t>> as_shifted(const Trace& trace, InstTile tile) {
  const Node& sum = trace.graph.nodes[tile];
  const bool is_wide = sum.type == DType::i32 || sum.type == DType::i64;
  if (sum.op != Op::map || !is_wide || (sum.fn != Fn::add && sum.fn != Fn::sub)) return {};
  for (const int side : {1, 0}) {
    const Node& number = trace.graph.nodes[sum.operands[side]];
    const InstTile other = sum.operands[1 - side];
    if (number.op != Op::literal || trace.dims_of(other) != sum.dims) continue;
    if (sum.fn == Fn::add) return {{other, number.bits()}};
    if (side == 1) return {{other, -number.bits()}};
  }
  return {};
}

/// Takes the whole numbers off an address, so that neighbours share what is left.
DynamicIndexTile split_constant(const Trace& trace, DataTile address) {
  std::uint64_t total = 0;
  while (const auto shifted = as_shifted(trace, address.value)) {
    address.value = shifted->first;
    total += shifted->second;
  }
  return {address, trace.type_of(address.value) == DType::i32 ? static_cast<std::int32_t>(total)
                                                              : static_cast<std::int64_t>(total)};
}

}  // namespace

/// Applies one entry after another, each to the next of the old view's axes.
struct Entries {
  using Kind = Subscript::Kind;

  Entries(Trace& state, View source, bool is_access)
      : trace(state), view(std::move(source)), to_access(is_access) {}

  View apply(const std::vector<Subscript>& entries) {
    const int spare = spare_dimensions(entries);
    if (std::ranges::count(entries, Kind::address, &Subscript::kind_) > 1) pack(entries, spare);
    for (const Subscript& entry : entries) add(entry, spare);
    const int block_axes = std::max(view.block_axes - dim(), 0);
    while (dim() < view.rank()) keep_whole();
    remap(trace, view, std::move(axes), values);
    view.block_axes = block_axes;
    view.bounds.insert(view.bounds.end(), bounds.begin(), bounds.end());
    // A guard becomes a mask, and no mask can be made from an address.
    std::erase_if(view.guards, [&](const Bound& guard) {
      if (!trace.indices().mentions(guard.index, AtomKind::address)) return false;
      view.bounds.push_back(guard);
      return true;
    });
    view.guards.insert(view.guards.end(), guards.begin(), guards.end());
    if (to_access && block_axes == 0) as_tile(trace, view);
    return std::move(view);
  }

 private:
  [[nodiscard]] int dim() const { return static_cast<int>(values.size()); }
  [[nodiscard]] bool at_block() const { return dim() < view.block_axes; }
  [[nodiscard]] bool at_partition() const { return view.on_chip() && dim() == view.block_axes; }
  [[nodiscard]] bool at_fixed_partition() const { return at_partition() && !trace.target.any_axis; }
  [[nodiscard]] std::string name() const { return describe(trace, view); }

  /// Checks the entries as a whole, and counts the dimensions that none of them names.
  [[nodiscard]] int spare_dimensions(const std::vector<Subscript>& entries) const {
    const auto count = [&](Kind kind) {
      return static_cast<int>(std::ranges::count(entries, kind, &Subscript::kind_));
    };
    const int named = static_cast<int>(entries.size()) - count(Kind::new_axis) - count(Kind::batch);
    if (named > view.rank()) {
      trace.fail("rank-mismatch", fmt::format("{} has {} dimension(s), but the subscript has {} "
                                              "indices. Drop the extra ones",
                                              name(), view.rank(), named));
    }
    const int indirect = count(Kind::address) + count(Kind::unloaded) + (view.indirect ? 1 : 0);
    if (indirect > trace.target.indirect_dims) {
      trace.fail(
          "multiple-indirect-dims",
          fmt::format("{} is subscripted with {} address tiles, and may have {}. Reshape it, "
                      "and combine them as row * width + column",
                      name(), indirect, trace.target.indirect_dims));
    }
    if (view.indirect) composable(trace, share(view), "a subscript");
    return view.rank() - named;
  }

  void add(const Subscript& entry, int spare) {
    if (at_block() && entry.kind_ != Kind::position && entry.kind_ != Kind::batch) {
      trace.fail("bad-argument", fmt::format("dimension {} of {} counts blocks, and a tile lies in "
                                             "one block. Index it with an integer or an Index",
                                             dim(), name()));
    }
    switch (entry.kind_) {
      case Kind::all: keep_whole(); break;
      case Kind::new_axis: add_new_axis(); break;
      case Kind::position: pick(index(entry.start_)); break;
      case Kind::slice:
        keep({index(entry.start_), index(entry.length_), entry.capacity_, entry.step_});
        break;
      case Kind::batch: pick_batch(entry, spare); break;
      case Kind::address: add_address(entry.address_); break;
      case Kind::unloaded: refuse_address("HBM");
    }
  }

  IndexId index(const IndexValue& value) {
    const IndexId id = use(trace, value);
    view.index_scope = std::max(view.index_scope, value.scope);
    return id;
  }

  void keep_whole() {
    Axis axis = view.axes[dim()];
    if (to_access) fix(trace, axis);
    values.push_back(at_block() ? trace.axis(static_cast<int>(axes.size()))
                                : coordinate(trace, axis, static_cast<int>(axes.size())));
    axes.push_back(axis);
  }

  void add_new_axis() {
    if (at_fixed_partition()) {
      trace.fail("expand-before-partition",
                 fmt::format("new_axis comes before the partition dimension of {}, which must stay "
                             "dimension 0. Put it later",
                             name()));
    }
    axes.push_back({1, trace.constant(1)});
  }

  void keep(const Run& run) {
    if (at_fixed_partition() && run.step != 1 && run.capacity > 1) {
      trace.fail("partition-access",
                 fmt::format("the partitions of {} are sliced with step {}, but only a step of 1 "
                             "is possible on chip. Apply the step when loading from HBM",
                             name(), run.step));
    }
    const IndexId along = coordinate(trace, {run.capacity}, static_cast<int>(axes.size()));
    axes.push_back({run.capacity, select(run, along)});
  }

  void pick(IndexId position) {
    const Run run{position, trace.constant(1), 1, 1};
    if (at_partition()) {  // No free axis can take the partitions' place.
      keep(run);
    } else {
      view.live = gated(trace, view.live, select(run, trace.constant(0)));
    }
  }

  void pick_batch(const Subscript& entry, int count) {
    const auto& batch = entry.batch_;
    if (dim() != 0 || count > std::ssize(batch)) {
      trace.fail(
          "rank-mismatch",
          fmt::format("{} has {} batch dimension(s), and the Batch {} indices. Put the Batch "
                      "first, and give an entry for every other dimension",
                      name(), count, batch.size()));
    }
    Indices& indices = trace.indices();
    const IndexId one = trace.constant(1);
    for (auto next = batch.end() - count; next != batch.end(); ++next) {
      IndexId position = index(*next);
      if (entry.broadcasts_) {
        const IndexId size = specialised(trace, view.axes[dim()].length);
        position =
            indices.binary(AtomKind::mul, position, indices.binary(AtomKind::less, one, size));
      }
      pick(position);
    }
  }

  /// Maps the next old axis to the run. Returns the run's length, cut to where that axis is live.
  IndexId select(const Run& run, IndexId along) {
    Indices& indices = trace.indices();
    const Axis old = view.axes[dim()];
    const IndexId size = old.capacity ? trace.constant(*old.capacity) : old.length;
    const Bound bound{indices.add(run.start, indices.scale(along, run.step)), size, dim()};
    bounds.push_back(bound);
    values.push_back(bound.index);
    const bool is_ragged = specialised(trace, old.length) != specialised(trace, size);
    if (!is_ragged && view.buffer != none) return run.length;

    const IndexId one = trace.constant(1);
    const IndexId last =
        indices.add(run.start, indices.scale(indices.sub(run.length, one), run.step));
    const auto [low, high] = run.step < 0 ? std::pair(last, run.start) : std::pair(run.start, last);
    note_overrun(run, bound, low, high);
    // Far beyond any tile, `high` may have wrapped, and would prove nothing.
    const bool all_live = range_of(trace.graph, low).high <= most_elements &&
                          at_most(trace, indices.add(high, one), old.length);
    const bool can_cut = is_ragged && run.step > 0;
    view.inside = view.inside && (all_live || can_cut) && at_most(trace, trace.constant(0), low);
    if (all_live || !is_ragged) return run.length;
    if (!can_cut) {
      guards.push_back({bound.index, old.length, bound.dim});
      return run.length;
    }
    const IndexId span = indices.sub(indices.sub(old.length, run.start), one);
    IndexId room =
        indices.add(indices.binary(AtomKind::floor_div, span, trace.constant(run.step)), one);
    if (!at_most(trace, trace.constant(0), room)) {
      room = indices.binary(AtomKind::max, room, trace.constant(0));
    }
    const IndexId length = shorter(trace, run.length, room);
    if (length != run.length && is_tap(trace.graph, run)) note_halo(trace, length, room);
    if (length != run.length && run.start == trace.constant(0) && run.step == 1) {
      inherit_slip(trace, length, old.length);
    }
    return length;
  }

  /// Cutting a run to the live length would hide a slice that no tile of this capacity could hold.
  void note_overrun(const Run& run, const Bound& bound, IndexId low, IndexId high) {
    const auto first = trace.indices().as_constant(low);
    const auto last = trace.indices().as_constant(high);
    const auto size = trace.indices().as_constant(bound.size);
    if (!first || !last || !size || run.length == trace.constant(0)) return;
    if (*first >= 0 && *first <= *last && *last < *size) return;
    view.overrun =
        fmt::format("index {} is outside dimension {} of {}, whose size is {}",
                    *first < 0 || *first > *last ? *first : *last, bound.dim, name(), *size);
  }

  [[noreturn]] void refuse_address(std::string_view space) const {
    trace.fail("address-not-in-sbuf",
               fmt::format("the addresses into {} are in {}, and must be in SBUF. Bring them there "
                           "with tw::load or tw::copy",
                           name(), space));
  }

  void check_address(const DataTile& address) const {
    if (const DType type = trace.type_of(address.value); !is_integer(type)) {
      trace.fail("dtype-mismatch", fmt::format("the addresses into {} are {}, not integers. "
                                               "Convert them with tw::cast",
                                               name(), name_of(type)));
    }
    if (address.space == Space::psum) refuse_address("PSUM");
    if (!to_access) {
      trace.fail("bad-argument", fmt::format("a TensorView of {} reads no data, so slice() takes "
                                             "no address tile. Put it in the final subscript",
                                             name()));
    }
  }

  /// Makes one address of the subscript's several.
  void pack(const std::vector<Subscript>& entries, int spare) {
    std::vector<DataTile> tiles;
    std::vector<std::int64_t> sizes;
    int at = 0;
    for (const Subscript& entry : entries) {
      if (entry.kind_ == Kind::address) {
        check_address(tiles.emplace_back(evaluate(trace, entry.address_)));
        sizes.push_back(fix(trace, view.axes[std::min(at, view.rank() - 1)]).capacity);
      }
      if (entry.kind_ != Kind::new_axis) at += entry.kind_ == Kind::batch ? spare : 1;
    }
    packed = pack_addresses(trace, tiles, sizes);
  }

  void add_address(const Operand& operand) {
    IndexId position = none;
    if (packed.positions.empty()) {
      const DataTile address = evaluate(trace, operand);
      check_address(address);
      const auto [varying, constant] = split_constant(trace, address);
      check_indirect_partition();
      add_axes_of(varying);
      position =
          trace.indices().add(trace.indices().leaf(AtomKind::address), trace.constant(constant));
    } else {
      check_indirect_partition();
      if (!view.indirect) add_axes_of(packed.address);
      position = packed.positions[addresses_taken++];
    }
    bounds.push_back({position, view.axes[dim()].length, dim()});
    values.push_back(position);
  }

  void check_indirect_partition() const {
    if (!at_fixed_partition()) return;
    trace.fail("indirect-partition-dim",
               fmt::format("an address tile indexes dimension 0 of {}, but a partition cannot "
                           "address another. Gather rows from HBM, or transpose first",
                           name()));
  }

  void add_axes_of(const DataTile& varying) {
    const Dims dims = trace.dims_of(varying.value);
    pair_partitions(dims);
    IndirectMemrefTileND indirect{varying, {0}};
    for (auto free = dims.begin() + 1; free != dims.end(); ++free) {
      const bool dropped = (!view.on_chip() || at_partition()) && free->capacity == 1;
      indirect.axes.push_back(dropped ? none : static_cast<int>(axes.size()));
      if (dropped) view.live = gated(trace, view.live, free->length);
      if (!dropped) axes.push_back({free->capacity, free->length});
    }
    view.indirect = std::move(indirect);
    view.index_scope = std::max(view.index_scope, trace.graph.nodes[varying.value].block);
    view.inside = false;
  }

  /// Row p of the address tile goes with partition p of the result.
  void pair_partitions(const Dims& address) {
    if (axes.empty()) axes.push_back({1, trace.constant(1)});
    const Dim rows = fix(trace, axes[0]);
    note_join(trace, {rows}, {address[0]});
    const auto paired = meet(trace, rows, address[0]);
    if (!paired) {
      trace.fail("shape-mismatch",
                 fmt::format("the address tile has shape {}, but its rows pair with {} rows of {}. "
                             "Use the same slice for both, or permute the indirect dimension first",
                             describe(address), rows.capacity, name()));
    }
    axes[0] = {paired->capacity, paired->length};
  }

  Trace& trace;
  View view;
  bool to_access;
  std::vector<Axis> axes;       ///< The new ones.
  std::vector<IndexId> values;  ///< Each old axis so far, in terms of the new.
  std::vector<Bound> bounds;
  std::vector<Bound> guards;
  PackedAddresses packed;  ///< If there are several address tiles.
  std::size_t addresses_taken = 0;
};

View cut(Trace& trace, View view, const std::vector<Subscript>& entries, bool to_access) {
  return Entries(trace, std::move(view), to_access).apply(entries);
}

ViewHandle subscript(const ViewHandle& view, const Subscripts& entries) {
  Trace& trace = enter(entries.where());
  return share(cut(trace, checked(trace, view), entries.entries(), true));
}

ViewHandle slice(const ViewHandle& view, const Subscripts& entries) {
  Trace& trace = enter(entries.where());
  return share(cut(trace, checked(trace, view), entries.entries(), false));
}

void Subscripts::add(const Subscript& entry) { entries_.push_back(entry); }

void Subscripts::add(const std::vector<Subscript>& entries) {
  entries_.insert(entries_.end(), entries.begin(), entries.end());
}

void Subscripts::add(const std::vector<Index>& positions) {
  entries_.insert(entries_.end(), positions.begin(), positions.end());
}

}  // namespace detail::lang

Subscript::Subscript(const Slice& slice)
    : kind_(Kind::slice),
      start_(slice.start().traced()),
      length_(slice.length().traced()),
      capacity_(slice.capacity()),
      step_(slice.step()) {}

Subscript::Subscript(const Batch& batch) : kind_(Kind::batch), broadcasts_(batch.broadcasts_) {
  for (const Index& index : batch.indices()) batch_.push_back(index.traced());
}

}  // namespace tilewright
