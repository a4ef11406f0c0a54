#include "jit/interpreter/indexing.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"
#include "runtime/launch/abi.hpp"

namespace tilewright::detail::interpreter {
namespace {

/// sum + a * b, wrapping.
std::int64_t add_product(std::int64_t sum, std::int64_t a, std::int64_t b) {
  return static_cast<std::int64_t>(static_cast<Cell>(sum) + (static_cast<Cell>(a) * b));
}

std::int64_t floor_div(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return add_product(0, a, b);
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

std::int64_t combine(AtomKind kind, std::int64_t a, std::int64_t b) {
  switch (kind) {
    case AtomKind::mul: return add_product(0, a, b);
    case AtomKind::floor_div: return floor_div(a, b);
    case AtomKind::mod: return b == 0 ? 0 : add_product(a, -1, add_product(0, floor_div(a, b), b));
    case AtomKind::min: return std::min(a, b);
    case AtomKind::max: return std::max(a, b);
    case AtomKind::less: return a < b ? 1 : 0;
    default: return a == b ? 1 : 0;
  }
}

}  // namespace

Indexing::Indexing(const Graph& graph, std::span<const std::int64_t> arguments)
    : graph_(graph),
      arguments_(arguments),
      loop_starts_(graph.loops.size()),
      loop_lengths_(graph.loops.size()),
      from_tiles_(graph.nodes.size()) {
  for (int parameter = 0; parameter <= std::ssize(graph.parameters); ++parameter) {
    first_slots_.push_back(first_slot(graph, parameter));
  }
  if (std::ssize(arguments) < first_slots_.back()) internal_error("too few argument slots");
}

void Indexing::set_loop(LoopId loop, std::int64_t start, std::int64_t length) {
  loop_starts_[loop] = start;
  loop_lengths_[loop] = length;
  ++moment_;
}

void Indexing::set_from_tile(NodeId node, std::int64_t value) {
  from_tiles_[node] = value;
  ++moment_;
}

std::int64_t Indexing::argument(std::int32_t parameter, int slot) const {
  return arguments_[first_slots_[parameter] + slot];
}

std::int64_t Indexing::value(Atom atom) {
  switch (atom.kind) {
    case AtomKind::axis:
    case AtomKind::address: internal_error("an expression uses an axis where there is none");
    case AtomKind::loop_start: return loop_starts_[atom.a];
    case AtomKind::loop_length: return loop_lengths_[atom.a];
    case AtomKind::extent: return argument(atom.a, size_slot(atom.b));
    case AtomKind::stride: {
      const auto rank = std::ssize(graph_.buffers[graph_.parameters[atom.a].buffer].dims);
      return argument(atom.a, stride_slot(static_cast<int>(rank), atom.b));
    }
    case AtomKind::scalar: return argument(atom.a);
    case AtomKind::from_tile: return from_tiles_[atom.a];
    default: return combine(atom.kind, value(atom.a), value(atom.b));
  }
}

std::int64_t Indexing::value(IndexId id) {
  const Affine& expression = graph_.indices[id];
  if (expression.terms.empty()) return expression.constant;
  if (id >= std::ssize(memos_)) memos_.resize(id + 1);
  if (memos_[id].moment != moment_) {
    std::int64_t sum = expression.constant;
    for (const Term& term : expression.terms) {
      sum = add_product(sum, term.scale, value(graph_.indices.atom(term.atom)));
    }
    memos_[id].moment = moment_;
    memos_[id].value = sum;
  }
  return memos_[id].value;
}

Box Indexing::box(const Dims& dims) {
  Box lengths;
  lengths.reserve(dims.size());
  for (const Dim& dim : dims) lengths.push_back(value(dim.length));
  return lengths;
}

bool Indexing::varies(Atom atom) {
  if (is_leaf(atom.kind)) return atom.kind == AtomKind::axis || atom.kind == AtomKind::address;
  return varies(atom.a) || varies(atom.b);
}

bool Indexing::varies(IndexId id) {
  if (id >= std::ssize(memos_)) memos_.resize(id + 1);
  if (const std::optional<bool> known = memos_[id].varies) return *known;
  const bool result = std::ranges::any_of(graph_.indices[id].terms, [&](const Term& term) {
    return varies(graph_.indices.atom(term.atom));
  });
  memos_[id].varies = result;
  return result;
}

Indexing::Split Indexing::split(IndexId id, std::size_t rank) {
  Split parts{graph_.indices[id].constant, Box(rank), {}};
  for (const Term& term : graph_.indices[id].terms) {
    const Atom atom = graph_.indices.atom(term.atom);
    if (atom.kind == AtomKind::axis) {
      if (atom.a >= std::ssize(parts.steps)) internal_error("an expression uses a missing axis");
      parts.steps[atom.a] = term.scale;
    } else if (varies(atom)) {
      parts.rest.push_back(term);
    } else {
      parts.base = add_product(parts.base, term.scale, value(atom));
    }
  }
  return parts;
}

Field Indexing::field(IndexId id, const Box& box, const Field& address) {
  const Split parts = split(id, box.size());
  Field result = affine_field(box, parts.base, parts.steps);
  for (const Term& term : parts.rest) {
    const Atom atom = graph_.indices.atom(term.atom);
    Field values = atom.kind == AtomKind::address ? address : field(atom.a, box, address);
    if (values.size() != result.size()) internal_error("an expression uses a missing address");
    if (atom.kind != AtomKind::address) {
      const Field right = field(atom.b, box, address);
      for (std::size_t at = 0; at < values.size(); ++at) {
        values[at] = combine(atom.kind, values[at], right[at]);
      }
    }
    for (std::size_t at = 0; at < result.size(); ++at) {
      result[at] = add_product(result[at], term.scale, values[at]);
    }
  }
  return result;
}

bool Indexing::plainly_below(IndexId id, const Box& box, std::int64_t size) {
  const Split parts = split(id, box.size());
  std::int64_t low = parts.base;
  std::int64_t high = parts.base;
  for (std::size_t d = 0; d < box.size(); ++d) {
    std::int64_t reach = 0;
    if (__builtin_mul_overflow(parts.steps[d], box[d] - 1, &reach)) return false;
    std::int64_t& end = reach < 0 ? low : high;
    if (__builtin_add_overflow(end, reach, &end)) return false;
  }
  return parts.rest.empty() && low >= 0 && high < size;
}

}  // namespace tilewright::detail::interpreter
