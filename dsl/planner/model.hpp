// Turns index expressions, and the loops and conditions around a statement, into constraints.
// Whatever is not linear is described loosely, so `impossible` can always be trusted.
#pragma once

#include <array>
#include <map>
#include <tuple>
#include <vector>

#include "dsl/graph/graph.hpp"
#include "dsl/planner/digits.hpp"
#include "dsl/planner/system.hpp"

namespace tilewright::detail::planner {

/// Whether a leaf has one value throughout one run of `block`.
bool is_fixed_in(const Graph& graph, BlockId block, Atom leaf);

/// A model compares up to two runs of statements. This says which one an expression belongs to.
enum class Side : std::uint8_t { first, second };

class Model {
 public:
  /// Memory safety rests on bounds, so their proofs allow for arithmetic that wraps. Independence
  /// is judged over the integers, where products of run-time values can be reasoned about too.
  enum class Arithmetic : std::uint8_t { wrapping, ideal };

  /// Both sides lie in one run of `common`, and agree on whatever is fixed in it.
  Model(const Graph& graph, Arithmetic arithmetic, BlockId common = 0)
      : graph_(graph), arithmetic_(arithmetic), common_(common) {}

  /// Requires that `node` runs, and that the side's axes name one of its live elements.
  void enter(const Node& node, Side side);
  void require_true(IndexId condition, Side side);
  /// What the engines compute for `id`.
  Linear value(IndexId id, Side side);
  /// `id` with its outermost sum taken over the integers: if that fits in 64 bits, it is value().
  Linear ideal_value(IndexId id, Side side);
  Linear leaf(Atom atom, Side side);

  System& system() { return system_; }
  /// Whether each solution so far is something that happens, whatever the arguments are.
  [[nodiscard]] bool is_exact() const { return exact_; }
  /// Whether each solution so far happens for some arguments.
  [[nodiscard]] bool is_linear() const;

 private:
  struct Product {
    Linear factor, other, result;
  };

  Linear atom_value(AtomId id, Side side);
  Linear new_leaf(Atom atom, Side side);
  Linear define(AtomKind kind, const Linear& a, const Linear& b);
  Linear extreme(AtomKind kind, const Linear& a, const Linear& b);
  Linear comparison(AtomKind kind, const Linear& a, const Linear& b);
  Linear quotient(const Linear& a, const Linear& b);
  Linear product(const Linear& a, const Linear& b);
  Linear unknown(Interval range);
  void require_below(const Linear& position, IndexId length, Side side);
  [[nodiscard]] bool is_flag(IndexId id) const;
  [[nodiscard]] IndexId parameter_factor(Atom atom) const;

  const Graph& graph_;
  Arithmetic arithmetic_;
  BlockId common_;
  System system_;
  Digits digits_;
  bool exact_ = true;
  int atoms_opened_ = 0;
  int divisions_opened_ = 0;
  std::array<Dims, 2> dims_;
  std::map<std::pair<Atom, Side>, Linear> atoms_;
  std::map<std::pair<IndexId, Side>, Linear> wrapped_;
  std::map<std::tuple<AtomKind, Linear, Linear>, Linear> defined_;
  std::vector<Product> products_;
};

}  // namespace tilewright::detail::planner
