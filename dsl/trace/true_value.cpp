// Whatever depends on the Index alone is index arithmetic, which is done once for the tile. The
// elements stay at their own width.
#include "dsl/trace/true_value.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "dsl/trace/lengths.hpp"
#include "dsl/trace/values.hpp"
#include "runtime/call/fault.hpp"

namespace tilewright::detail::lang {
namespace {

/// The 64-bit signed numbers that a type holds; for a float, without overflow.
Interval room_in(DType type) {
  switch (type) {
    case DType::u64: return {.low = 0};
    case DType::f16: return {-65504, 65504};
    case DType::f8e5m2: return {-57344, 57344};
    case DType::f8e4m3: return {-448, 448};
    default: return range_of_type(type);
  }
}

bool contains(Interval outer, Interval inner) {
  return outer.low <= inner.low && inner.high <= outer.high;
}

DType unsigned_like(DType type) {
  switch (size_of(type)) {
    case 1: return DType::u8;
    case 2: return DType::u16;
    case 4: return DType::u32;
    default: return DType::u64;
  }
}

/// Whether the Index is a uint64_t, whose upper half only looks negative. Arithmetic on one is
/// signed, like all on an Index, unless the result goes back into a tile of that type.
bool is_uint64(const Graph& graph, IndexId id, DType tile_type) {
  if (tile_type != DType::u64 && !graph.indices.as_atom(id)) return false;
  if (tile_type != DType::u64 && graph.indices.depth(id) > 0) return false;
  return std::ranges::any_of(graph.indices.leaves(id), [&](Atom leaf) {
    if (leaf.kind == AtomKind::scalar) return graph.parameters[leaf.a].type == DType::u64;
    return leaf.kind == AtomKind::from_tile && graph.nodes[leaf.a].type == DType::u64;
  });
}

class TrueValue {
 public:
  TrueValue(Trace& trace, InstTile tile, InstTile wrapped, bool index_first)
      : trace_(trace),
        indices_(trace.indices()),
        tile_(tile),
        wrapped_(wrapped),
        index_first_(index_first),
        type_(trace.type_of(tile)),
        room_(room_in(type_)),
        index_(trace.graph.nodes[wrapped].index),
        range_(range_of(trace.graph, index_)),
        is_unsigned_(is_uint64(trace.graph, index_, type_)) {}

  std::optional<InstTile> apply(Fn fn) {
    if (is_unsigned_ ? type_ == DType::u64 : contains(room_, range_)) return std::nullopt;
    switch (fn) {
      case Fn::equal:
      case Fn::not_equal:
        return overridden(with(fn, DType::boolean, clamped(index_, room_)),
                          indices_.binary(AtomKind::max, below(room_.low), above(room_.high)),
                          fn == Fn::not_equal);
      case Fn::less:
      case Fn::less_equal: return order(fn);
      case Fn::min:
      case Fn::max: return with(fn, type_, clamped(index_, room_));
      case Fn::div:
      case Fn::rem:
      case Fn::floor_div:
      case Fn::mod: return divide(fn);
      case Fn::shift_left:
      case Fn::shift_right: return shift(fn);
      case Fn::add_sat:
      case Fn::sub_sat: return saturate(fn);
      default: return std::nullopt;
    }
  }

 private:
  struct Signed {
    InstTile magnitude = none;
    InstTile negative = none;  ///< `none` if it never is.
  };

  IndexId number(std::int64_t value) { return trace_.constant(value); }
  IndexId less(IndexId a, IndexId b) {
    const IndexId flag = indices_.binary(AtomKind::less, a, b);
    const Interval range = range_of(trace_.graph, flag);
    return range.low == range.high ? number(range.low) : flag;
  }
  /// 1 if the Index is 2^63 or more.
  IndexId is_huge() { return is_unsigned_ ? less(index_, number(0)) : number(0); }
  IndexId below(std::int64_t low) { return is_unsigned_ ? number(0) : less(index_, number(low)); }
  IndexId above(std::int64_t high) { return indices_.add(less(number(high), index_), is_huge()); }

  IndexId clamped(IndexId id, Interval room) {
    const Interval range = range_of(trace_.graph, id);
    if (is_unsigned_) {
      id = indices_.binary(AtomKind::max, id, indices_.scale(is_huge(), room.high));
    } else if (range.low < room.low) {
      id = indices_.binary(AtomKind::max, id, number(room.low));
    }
    return range.high > room.high ? indices_.binary(AtomKind::min, id, number(room.high)) : id;
  }

  InstTile uniform(IndexId id, DType type) {
    return materialise(trace_, {id, type}, unit_dims(trace_, trace_.rank_of(tile_)));
  }
  InstTile zero() { return literal(trace_, type_, 0, trace_.rank_of(tile_)); }

  /// `fn` of the tile, and of `id` in the Index's place.
  InstTile with(Fn fn, DType to, IndexId id) {
    const InstTile other = uniform(id, type_);
    return map(trace_, fn, to, {index_first_ ? other : tile_, index_first_ ? tile_ : other});
  }

  /// `answer` if `flag` is 1, else `comparison`.
  InstTile overridden(InstTile comparison, IndexId flag, bool answer) {
    if (flag == number(0)) return comparison;
    const InstTile known = uniform(answer ? flag : indices_.sub(number(1), flag), DType::boolean);
    return map(trace_, answer ? Fn::bit_or : Fn::bit_and, DType::boolean, {comparison, known});
  }

  /// Clamping spoils an order at one end of the type only: t < 256 is not t < 255. As t <= 255 it
  /// is spoilt at the other end instead, which an extent, say, never reaches.
  InstTile order(Fn fn) {
    const bool strict = fn == Fn::less;
    const bool spoilt_above = strict != index_first_;
    const IndexId spoilt = spoilt_above ? above(room_.high) : below(room_.low);
    const bool can_turn = spoilt_above ? range_.low > room_.low : range_.high < room_.high;
    if (spoilt != number(0) && can_turn) {
      const IndexId next = indices_.add(index_, number(spoilt_above ? -1 : 1));
      return with(strict ? Fn::less_equal : Fn::less, DType::boolean, clamped(next, room_));
    }
    return overridden(with(fn, DType::boolean, clamped(index_, room_)), spoilt, strict);
  }

  std::optional<InstTile> shift(Fn fn) {
    if (!index_first_) return with(fn, type_, clamped(index_, {-1, 64}));
    if (fn == Fn::shift_left) return std::nullopt;
    const DType wide = is_unsigned_ ? DType::u64 : DType::i64;
    const InstTile count = convert(trace_, tile_, wide);
    return convert(trace_, map(trace_, fn, wide, {uniform(index_, wide), count}), type_);
  }

  /// Takes the Index in parts that fit the type. They all push one way, so it does no harm that
  /// each step saturates.
  std::optional<InstTile> saturate(Fn fn) {
    if (size_of(type_) == 8) return std::nullopt;
    const std::int64_t reach = 2 * (room_.high - room_.low);
    IndexId rest = clamped(index_, {-reach, reach});
    is_unsigned_ = false;
    const auto take = [&] {
      const IndexId part = clamped(rest, room_);
      rest = indices_.sub(rest, part);
      return uniform(part, type_);
    };
    if (fn == Fn::sub_sat && index_first_) {
      const InstTile difference = map(trace_, fn, type_, {take(), tile_});
      return map(trace_, Fn::add_sat, type_, {difference, take()});
    }
    InstTile result = map(trace_, fn, type_, {tile_, take()});
    if (is_signed_integer(type_)) {
      // From -128 it takes three steps of 127 to reach 127.
      result = map(trace_, fn, type_, {result, take()});
      return map(trace_, fn, type_, {result, take()});
    }
    rest = indices_.scale(rest, -1);
    return map(trace_, fn == Fn::add_sat ? Fn::sub_sat : Fn::add_sat, type_, {result, take()});
  }

  Signed split_tile(DType work) {
    if (!is_signed_integer(type_)) return {convert(trace_, tile_, work)};
    const InstTile size =
        convert(trace_, map(trace_, Fn::abs, type_, {tile_}), unsigned_like(type_));
    return {convert(trace_, size, work), map(trace_, Fn::less, DType::boolean, {tile_, zero()})};
  }

  /// A magnitude that `work` cannot hold becomes 0, which as a divisor gives the same quotient.
  Signed split_index(DType work) {
    IndexId size = index_;
    if (work != DType::u64) {
      const std::int64_t wraps_to_zero = room_in(work).high + 1;
      size = clamped(size, {-wraps_to_zero, wraps_to_zero});
    }
    const IndexId negative = below(0);
    if (negative == number(0)) return {uniform(size, work)};
    size = indices_.binary(AtomKind::max, size, indices_.scale(size, -1));
    return {uniform(size, work), uniform(negative, DType::boolean)};
  }

  /// Divides the magnitudes and puts the sign back. The remainder then follows by arithmetic that
  /// wraps, since only its low bits are wanted.
  InstTile divide(Fn fn) {
    const DType work = index_first_ ? DType::u64 : unsigned_like(type_);
    Signed a = split_tile(work);
    Signed b = split_index(work);
    if (index_first_) std::swap(a, b);
    const InstTile size = map(trace_, Fn::div, work, {a.magnitude, b.magnitude});
    InstTile result = convert(trace_, size, type_);
    if (a.negative != none || b.negative != none) {
      InstTile negated = map(trace_, Fn::neg, type_, {result});
      if (fn == Fn::floor_div || fn == Fn::mod) {
        const InstTile whole = map(trace_, Fn::mul, work, {size, b.magnitude});
        const InstTile inexact = map(trace_, Fn::not_equal, DType::boolean, {whole, a.magnitude});
        negated = map(trace_, Fn::sub, type_, {negated, convert(trace_, inexact, type_)});
      }
      const InstTile unlike =
          a.negative == none || b.negative == none
              ? std::max(a.negative, b.negative)
              : map(trace_, Fn::not_equal, DType::boolean, {a.negative, b.negative});
      result = map(trace_, Fn::select, type_, {unlike, negated, result});
    }
    if (fn == Fn::div) return result;
    if (fn != Fn::floor_div) {
      const InstTile whole = map(trace_, Fn::mul, type_, {result, index_first_ ? tile_ : wrapped_});
      result = map(trace_, Fn::sub, type_, {index_first_ ? wrapped_ : tile_, whole});
    }
    const InstTile by_zero =
        index_first_ ? map(trace_, Fn::equal, DType::boolean, {tile_, zero()})
                     : uniform(indices_.binary(AtomKind::equal, index_, number(0)), DType::boolean);
    return map(trace_, Fn::select, type_, {by_zero, zero(), result});
  }

  Trace& trace_;
  Indices& indices_;
  InstTile tile_;
  InstTile wrapped_;  ///< The Index's low bits.
  bool index_first_;
  DType type_;
  Interval room_;
  IndexId index_;
  Interval range_;
  bool is_unsigned_;
};

}  // namespace

std::optional<InstTile> by_true_value(Trace& trace, Fn fn, InstTile tile, InstTile index,
                                      bool index_first) {
  return TrueValue(trace, tile, index, index_first).apply(fn);
}

BufferId probe_for(Trace& trace, BufferId checked) {
  if (const auto found = trace.probes.find(checked); found != trace.probes.end()) {
    return found->second;
  }
  Buffer probe;
  probe.type = DType::u8;
  probe.space = Space::internal;
  probe.dims = unit_dims(trace, 2);
  probe.checks = checked;
  probe.where = trace.where;
  return trace.probes[checked] = trace.add(std::move(probe));
}

// The check is the bound of a load that nothing uses. So the planner proves or refuses it where it
// can, the engines check the rest once for the tile, and the loop can still be retiled.
void require_fit(Trace& trace, IndexId position, const Dims& dims, DType type) {
  Interval room = room_in(type);
  if (contains(room, range_of(trace.graph, position, dims))) return;
  if (type == DType::u64) --room.high;  // The number of values must fit too.
  MemrefTileND access;
  access.buffer = probe_for(trace, none);
  access.dims = dims;
  access.indices.assign(2, trace.constant(0));
  access.pattern.offset = trace.constant(0);
  access.bounds = {{trace.indices().sub(position, trace.constant(room.low)),
                    trace.constant(room.high - room.low + 1), position_dim(type)}};
  Node load = make_node(Op::load, DType::u8, dims);
  load.access = trace.add(std::move(access));
  trace.add(std::move(load));
}

}  // namespace tilewright::detail::lang
