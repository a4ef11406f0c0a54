// Holding, walking and evaluating expressions. The identities are in simplify.cpp.
#include "dsl/graph/index.hpp"

#include <algorithm>
#include <bit>
#include <unordered_set>
#include <utility>

#include <tilewright/error.hpp>

namespace tilewright::detail {
namespace {

using LeafValue = std::function<std::int64_t(Atom)>;
using Replacement = std::function<std::optional<IndexId>(Atom)>;

/// Up to this depth, visiting a shared subexpression again is cheaper than remembering it.
constexpr int shallow = 2;

constexpr std::uint32_t bit_of(AtomKind kind) { return 1U << static_cast<unsigned>(kind); }

constexpr std::size_t mix(std::size_t hash, std::int64_t value) {
  return (std::rotl(hash, 29) ^ static_cast<std::size_t>(value)) * 0x9E3779B97F4A7C15;
}

class Evaluator {
 public:
  Evaluator(const Indices& indices, const LeafValue& leaf) : indices_(indices), leaf_(leaf) {}

  std::int64_t value(IndexId id) {
    if (indices_.depth(id) <= shallow) return compute(id);
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    return known_[id] = compute(id);
  }

 private:
  std::int64_t compute(IndexId id) {
    auto total = static_cast<std::uint64_t>(indices_[id].constant);
    for (const Term& term : indices_[id].terms) {
      const Atom atom = indices_.atom(term.atom);
      const std::int64_t factor =
          is_leaf(atom.kind) ? leaf_(atom) : fold(atom.kind, value(atom.a), value(atom.b));
      total += static_cast<std::uint64_t>(term.scale) * static_cast<std::uint64_t>(factor);
    }
    return static_cast<std::int64_t>(total);
  }

  const Indices& indices_;
  const LeafValue& leaf_;
  std::map<IndexId, std::int64_t> known_;
};

class Substituter {
 public:
  Substituter(Indices& indices, const Replacement& replace)
      : indices_(indices), replace_(replace) {}

  IndexId rewrite(IndexId id) {
    const Affine original = indices_[id];
    const auto stays = [&](const Term& term) { return !rewrite_atom(term.atom); };
    if (std::ranges::all_of(original.terms, stays)) return id;
    std::vector<std::pair<IndexId, std::int64_t>> parts;
    for (const Term& term : original.terms) {
      const std::optional<IndexId> changed = rewrite_atom(term.atom);
      parts.emplace_back(changed ? *changed : indices_.of_atom(term.atom), term.scale);
    }
    return indices_.combination(original.constant, parts);
  }

 private:
  /// Nothing if the atom stays as it is.
  std::optional<IndexId> rewrite_atom(AtomId id) {
    if (const auto found = known_.find(id); found != known_.end()) return found->second;
    const Atom atom = indices_.atom(id);
    if (is_leaf(atom.kind)) return known_[id] = replace_(atom);
    const IndexId a = rewrite(atom.a);
    const IndexId b = rewrite(atom.b);
    if (a == atom.a && b == atom.b) return known_[id] = std::nullopt;
    return known_[id] = indices_.binary(atom.kind, a, b);
  }

  Indices& indices_;
  const Replacement& replace_;
  std::map<AtomId, std::optional<IndexId>> known_;
};

std::int64_t divide_down(std::int64_t a, std::int64_t b) {
  if (b == 0) return 0;
  if (b == -1) return fold(AtomKind::mul, a, -1);
  return (a / b) - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

std::int64_t modulo(std::int64_t a, std::int64_t b) {
  if (b == 0 || b == -1) return 0;
  const std::int64_t rest = a % b;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

}  // namespace

std::int64_t fold(AtomKind kind, std::int64_t a, std::int64_t b) {
  switch (kind) {
    case AtomKind::mul:
      return static_cast<std::int64_t>(static_cast<std::uint64_t>(a) *
                                       static_cast<std::uint64_t>(b));
    case AtomKind::floor_div: return divide_down(a, b);
    case AtomKind::mod: return modulo(a, b);
    case AtomKind::min: return std::min(a, b);
    case AtomKind::max: return std::max(a, b);
    case AtomKind::less: return a < b ? 1 : 0;
    case AtomKind::equal: return a == b ? 1 : 0;
    default: internal_error("a leaf of an index expression was given operands");
  }
}

std::size_t Indices::Hash::operator()(const Affine& expression) const {
  std::size_t hash = mix(0, expression.constant);
  for (const Term& term : expression.terms) hash = mix(mix(hash, term.atom), term.scale);
  return hash;
}

std::size_t Indices::Hash::operator()(const Atom& atom) const {
  return mix(mix(static_cast<std::size_t>(atom.kind), atom.a), atom.b);
}

IndexId Indices::intern(Affine expression) {
  const auto [entry, is_new] = expression_ids_.try_emplace(expression, size());
  if (!is_new) return entry->second;
  Summary summary;
  for (const Term& term : expression.terms) {
    const Atom& inner = atoms_[term.atom];
    if (is_leaf(inner.kind)) {
      summary.leaf_kinds |= bit_of(inner.kind);
      continue;
    }
    summary.leaf_kinds |= summaries_[inner.a].leaf_kinds | summaries_[inner.b].leaf_kinds;
    summary.depth = std::max({summary.depth, depth(inner.a) + 1, depth(inner.b) + 1});
  }
  summaries_.push_back(summary);
  expressions_.push_back(std::move(expression));
  return entry->second;
}

IndexId Indices::intern(Atom atom) {
  const auto [entry, is_new] = atom_ids_.try_emplace(atom, static_cast<AtomId>(atoms_.size()));
  if (is_new) atoms_.push_back(atom);
  return of_atom(entry->second);
}

IndexId Indices::of_atom(AtomId id) { return intern(Affine{0, {{id, 1}}}); }

IndexId Indices::constant(std::int64_t value) { return intern(Affine{value, {}}); }

IndexId Indices::leaf(AtomKind kind, std::int32_t a, std::int32_t b) {
  return intern(Atom{kind, a, b});
}

IndexId Indices::substitute(IndexId id, const Replacement& replace) {
  return Substituter(*this, replace).rewrite(id);
}

std::optional<std::int64_t> Indices::as_constant(IndexId id) const {
  const Affine& expression = expressions_[id];
  return expression.terms.empty() ? std::optional(expression.constant) : std::nullopt;
}

std::optional<Atom> Indices::as_atom(IndexId id) const {
  const Affine& expression = expressions_[id];
  const bool bare =
      expression.constant == 0 && expression.terms.size() == 1 && expression.terms[0].scale == 1;
  return bare ? std::optional(atoms_[expression.terms[0].atom]) : std::nullopt;
}

std::vector<Atom> Indices::leaves(IndexId id) const {
  std::vector<Atom> found;
  if (depth(id) == 0) {
    for (const Term& term : expressions_[id].terms) found.push_back(atoms_[term.atom]);
    return found;
  }
  std::unordered_set<AtomId> seen;
  std::vector<IndexId> pending = {id};
  while (!pending.empty()) {
    const Affine& expression = expressions_[pending.back()];
    pending.pop_back();
    for (const Term& term : expression.terms) {
      if (!seen.insert(term.atom).second) continue;
      const Atom& inner = atoms_[term.atom];
      if (is_leaf(inner.kind)) {
        found.push_back(inner);
      } else {
        pending.insert(pending.end(), {inner.b, inner.a});
      }
    }
  }
  return found;
}

bool Indices::mentions(IndexId id, AtomKind leaf_kind) const {
  return (summaries_[id].leaf_kinds & bit_of(leaf_kind)) != 0;
}

std::optional<std::int64_t> Indices::coefficient(IndexId id, Atom leaf) const {
  const auto holds_leaf = [&](IndexId operand) {
    if (!mentions(operand, leaf.kind)) return false;
    const std::vector<Atom> inside = leaves(operand);
    return std::ranges::find(inside, leaf) != inside.end();
  };
  std::int64_t multiple = 0;
  for (const Term& term : expressions_[id].terms) {
    const Atom& inner = atoms_[term.atom];
    if (inner == leaf) multiple = term.scale;
    if (!is_leaf(inner.kind) && (holds_leaf(inner.a) || holds_leaf(inner.b))) return std::nullopt;
  }
  return multiple;
}

std::int64_t Indices::evaluate(IndexId id, const LeafValue& leaf_value) const {
  return Evaluator(*this, leaf_value).value(id);
}

}  // namespace tilewright::detail
