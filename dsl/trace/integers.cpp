// Index and Slice.
#include <fmt/core.h>

#include <algorithm>

#include <tilewright/language/control.hpp>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/trace/lengths.hpp"

namespace tilewright {
namespace detail::lang {
namespace {

using State = IndexValue::State;

bool is_usable(const Trace* trace, const IndexValue& index) {
  if (index.state != State::traced) return index.state == State::constant;
  return trace != nullptr && index.trace == trace->serial && trace->is_open(index.scope);
}

/// 1 where rounding a / b down differs from rounding it towards zero.
IndexId rounds_away(Indices& indices, IndexId a, IndexId b) {
  const IndexId zero = indices.constant(0);
  const IndexId exact = indices.binary(AtomKind::equal, indices.binary(AtomKind::mod, a, b), zero);
  const IndexId a_negative = indices.binary(AtomKind::less, a, zero);
  const IndexId b_negative = indices.binary(AtomKind::less, b, zero);
  const IndexId same_sign = indices.binary(AtomKind::equal, a_negative, b_negative);
  return indices.sub(indices.constant(1), indices.binary(AtomKind::max, exact, same_sign));
}

IndexId build(Indices& indices, IndexFn fn, IndexId a, IndexId b) {
  switch (fn) {
    case IndexFn::add: return indices.add(a, b);
    case IndexFn::sub: return indices.sub(a, b);
    case IndexFn::mul: return indices.binary(AtomKind::mul, a, b);
    case IndexFn::floor_div: return indices.binary(AtomKind::floor_div, a, b);
    case IndexFn::mod: return indices.binary(AtomKind::mod, a, b);
    case IndexFn::min: return indices.binary(AtomKind::min, a, b);
    case IndexFn::max: return indices.binary(AtomKind::max, a, b);
    case IndexFn::less: return indices.binary(AtomKind::less, a, b);
    case IndexFn::equal: return indices.binary(AtomKind::equal, a, b);
    default: break;
  }
  const IndexId away = rounds_away(indices, a, b);
  if (fn == IndexFn::div) return indices.add(indices.binary(AtomKind::floor_div, a, b), away);
  const IndexId excess = indices.binary(AtomKind::mul, away, b);
  return indices.sub(indices.binary(AtomKind::mod, a, b), excess);
}

/// Constants need no trace, so that a kernel can capture slices made beforehand.
Index fold_constants(IndexFn fn, std::int64_t a, std::int64_t b) {
  Indices indices;
  const IndexId left = indices.constant(a);
  const IndexId result = build(indices, fn, left, indices.constant(b));
  return indices[result].constant;
}

/// `/` and `%` are floor_div and mod where no operand can be negative.
IndexFn simplest(const Trace& trace, IndexFn fn, IndexId a, IndexId b) {
  if (fn != IndexFn::div && fn != IndexFn::rem) return fn;
  if (range_of(trace.graph, a).low < 0 || range_of(trace.graph, b).low < 0) return fn;
  return fn == IndexFn::div ? IndexFn::floor_div : IndexFn::mod;
}

bool is_too_complex(const Indices& indices, IndexId id) {
  return indices.depth(id) > deepest_expression ||
         std::ssize(indices[id].terms) > deepest_expression ||
         indices.size() > most_index_expressions;
}

}  // namespace

IndexValue traced(const Trace& trace, IndexId id, BlockId scope) {
  return {State::traced, scope, id, trace.serial};
}

IndexId use(Trace& trace, const IndexValue& index) {
  if (index.state == State::constant) return trace.constant(index.number);
  if (index.state == State::too_complex) {
    trace.fail("limit-exceeded",
               fmt::format("an Index has more than {0} terms or {0} levels, or the kernel more "
                           "than {1} index expressions. Use tw::serial_for for long loops",
                           deepest_expression, most_index_expressions));
  }
  if (index.state == State::unset) {
    trace.fail("unbound-address", "an Index or Slice was never set. Give it a value first");
  }
  if (index.trace != trace.serial) {
    trace.fail("unbound-address",
               "an Index or Slice belongs to another kernel. Pass its value as a tw::Scalar");
  }
  if (!trace.is_open(index.scope)) {
    const Node& owner = trace.graph.nodes[trace.graph.blocks[index.scope].owner];
    trace.fail("unbound-address",
               fmt::format("an Index or Slice is used after the loop or `when` of line {}, where "
                           "it was set. Move this statement inside, or carry a 1x1 tile instead",
                           owner.where.line));
  }
  return specialised(trace, static_cast<IndexId>(index.number));
}

Index combine(IndexFn fn, const Index& a, const Index& b) {
  const IndexValue left = a.traced();
  const IndexValue right = b.traced();
  Trace* trace = current_trace();
  if (!is_usable(trace, left)) return Index(left);
  if (!is_usable(trace, right)) return Index(right);
  if (left.state == State::constant && right.state == State::constant) {
    return fold_constants(fn, left.number, right.number);
  }
  const IndexId x = use(*trace, left);
  const IndexId y = use(*trace, right);
  const IndexId result = build(trace->indices(), simplest(*trace, fn, x, y), x, y);
  if (is_too_complex(trace->indices(), result)) return Index(IndexValue{State::too_complex});
  return Index(traced(*trace, result, std::max(left.scope, right.scope)));
}

Index truth(const Index& index) {
  const IndexValue value = index.traced();
  Trace* trace = current_trace();
  if (value.state == State::traced && is_usable(trace, value)) {
    const Interval range = range_of(trace->graph, use(*trace, value));
    if (range.low >= 0 && range.high <= 1) return index;
  }
  return index != 0;
}

}  // namespace detail::lang

namespace lang = detail::lang;

Index::Index() : Index(lang::IndexValue{}) {}

Index::Index(lang::IndexValue value) : value_(value) {
  if (const lang::Trace* trace = lang::current_trace()) {
    home_trace_ = trace->serial;
    home_ = trace->block();
  }
}

// Every use of an Index copies it, so this is where a read is noted.
Index::Index(const Index& other) : Index(other.traced()) {}  // NOLINT(*-mutates-argument)

lang::IndexValue Index::traced() const {
  const lang::Trace* trace = lang::current_trace();
  if (trace != nullptr && trace->serial == home_trace_) {
    read_in_ = std::max(read_in_, trace->block());
  }
  return value_;
}

// A body is traced once, so a value assigned in it would seem to hold however often it runs.
Index& Index::operator=(const Index& other) {
  if (this == &other) return *this;
  // NOLINTNEXTLINE(bugprone-copy-constructor-mutates-argument): `traced` is const.
  lang::IndexValue value = other.traced();
  lang::Trace* trace = lang::current_trace();
  if (trace == nullptr) {
    value_ = value;
    return *this;
  }
  const detail::BlockId home = trace->serial == home_trace_ ? home_ : 0;
  if (home != trace->block()) {
    const auto inner = std::ranges::upper_bound(trace->open, home);
    if (trace->serial == home_trace_ && trace->is_open(home) && read_in_ >= *inner) {
      trace->where = trace->graph.nodes[trace->graph.blocks[trace->block()].owner].where;
      trace->fail("unbound-address",
                  "this body reads an outer Index, Slice or tensor handle and then assigns to it, "
                  "but only tiles are carried. Keep a number in a 1x1 tile and read it with "
                  "tw::to_index; to alternate tensors, index a block tensor");
    }
    if (lang::is_usable(trace, value))
      value = lang::traced(*trace, use(*trace, value), trace->block());
  }
  value_ = value;
  home_trace_ = trace->serial;
  home_ = trace->block();
  read_in_ = 0;
  return *this;
}

Index floor_div(const Index& a, const Index& b) { return combine(lang::IndexFn::floor_div, a, b); }
Index mod(const Index& a, const Index& b) { return combine(lang::IndexFn::mod, a, b); }
Index minimum(const Index& a, const Index& b) { return combine(lang::IndexFn::min, a, b); }
Index maximum(const Index& a, const Index& b) { return combine(lang::IndexFn::max, a, b); }

Slice Slice::take(const Index& count) const {
  return {start_.traced(), maximum(minimum(length_, count), 0).traced(), capacity_, step_};
}

namespace {

/// A slice's capacity, which must be a constant of at least `least`.
std::int64_t capacity_of(const Index& length, std::int64_t least, detail::Location where) {
  const lang::IndexValue value = length.traced();
  const bool is_fine = value.number >= least && value.number <= lang::most_elements;
  if (value.state == lang::State::constant && is_fine) return value.number;
  lang::Trace& trace = lang::enter(where);
  const detail::IndexId id = use(trace, value);
  const auto capacity = trace.indices().as_constant(id);
  if (!capacity) {
    trace.fail("variable-size-slice",
               fmt::format("a slice's length is {}, which is known only at run time. Loop over "
                           "tw::tiles, or use tw::slice(start, capacity).take(length)",
                           describe_index(trace.graph, id)));
  }
  if (*capacity < least) {
    trace.fail("bad-argument",
               fmt::format("a slice's size is {}. It must be {} or more", *capacity, least));
  }
  if (*capacity > lang::most_elements) {
    trace.fail("limit-exceeded",
               fmt::format("a slice's size is {}, over 2^48. Work in smaller tiles", *capacity));
  }
  return *capacity;
}

}  // namespace

Slice slice(const Index& start, const Index& length, std::int64_t step, detail::Location where) {
  const std::int64_t capacity = capacity_of(length, 0, where);
  const std::int64_t widest_step = lang::most_elements / std::max<std::int64_t>(capacity - 1, 1);
  if (step > widest_step || step < -widest_step) {
    lang::enter(where).fail("limit-exceeded",
                            fmt::format("a slice of {} positions with step {} spans more than 2^48 "
                                        "elements. Use a smaller step",
                                        capacity, step));
  }
  return {start.traced(), Index(capacity).traced(), capacity, step};
}

Slice Slice::grown(std::int64_t before, std::int64_t after, detail::Location where) const {
  if (std::min(before, after) < 0 || std::max(before, after) > lang::most_elements) {
    lang::enter(where).fail("bad-argument", fmt::format("a slice is grown by {} and {}. Use 0 to "
                                                        "2^48, and shorten a slice with take",
                                                        before, after));
  }
  const Slice whole =
      slice(start_ - (Index(before) * step_), capacity_ + before + after, step_, where);
  return {whole.start_.traced(), (length_ + (before + after)).traced(), whole.capacity_, step_};
}

lang::TileRange tiles(const Index& begin, const Index& end, const Index& size,
                      detail::Location where) {
  return {begin.traced(), end.traced(), capacity_of(size, 1, where)};
}

lang::TileRange tiles(const Index& count, const Index& size, detail::Location where) {
  return tiles(0, count, size, where);
}

TileShape::TileShape(const std::vector<Index>& sizes) : sizes_(sizes.begin(), sizes.end()) {}

}  // namespace tilewright
