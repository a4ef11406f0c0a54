#include "jit/loops/program.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace tilewright::detail::loops {
namespace {

__extension__ using Wide = __int128;

/// Identities of division and order hold only for expressions that cannot have wrapped round.
bool is_bounded(Interval range) {
  return range.low != Interval().low || range.high != Interval().high;
}

/// The greatest common divisor, but 1 for numbers so large that they may have wrapped.
std::int64_t common(Wide a, Wide b) {
  constexpr Wide large = Wide{1} << 40;
  if (a > large || a < -large || b > large || b < -large) return 1;
  return std::gcd(static_cast<std::int64_t>(a), static_cast<std::int64_t>(b));
}

}  // namespace

std::optional<std::int64_t> Integer::constant() const { return program->indices().as_constant(id); }
Interval Integer::range() const { return program->facts(id).range; }
std::int64_t Integer::multiple() const { return program->facts(id).multiple; }
int Integer::lanes() const { return program->facts(id).lanes; }

Integer operator+(Integer a, Integer b) { return a.program->combination(0, {{a, 1}, {b, 1}}); }
Integer operator-(Integer a, Integer b) { return a.program->combination(0, {{a, 1}, {b, -1}}); }

VarId Program::add(Variable variable) {
  variables_.push_back(std::move(variable));
  return variable_count() - 1;
}

void Program::name_if_new(VarId id, std::string name, bool matters) {
  if (!variables_[id].name.empty() && !matters) return;
  variables_[id].name = std::move(name);
  variables_[id].is_minor = !matters;
}

Integer Program::lane(int lanes) {
  if (lanes == 1) return constant(0);
  const auto [entry, is_new] = lanes_.try_emplace(lanes);
  if (is_new)
    entry->second =
        add({.name = "lane", .role = Role::lane, .lanes = lanes, .range = {0, lanes - 1}});
  return value_of(entry->second);
}

Program::Facts Program::facts_of_atom(AtomId id) const {
  const Atom atom = indices_.atom(id);
  if (is_leaf(atom.kind)) {
    const Variable& variable = variables_[atom.a];
    return {variable.range, variable.multiple, variable.lanes,
            variable.lanes > 1 && variable.role != Role::lane};
  }
  const Facts a = facts(atom.a);
  const Facts b = facts(atom.b);
  const bool picks =
      atom.kind == AtomKind::min || atom.kind == AtomKind::max || atom.kind == AtomKind::mod;
  return {fold(atom.kind, a.range, b.range), picks ? common(a.multiple, b.multiple) : 1,
          std::max(a.lanes, b.lanes), a.has_data || b.has_data};
}

Program::Facts Program::facts(IndexId id) const {
  while (std::ssize(facts_) <= id) {
    const Affine& sum = indices_[static_cast<IndexId>(facts_.size())];
    Facts all{.range = {}, .multiple = common(sum.constant, 0)};
    Wide low = sum.constant;
    Wide high = low;
    bool overflows = false;
    for (const Term& term : sum.terms) {
      const Facts one = facts_of_atom(term.atom);
      const Wide first = Wide{term.scale} * one.range.low;
      const Wide second = Wide{term.scale} * one.range.high;
      overflows = overflows || __builtin_add_overflow(low, std::min(first, second), &low) ||
                  __builtin_add_overflow(high, std::max(first, second), &high);
      all.multiple = common(all.multiple, Wide{term.scale} * one.multiple);
      all.lanes = std::max(all.lanes, one.lanes);
      all.has_data = all.has_data || one.has_data;
    }
    if (!overflows && low >= INT64_MIN && high <= INT64_MAX) {
      all.range = {static_cast<std::int64_t>(low), static_cast<std::int64_t>(high)};
    } else {
      all.multiple &= -all.multiple;  // Wrapping round keeps only powers of two.
    }
    facts_.push_back(all);
  }
  return facts_[id];
}

bool Program::is_dense(IndexId id, std::int64_t step) const {
  bool has_lane = false;
  for (const Term& term : indices_[id].terms) {
    if (facts_of_atom(term.atom).lanes == 1) continue;
    const Atom& atom = indices_.atom(term.atom);
    has_lane = is_leaf(atom.kind) && variables_[atom.a].role == Role::lane && term.scale == step;
    if (!has_lane) break;
  }
  return has_lane;
}

Integer Program::combination(std::int64_t constant,
                             std::vector<std::pair<IndexId, std::int64_t>> parts) {
  const IndexId sum = indices_.combination(constant, parts);
  if (indices_.depth(sum) == 0) return {this, sum};
  // c * floor_div(x, c) is x, where c divides x.
  parts = {{sum, 1}};
  for (const Term& term : Affine(indices_[sum]).terms) {
    const Atom atom = indices_.atom(term.atom);
    if (atom.kind != AtomKind::floor_div) continue;
    const std::int64_t divisor = indices_.as_constant(atom.b).value_or(0);
    if (divisor <= 0 || term.scale % divisor != 0 || facts(atom.a).multiple % divisor != 0)
      continue;
    parts.emplace_back(indices_.of_atom(term.atom), -term.scale);
    parts.emplace_back(atom.a, term.scale / divisor);
  }
  return {this, parts.size() == 1 ? sum : indices_.combination(0, parts)};
}

// Takes a as high + low, where `unit` divides both high and the divisor. If low stays within one
// unit, it cannot change the quotient: so the lanes of an aligned vector share theirs.
Integer Program::divide(AtomKind kind, IndexId a, std::int64_t divisor) {
  const Affine sum = indices_[a];
  const auto multiple_of = [&](const Term& term) {
    return common(divisor, Wide{term.scale} * facts_of_atom(term.atom).multiple);
  };
  std::int64_t unit = 1;
  for (const Term& term : sum.terms) unit = std::max(unit, multiple_of(term));
  std::vector<std::pair<IndexId, std::int64_t>> terms;
  for (const Term& term : sum.terms) {
    if (multiple_of(term) % unit == 0) terms.emplace_back(indices_.of_atom(term.atom), term.scale);
  }
  const Integer high = combination(0, terms);
  const Integer low = integer(a) - high;
  const auto plain = [&](IndexId x) {
    const Interval quotient = fold(AtomKind::floor_div, facts(x).range, {divisor, divisor});
    if (quotient.low != quotient.high) return integer(indices_.binary(kind, x, constant(divisor)));
    return kind == AtomKind::mod ? integer(x) - (constant(quotient.low) * divisor)
                                 : constant(quotient.low);
  };
  if (unit == 1 || !is_bounded(high.range()) || !is_bounded(low.range())) return plain(a);
  if (unit == divisor) return kind == AtomKind::mod ? plain(low) : plain(high) + plain(low);
  const Interval units = fold(AtomKind::floor_div, low.range(), {unit, unit});
  if (units.low != units.high) return plain(a);
  const Integer aligned = high + (constant(units.low) * unit);
  return kind == AtomKind::mod ? plain(aligned) + (integer(a) - aligned) : plain(aligned);
}

Integer Program::binary(AtomKind kind, IndexId a, IndexId b) {
  const Interval left = facts(a).range;
  const Interval right = facts(b).range;
  const Interval result = fold(kind, left, right);
  if (result.low == result.high) return constant(result.low);
  if (const auto inner = indices_.as_atom(a);
      kind == AtomKind::equal && inner && inner->kind == kind && constant(0).id == b) {
    // The opposite of the opposite of a condition.
    const IndexId condition = inner->a == b ? inner->b : inner->b == b ? inner->a : none;
    if (condition != none && facts(condition).range.low == 0 && facts(condition).range.high == 1)
      return {this, condition};
  }
  if (kind == AtomKind::mul) return combination(0, {{indices_.binary(kind, a, b), 1}});
  if (kind == AtomKind::mod && !is_bounded(left) && right.low == right.high && right.low > 0 &&
      std::has_single_bit<std::uint64_t>(right.low)) {
    // Wrapping round keeps the low bits, so terms that have none still do not count.
    std::vector<std::pair<IndexId, std::int64_t>> terms;
    for (const Term& term : Affine(indices_[a]).terms) {
      if (common(right.low, Wide{term.scale} * facts_of_atom(term.atom).multiple) != right.low)
        terms.emplace_back(indices_.of_atom(term.atom), term.scale);
    }
    a = indices_.combination(indices_[a].constant, terms);
  }
  if (!is_bounded(left) || !is_bounded(right)) return {this, indices_.binary(kind, a, b)};
  if (kind == AtomKind::floor_div || kind == AtomKind::mod) {
    if (right.low == right.high && right.low > 0) return divide(kind, a, right.low);
    return {this, indices_.binary(kind, a, b)};
  }
  const Interval gap = (integer(a) - integer(b)).range();
  const bool picks = kind == AtomKind::min || kind == AtomKind::max;
  if (picks && (gap.high <= 0 || gap.low >= 0))
    return {this, (gap.high <= 0) == (kind == AtomKind::min) ? a : b};
  const Interval answer = fold(kind, gap, {0, 0});
  if (!picks && answer.low == answer.high) return constant(answer.low);
  return {this, indices_.binary(kind, a, b)};
}

Integer Program::substitute(const Indices& source, IndexId id,
                            const std::function<IndexId(Atom)>& leaf, Memo& memo) {
  const bool is_own = &source == &indices_;
  if (source[id].terms.empty()) return is_own ? integer(id) : constant(source[id].constant);
  if (const auto found = memo.find(id); found != memo.end()) return {this, found->second};
  // NOLINTNEXTLINE(*-copy-initialization): adding another may move the original.
  const Affine sum = source[id];
  std::vector<std::pair<IndexId, std::int64_t>> parts;
  bool changed = !is_own;
  for (const Term& term : sum.terms) {
    const Atom atom = source.atom(term.atom);
    IndexId value = none;
    if (is_leaf(atom.kind)) {
      value = leaf(atom);
    } else {
      const IndexId a = substitute(source, atom.a, leaf, memo);
      const IndexId b = substitute(source, atom.b, leaf, memo);
      value = is_own && a == atom.a && b == atom.b ? of_atom(term.atom) : binary(atom.kind, a, b);
    }
    changed = changed || indices_.as_atom(value) != atom;
    parts.emplace_back(value, term.scale);
  }
  return {this, memo[id] = changed ? combination(sum.constant, std::move(parts)) : id};
}

Integer Program::at_lane(IndexId id, IndexId value) {
  Memo memo;
  const auto leaf = [&](Atom atom) {
    return variables_[atom.a].role == Role::lane ? value : value_of(atom.a).id;
  };
  return substitute(indices_, id, leaf, memo);
}

void Program::remark(Remark added) {
  const auto is_same = [&](const Remark& other) {
    return other.where.line == added.where.line && other.code == added.code &&
           std::string_view(other.where.file) == added.where.file;
  };
  if (std::ranges::none_of(remarks, is_same)) remarks.push_back(std::move(added));
}

std::optional<LanePattern> pattern_of(Integer index, int lanes) {
  Program& program = *index.program;
  const Indices& indices = program.indices();
  if (program.facts(index).has_data) return {};
  std::vector<std::pair<IndexId, std::int64_t>> terms;
  for (const Term& term : Affine(indices[index]).terms) {
    if (program.facts_of_atom(term.atom).lanes > 1)
      terms.emplace_back(program.of_atom(term.atom), term.scale);
  }
  const Integer varying = program.combination(0, terms);
  const Integer origin = program.at_lane(varying, program.constant(0));
  const Integer step = program.at_lane(varying, program.constant(1)) - origin;
  LanePattern pattern{index - varying + origin, {}, {}};
  if ((step * program.lane(lanes) + origin).id == varying.id) {
    pattern.stride = step;
    const auto known = step.constant();
    if (known && *known > -INT32_MAX && *known < INT32_MAX) {
      for (int lane = 0; lane < lanes; ++lane) pattern.offsets.push_back(*known * lane);
    }
    return pattern;
  }
  const auto is_lane = [&](Atom leaf) { return program[leaf.a].role == Role::lane; };
  const Interval range = varying.range();
  if (!std::ranges::all_of(indices.leaves(varying), is_lane) || range.low < -INT32_MAX ||
      range.high > INT32_MAX)
    return {};
  for (int lane = 0; lane < lanes; ++lane) {
    pattern.offsets.push_back(indices.evaluate(varying, [&](Atom) { return lane; }) -
                              origin.constant().value_or(0));
  }
  return pattern;
}

}  // namespace tilewright::detail::loops
