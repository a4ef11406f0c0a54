#include "dsl/planner/model.hpp"

#include <algorithm>

#include "dsl/graph/query.hpp"

namespace tilewright::detail::planner {
namespace {

/// Past this many, atoms are known only by their ranges, which keeps each question small.
constexpr int most_atoms_opened = 48;
/// A division by a constant brings no alternatives. This many reverse 64 bits on each side.
constexpr int most_divisions_opened = 256;
/// A limit further out than this is of no use to a proof, and would make the solver overflow.
constexpr std::int64_t furthest_limit = std::int64_t{1} << 30;

}  // namespace

bool is_fixed_in(const Graph& graph, BlockId block, Atom leaf) {
  switch (leaf.kind) {
    case AtomKind::axis:
    case AtomKind::address: return false;
    case AtomKind::loop_start:
    case AtomKind::loop_length:
      return encloses(graph, graph.nodes[graph.loops[leaf.a].node].body, block);
    case AtomKind::from_tile: return encloses(graph, graph.nodes[leaf.a].block, block);
    default: return true;
  }
}

bool Model::is_linear() const {
  return products_.empty() && atoms_opened_ <= most_atoms_opened &&
         divisions_opened_ <= most_divisions_opened;
}

void Model::enter(const Node& node, Side side) {
  dims_[static_cast<std::size_t>(side)] = node.dims;
  for (NodeId id = graph_.blocks[node.block].owner; id != none;) {
    const Node& owner = graph_.nodes[id];
    if (owner.op == Op::when) require_true(owner.index, side);
    if (owner.op == Op::loop) leaf({AtomKind::loop_start, owner.loop()}, side);
    id = graph_.blocks[owner.block].owner;
  }
  for (std::int32_t axis = 0; axis < std::ssize(node.dims); ++axis) {
    const Dim& dim = node.dims[axis];
    const Linear position = leaf({AtomKind::axis, axis}, side);
    system_.require(below(position, dim.capacity));
    if (graph_.indices.as_constant(dim.length) != dim.capacity) {
      require_below(position, dim.length, side);
    }
  }
}

// Below a minimum is below both operands, which needs no alternatives.
void Model::require_below(const Linear& position, IndexId length, Side side) {
  const auto atom = graph_.indices.as_atom(length);
  if (atom && atom->kind == AtomKind::min && ++atoms_opened_ <= most_atoms_opened) {
    require_below(position, atom->a, side);
    require_below(position, atom->b, side);
  } else if (atom && atom->kind == AtomKind::loop_length) {
    const Loop& loop = graph_.loops[atom->a];
    const Linear start = leaf({AtomKind::loop_start, atom->a}, side);
    system_.require(below(position, loop.step));
    system_.require(below(start + position, value(loop.end, side)));
  } else {
    system_.require(below(position, value(length, side)));
  }
}

void Model::require_true(IndexId condition, Side side) {
  // A lone comparison, or its opposite, needs no alternatives.
  const Affine& sum = graph_.indices[condition];
  if (sum.terms.size() == 1 && graph_.indices.atom(sum.terms[0].atom).kind == AtomKind::less &&
      (sum.constant == 0 || (sum.constant == 1 && sum.terms[0].scale == -1))) {
    const Atom less = graph_.indices.atom(sum.terms[0].atom);
    const Linear a = value(less.a, side);
    const Linear b = value(less.b, side);
    system_.require(sum.constant == 0 ? below(a, b) : at_most(b, a));
    return;
  }
  const Linear truth = value(condition, side);
  if (is_flag(condition)) {
    system_.require(same(truth, 1));
  } else {
    system_.require_one_of({{below(0, truth)}, {below(truth, 0)}});
  }
}

bool Model::is_flag(IndexId id) const {
  const Interval range = range_of(graph_, id);
  return range.low >= 0 && range.high <= 1;
}

Linear Model::value(IndexId id, Side side) {
  if (arithmetic_ == Arithmetic::ideal ||
      !may_wrap(graph_, id, dims_[static_cast<std::size_t>(side)])) {
    return ideal_value(id, side);
  }
  const auto [entry, is_new] = wrapped_.try_emplace({id, side});
  if (is_new) entry->second = unknown({});
  return entry->second;
}

// The operand of a product that is an extent or the like, and so the same in every iteration.
IndexId Model::parameter_factor(Atom atom) const {
  if (arithmetic_ == Arithmetic::wrapping || atom.kind != AtomKind::mul) return none;
  for (const IndexId operand : {atom.a, atom.b}) {
    const bool fixed = std::ranges::all_of(graph_.indices.leaves(operand), [&](Atom inner) {
      return is_fixed_in(graph_, common_, inner) && inner.kind != AtomKind::loop_start;
    });
    if (fixed && !is_flag(operand)) return operand;
  }
  return none;
}

// Products come multiplied out. Here i*n + j*n + n is gathered into (i + j + 1) * n again, since
// what is known about products compares those that share a factor.
Linear Model::ideal_value(IndexId id, Side side) {
  const Affine& expression = graph_.indices[id];
  std::map<Linear, Linear> multiples;
  std::vector<Term> others;
  for (const Term& term : expression.terms) {
    const Atom atom = graph_.indices.atom(term.atom);
    const IndexId factor = parameter_factor(atom);
    if (factor == none || ++atoms_opened_ > most_atoms_opened) {
      others.push_back(term);
      continue;
    }
    Linear& multiple = multiples[value(factor, side)];
    multiple = multiple.plus(value(factor == atom.a ? atom.b : atom.a, side), term.scale);
  }
  Linear total = expression.constant;
  for (const Term& term : others) {
    const Linear part = atom_value(term.atom, side);
    if (const auto found = multiples.find(part); found != multiples.end()) {
      found->second = found->second + term.scale;
    } else {
      total = total.plus(part, term.scale);
    }
  }
  for (const auto& [factor, multiple] : multiples) {
    total = total + define(AtomKind::mul, factor, multiple);
  }
  return total;
}

Linear Model::atom_value(AtomId id, Side side) {
  const Atom atom = graph_.indices.atom(id);
  if (is_leaf(atom.kind)) return leaf(atom, side);
  if (const auto found = atoms_.find({atom, side}); found != atoms_.end()) return found->second;
  const Dims& dims = dims_[static_cast<std::size_t>(side)];
  const bool is_and = atom.kind == AtomKind::mul && is_flag(atom.a) && is_flag(atom.b);
  const AtomKind kind = is_and ? AtomKind::min : atom.kind;
  const bool divides = kind == AtomKind::floor_div || kind == AtomKind::mod;
  const bool is_linear =
      kind != AtomKind::mul && (!divides || graph_.indices.as_constant(atom.b).value_or(0) > 0);
  const auto has_room = [&] {
    return divides && is_linear ? ++divisions_opened_ <= most_divisions_opened
                                : ++atoms_opened_ <= most_atoms_opened;
  };
  if ((!is_linear && arithmetic_ == Arithmetic::wrapping) || !has_room()) {
    return atoms_[{atom, side}] = unknown(range_of_atom(graph_, atom, dims));
  }
  const Linear a = value(atom.a, side);
  const Linear b = value(atom.b, side);
  return atoms_[{atom, side}] = define(kind, a, b);
}

Linear Model::leaf(Atom atom, Side side) {
  if (side == Side::second && is_fixed_in(graph_, common_, atom)) side = Side::first;
  if (const auto found = atoms_.find({atom, side}); found != atoms_.end()) return found->second;
  return atoms_[{atom, side}] = new_leaf(atom, side);
}

Linear Model::new_leaf(Atom atom, Side side) {
  if (atom.kind == AtomKind::loop_length) {
    const Loop& loop = graph_.loops[atom.a];
    const Linear start = leaf({AtomKind::loop_start, atom.a}, side);
    return define(AtomKind::min, loop.step, value(loop.end, side) - start);
  }
  if (atom.kind != AtomKind::axis && atom.kind != AtomKind::loop_start) {
    const Interval range = range_of_atom(graph_, atom);
    return range.low == range.high ? Linear(range.low) : unknown(range);
  }
  Linear count = system_.new_variable();
  system_.require(at_most(0, count));
  if (atom.kind == AtomKind::axis) return count;
  const Loop& loop = graph_.loops[atom.a];
  Linear start = value(loop.begin, side).plus(count, loop.step);
  system_.require(below(start, value(loop.end, side)));
  return start;
}

Linear Model::unknown(Interval range) {
  exact_ = false;
  Linear result = system_.new_variable();
  const auto is_near = [](std::int64_t limit) {
    return limit > -furthest_limit && limit < furthest_limit;
  };
  if (is_near(range.low)) system_.require(at_most(range.low, result));
  if (is_near(range.high)) system_.require(at_most(result, range.high));
  return result;
}

Linear Model::define(AtomKind kind, const Linear& a, const Linear& b) {
  if (!a.valid() || !b.valid()) return unknown({});
  const auto [entry, is_new] = defined_.try_emplace({kind, a, b});
  if (!is_new) return entry->second;
  switch (kind) {
    case AtomKind::mul: return entry->second = product(a, b);
    case AtomKind::floor_div: return entry->second = quotient(a, b);
    case AtomKind::mod: {
      if (const std::int64_t divisor = b.as_constant().value_or(0); divisor > 0) {
        return entry->second = digits_.remainder(system_, a, divisor);
      }
      const Linear whole = define(AtomKind::mul, b, define(AtomKind::floor_div, a, b));
      if (b.as_constant().value_or(0) != 0) return entry->second = a - whole;
      const Linear rest = system_.new_variable();
      system_.require_one_of({{same(b, 0), same(rest, 0)},
                              {below(0, b), same(rest, a - whole)},
                              {below(b, 0), same(rest, a - whole)}});
      return entry->second = rest;
    }
    case AtomKind::min:
    case AtomKind::max: return entry->second = extreme(kind, a, b);
    default: return entry->second = comparison(kind, a, b);
  }
}

Linear Model::extreme(AtomKind kind, const Linear& a, const Linear& b) {
  Linear result = system_.new_variable();
  for (const Linear* operand : {&a, &b}) {
    system_.require(kind == AtomKind::min ? at_most(result, *operand) : at_most(*operand, result));
  }
  system_.require_one_of({{same(result, a)}, {same(result, b)}});
  return result;
}

Linear Model::comparison(AtomKind kind, const Linear& a, const Linear& b) {
  Linear result = system_.new_variable();
  if (kind == AtomKind::less) {
    system_.require_one_of({{same(result, 1), below(a, b)}, {same(result, 0), at_most(b, a)}});
  } else {
    system_.require_one_of({{same(result, 1), same(a, b)},
                            {same(result, 0), below(a, b)},
                            {same(result, 0), below(b, a)}});
  }
  return result;
}

Linear Model::quotient(const Linear& a, const Linear& b) {
  if (const std::int64_t divisor = b.as_constant().value_or(0); divisor > 0) {
    return digits_.quotient(system_, a, divisor);
  }
  Linear result = system_.new_variable();
  const Linear rest = a - define(AtomKind::mul, b, result);
  system_.require_one_of({{at_most(0, rest), below(rest, b)},
                          {same(b, 0), same(result, 0)},
                          {below(b, rest), at_most(rest, 0)}});
  return result;
}

// Known only by its sign and by two gaps: different multiples of n lie at least |n| apart, and the
// squares of different counts a and c at least a + c.
Linear Model::product(const Linear& a, const Linear& b) {
  if (const auto factor = a.as_constant()) return b * *factor;
  if (const auto factor = b.as_constant()) return a * *factor;
  Linear result = unknown({});
  system_.require_one_of({{below(0, a), below(0, b), at_most(a + b - 1, result)},
                          {same(a, 0), same(result, 0)},
                          {same(b, 0), same(result, 0)},
                          {below(0, a), below(b, 0), at_most(result, b - a + 1)},
                          {below(a, 0), below(0, b), at_most(result, a - b + 1)},
                          {below(a, 0), below(b, 0), below(0, result)}});
  for (const Product& theirs : products_) {
    if (a != b || theirs.factor != theirs.other) continue;
    const Linear& c = theirs.factor;
    const Linear gap = result - theirs.result;
    system_.require_one_of({{same(a, c), same(gap, 0)},
                            {at_most(0, c), below(c, a), at_most(a + c, gap)},
                            {at_most(0, a), below(a, c), at_most(a + c, 0 - gap)},
                            {below(a, 0)},
                            {below(c, 0)}});
  }
  for (const Product& mine : {Product{a, b, result}, Product{b, a, result}}) {
    for (const Product& theirs : products_) {
      if (mine.factor != theirs.factor) continue;
      const Linear& n = mine.factor;
      const Linear step = mine.other - theirs.other;
      const Linear gap = mine.result - theirs.result;
      system_.require_one_of({{same(step, 0), same(gap, 0)},
                              {at_most(0, n), below(0, step), at_most(n, gap)},
                              {at_most(0, n), below(step, 0), at_most(gap, 0 - n)},
                              {below(n, 0), below(0, step), at_most(gap, n)},
                              {below(n, 0), below(step, 0), at_most(0 - n, gap)}});
    }
  }
  products_.push_back({a, b, result});
  products_.push_back({b, a, result});
  return result;
}

}  // namespace tilewright::detail::planner
