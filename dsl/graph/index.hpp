// Integer expressions: addresses, lengths, loop bounds and conditions. All are 64-bit and wrap.
// An expression is a constant plus multiples of atoms, kept sorted and interned, so two
// expressions that simplify alike have one id.
#pragma once

#include <cstdint>
#include <functional>
#include <limits>
#include <map>
#include <optional>
#include <span>
#include <unordered_map>
#include <utility>
#include <vector>

namespace tilewright::detail {

using IndexId = std::int32_t;
using AtomId = std::int32_t;
constexpr std::int32_t none = -1;  ///< No id, of any kind.

enum class AtomKind : std::uint8_t {
  axis,         ///< The element's coordinate along axis `a` of the node or access at hand.
  address,      ///< The element of the address tile at those coordinates, widened.
  loop_start,   ///< Loop `a`'s index, or the start of its slice.
  loop_length,  ///< The length of loop `a`'s slice: min(step, end - start).
  extent,       ///< The size of parameter `a` in dimension `b`.
  stride,       ///< Its stride there, in elements.
  scalar,       ///< Integer or bool parameter `a`.
  from_tile,    ///< What the `to_index` node `a` read.
  variable,     ///< Variable `a` of a loop program, which has no other leaves. No graph has one.
  // The rest take two expressions, `a` and `b`.
  mul,
  floor_div,  ///< Zero when `b` is zero.
  mod,        ///< Zero when `b` is zero.
  min,
  max,
  less,   ///< 0 or 1.
  equal,  ///< 0 or 1.
};

constexpr bool is_leaf(AtomKind kind) {
  using enum AtomKind;
  return kind != mul && kind != floor_div && kind != mod && kind != min && kind != max &&
         kind != less && kind != equal;
}

struct Atom {
  AtomKind kind;
  std::int32_t a = 0;
  std::int32_t b = 0;
  auto operator<=>(const Atom&) const = default;
};

struct Term {
  AtomId atom;
  std::int64_t scale;  ///< Never zero.
  auto operator<=>(const Term&) const = default;
};

struct Affine {
  std::int64_t constant = 0;
  std::vector<Term> terms;  ///< Sorted by atom.
  auto operator<=>(const Affine&) const = default;
};

/// Inclusive. The limits of int64 stand for "unbounded".
struct Interval {
  std::int64_t low = std::numeric_limits<std::int64_t>::min();
  std::int64_t high = std::numeric_limits<std::int64_t>::max();
};

/// The value of an atom that takes two expressions, given theirs.
std::int64_t fold(AtomKind kind, std::int64_t a, std::int64_t b);

/// Sound limits on such an atom, given those of its two expressions.
Interval fold(AtomKind kind, Interval a, Interval b);

/// Makes and holds expressions. Making one folds constants and applies identities that need no
/// knowledge of ranges, such as min(x + 1, x) and floor_div(4 * x + 1, 4).
class Indices {
 public:
  IndexId constant(std::int64_t value);
  IndexId leaf(AtomKind kind, std::int32_t a = 0, std::int32_t b = 0);
  /// The expression that is one atom.
  IndexId of_atom(AtomId id);
  IndexId add(IndexId a, IndexId b);
  IndexId sub(IndexId a, IndexId b);
  IndexId scale(IndexId a, std::int64_t factor);
  /// `constant`, plus each expression times its factor.
  IndexId combination(std::int64_t constant,
                      std::span<const std::pair<IndexId, std::int64_t>> parts);
  /// `kind` is one of the atoms that take two expressions.
  IndexId binary(AtomKind kind, IndexId a, IndexId b);
  /// Replaces each leaf for which `replace` gives an expression, and simplifies.
  IndexId substitute(IndexId id, const std::function<std::optional<IndexId>(Atom)>& replace);

  // References last until the next expression is made.
  [[nodiscard]] const Affine& operator[](IndexId id) const { return expressions_[id]; }
  [[nodiscard]] const Atom& atom(AtomId id) const { return atoms_[id]; }
  [[nodiscard]] std::optional<std::int64_t> as_constant(IndexId id) const;
  /// Every leaf under `id`, at any depth, once.
  [[nodiscard]] std::vector<Atom> leaves(IndexId id) const;
  [[nodiscard]] bool mentions(IndexId id, AtomKind leaf_kind) const;
  /// The multiple of `leaf` in `id`, or nothing if `leaf` also stands inside another atom.
  [[nodiscard]] std::optional<std::int64_t> coefficient(IndexId id, Atom leaf) const;
  [[nodiscard]] std::int64_t evaluate(IndexId id,
                                      const std::function<std::int64_t(Atom)>& leaf_value) const;
  /// How deeply atoms nest in `id`; 0 if it has only leaves. Walks over it recurse that far.
  [[nodiscard]] int depth(IndexId id) const { return summaries_[id].depth; }
  /// The atom that `id` is, if it has no other term, multiple or constant.
  [[nodiscard]] std::optional<Atom> as_atom(IndexId id) const;
  /// Expressions are numbered from 0, and each after those inside it.
  [[nodiscard]] IndexId size() const { return static_cast<IndexId>(expressions_.size()); }

 private:
  struct Summary {
    std::uint32_t leaf_kinds = 0;  ///< A bit for each kind of leaf, at any depth.
    int depth = 0;
  };

  struct Hash {
    std::size_t operator()(const Affine& expression) const;
    std::size_t operator()(const Atom& atom) const;
  };

  IndexId intern(Affine expression);
  IndexId intern(Atom atom);
  IndexId sum(Affine expression);
  IndexId multiply(IndexId a, IndexId b);
  IndexId divide(AtomKind kind, IndexId a, std::int64_t divisor);
  IndexId extreme(AtomKind kind, IndexId a, IndexId b);

  std::vector<Affine> expressions_;
  std::vector<Summary> summaries_;  ///< One for each expression.
  std::vector<Atom> atoms_;
  std::unordered_map<Affine, IndexId, Hash> expression_ids_;
  std::unordered_map<Atom, AtomId, Hash> atom_ids_;
};

}  // namespace tilewright::detail
