#include "dsl/trace/lengths.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>

#include "dsl/graph/print.hpp"
#include "dsl/graph/query.hpp"
#include "dsl/trace/slips.hpp"

namespace tilewright::detail::lang {
namespace {

// A proof replaces one atom after another by a limit on it, so its cost must be capped.
constexpr int proof_depth = 3;
constexpr std::size_t most_proof_terms = 5;

/// Expressions each of which is no less than the atom, or no more if `upper` is false.
std::vector<IndexId> limits_on(Trace& trace, Atom atom, bool upper) {
  Indices& indices = trace.indices();
  if (atom.kind == (upper ? AtomKind::min : AtomKind::max)) return {atom.a, atom.b};
  if (atom.kind == AtomKind::loop_start) {
    const Loop& loop = trace.graph.loops[atom.a];
    return {upper ? indices.sub(loop.end, trace.constant(1)) : loop.begin};
  }
  if (atom.kind == AtomKind::loop_length && upper) {
    return {indices.sub(trace.graph.loops[atom.a].end, indices.leaf(AtomKind::loop_start, atom.a))};
  }
  if (atom.kind == AtomKind::mul && upper) {
    const Interval a = range_of(trace.graph, atom.a);
    const Interval b = range_of(trace.graph, atom.b);
    if (a.low >= 0 && b.low >= 0 && std::min(a.high, b.high) <= 1) {
      return {a.high <= 1 ? atom.b : atom.a};
    }
  }
  return {};
}

bool never_positive(Trace& trace, IndexId id, int depth) {
  const Interval range = range_of(trace.graph, id);
  if (range.high <= 0) return true;
  Indices& indices = trace.indices();
  const std::vector<Term> terms = indices[id].terms;
  if (range.low > 0 || depth == 0 || terms.size() > most_proof_terms) return false;
  for (const Term& term : terms) {
    const Atom atom = indices.atom(term.atom);
    const auto holds_with = [&](IndexId value) {
      const IndexId change = indices.sub(value, indices.of_atom(term.atom));
      return never_positive(trace, indices.add(id, indices.scale(change, term.scale)), depth - 1);
    };
    if (std::ranges::any_of(limits_on(trace, atom, term.scale > 0), holds_with)) return true;
    const bool is_either = atom.kind == (term.scale > 0 ? AtomKind::max : AtomKind::min);
    if (is_either && holds_with(atom.a) && holds_with(atom.b)) return true;
  }
  return false;
}

[[noreturn]] void refuse_run_time_size(const Trace& trace, IndexId id) {
  trace.fail("variable-size-slice",
             fmt::format("the size {} is known only at run time, and a tile needs a fixed "
                         "capacity. Loop over tw::tiles, or use tw::slice(start, capacity).take(n)",
                         describe_index(trace.graph, id)));
}

}  // namespace

IndexId specialised(Trace& trace, IndexId id) {
  if (!trace.indices().mentions(id, AtomKind::extent)) return id;
  return trace.indices().substitute(id, [&](Atom leaf) -> std::optional<IndexId> {
    if (leaf.kind != AtomKind::extent) return std::nullopt;
    const auto size = trace.graph.parameters[leaf.a].sizes[leaf.b];
    return size ? std::optional(trace.constant(*size)) : std::nullopt;
  });
}

std::int64_t need_constant(Trace& trace, IndexId id) {
  return trace.indices().evaluate(id, [&](Atom leaf) {
    if (leaf.kind != AtomKind::extent) refuse_run_time_size(trace, id);
    const std::int64_t size = trace.arguments[leaf.a].sizes[leaf.b];
    trace.graph.parameters[leaf.a].sizes[leaf.b] = size;
    return size;
  });
}

bool at_most(Trace& trace, IndexId a, IndexId b) {
  return a == b || never_positive(trace, trace.indices().sub(a, b), proof_depth);
}

IndexId shorter(Trace& trace, IndexId a, IndexId b) {
  if (a == b) return a;
  // On a tie a loop's length beats a constant, because the JIT re-tiles loops by their lengths.
  const auto order = [&](IndexId id) { return std::pair(trace.indices()[id].terms.empty(), id); };
  if (order(b) < order(a)) std::swap(a, b);
  const auto [entry, is_new] = trace.shorter_of.try_emplace({a, b}, a);
  if (is_new && !at_most(trace, a, b)) {
    entry->second = at_most(trace, b, a) ? b : trace.indices().binary(AtomKind::min, a, b);
  }
  const IndexId result = entry->second;
  if (result != a && result != b) {
    inherit_slip(trace, result, a);
    inherit_slip(trace, result, b);
  }
  return result;
}

IndexId gated(Trace& trace, IndexId length, IndexId live) {
  if (live == trace.constant(1) || range_of(trace.graph, live).low > 0) return length;
  if (quotient(factorise(trace, length), factorise(trace, live))) return length;
  const IndexId result = trace.indices().binary(AtomKind::mul, length, live);
  inherit_slip(trace, result, length);
  return result;
}

std::optional<Dim> meet(Trace& trace, Dim a, Dim b) {
  if (a.capacity == b.capacity) return Dim{a.capacity, shorter(trace, a.length, b.length)};
  if (a.capacity == 1) std::swap(a, b);
  if (b.capacity != 1) return std::nullopt;
  return Dim{a.capacity, gated(trace, a.length, b.length)};
}

Dims unit_dims(Trace& trace, int rank) { return Dims(rank, Dim{1, trace.constant(1)}); }

bool same_capacities(const Dims& a, const Dims& b) {
  return std::ranges::equal(a, b, {}, &Dim::capacity, &Dim::capacity);
}

bool is_single(const Dims& dims) {
  return std::ranges::all_of(dims, [](Dim dim) { return dim.capacity == 1; });
}

void check_size(const Trace& trace, const Dims& dims) {
  std::int64_t room = most_elements;
  for (const Dim& dim : dims) room /= std::max<std::int64_t>(dim.capacity, 1);
  if (room == 0) {
    trace.fail("limit-exceeded",
               fmt::format("the shape {} has more than 2^48 elements. Work in smaller tiles",
                           describe(dims)));
  }
}

std::string describe(const Dims& dims) {
  std::string list;
  for (const Dim& dim : dims) list += fmt::format("{}{}", list.empty() ? "" : ", ", dim.capacity);
  return fmt::format("[{}]", list);
}

Product factorise(Trace& trace, IndexId id) {
  const Affine expression = trace.indices()[id];
  if (expression.terms.empty()) return {expression.constant, {}};
  if (expression.terms.size() > 1 || expression.constant != 0) return {1, {id}};
  const auto [atom_id, scale] = expression.terms[0];
  const Atom atom = trace.indices().atom(atom_id);
  // Repeated squaring would give more factors than are worth listing.
  if (atom.kind != AtomKind::mul || trace.indices().depth(id) > most_dimensions) {
    return {scale, {trace.indices().of_atom(atom_id)}};
  }
  const Product first = times(trace, {scale, {}}, factorise(trace, atom.a));
  return times(trace, first, factorise(trace, atom.b));
}

Product times(const Trace& trace, Product a, const Product& b) {
  if (__builtin_mul_overflow(a.constant, b.constant, &a.constant)) {
    trace.fail("limit-exceeded", "a product of sizes does not fit in 64 bits. Use smaller sizes");
  }
  if (a.constant == 0) return {0, {}};
  a.factors.insert(a.factors.end(), b.factors.begin(), b.factors.end());
  std::ranges::sort(a.factors);
  return a;
}

std::optional<Product> quotient(const Product& a, const Product& b) {
  if (b.constant <= 0 || a.constant % b.constant != 0) return std::nullopt;
  if (a.constant == 0) return a;
  if (!std::ranges::includes(a.factors, b.factors)) return std::nullopt;
  Product result{a.constant / b.constant, {}};
  std::ranges::set_difference(a.factors, b.factors, std::back_inserter(result.factors));
  return result;
}

IndexId multiplied_out(Trace& trace, const Product& product) {
  IndexId result = trace.constant(product.constant);
  for (const IndexId factor : product.factors) {
    result = trace.indices().binary(AtomKind::mul, result, factor);
  }
  return result;
}

Dim fix(Trace& trace, Axis& axis) {
  const std::int64_t capacity = axis.capacity ? *axis.capacity : need_constant(trace, axis.length);
  if (capacity < 0) {
    trace.fail("bad-argument", fmt::format("a size is {}. Sizes must be 0 or more", capacity));
  }
  axis = {capacity, specialised(trace, axis.length)};
  return {capacity, axis.length};
}

Axis axis_of_size(Trace& trace, IndexId size) {
  const IndexId known = specialised(trace, size);
  return {trace.indices().as_constant(known), known};
}

std::vector<Axis> Sizes::axes(Trace& trace, const TileShape& shape) {
  check_rank(trace, shape.sizes().size());
  std::vector<Axis> axes;
  for (const TileSize& size : shape.sizes()) {
    const IndexId length = use(trace, size.length_);
    axes.push_back(size.capacity_ < 0 ? axis_of_size(trace, length) : Axis{size.capacity_, length});
  }
  return axes;
}

Dims Sizes::dims(Trace& trace, const TileShape& shape) {
  Dims dims;
  for (Axis& axis : axes(trace, shape)) {
    if (!axis.capacity) refuse_run_time_size(trace, axis.length);
    dims.push_back(fix(trace, axis));
  }
  check_size(trace, dims);
  return dims;
}

Dims Sizes::tile(Trace& trace, const TileShape& shape) {
  if (blocks(trace, shape) > 0) {
    trace.fail("bad-argument", "a tile has no block dimensions. Use tw::allocate for blocks");
  }
  Dims result = dims(trace, shape);
  while (result.size() < 2) result.insert(result.begin(), {1, trace.constant(1)});
  return result;
}

BlockId Sizes::scope(const TileShape& shape) {
  BlockId innermost = 0;
  for (const TileSize& size : shape.sizes()) innermost = std::max(innermost, size.length_.scope);
  return innermost;
}

int Sizes::blocks(const Trace& trace, const TileShape& shape) {
  const auto& sizes = shape.sizes();
  const auto marks = std::ranges::count(sizes, true, &TileSize::partition_);
  if (marks > 1) {
    trace.fail("bad-argument", fmt::format("{} dimensions are marked par_dim. Mark one", marks));
  }
  if (marks == 0) return 0;
  return static_cast<int>(std::ranges::find(sizes, true, &TileSize::partition_) - sizes.begin());
}

}  // namespace tilewright::detail::lang
