// A whole program of loops, with its variables and its index expressions.
#pragma once

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "jit/loops/ir.hpp"

namespace tilewright::detail::loops {

class Program;

/// An index expression with operators. Making one uses what is known of its variables.
struct Integer {
  Program* program;
  IndexId id;

  operator IndexId() const { return id; }  // NOLINT(*-explicit-*)
  [[nodiscard]] std::optional<std::int64_t> constant() const;
  [[nodiscard]] Interval range() const;
  /// A number that always divides it; zero if it is zero.
  [[nodiscard]] std::int64_t multiple() const;
  /// 1 unless it is a vector.
  [[nodiscard]] int lanes() const;
};

class Program {
 public:
  std::string name;
  Location where;
  CodeOptions options;
  Body body;
  Footprint footprint;
  std::int64_t captures = 0;  ///< Where in the root arena a parallel loop finds outer variables.
  std::vector<Remark> remarks;

  /// A reference to a variable lasts until the next is added.
  VarId add(Variable variable);
  [[nodiscard]] const Variable& operator[](VarId id) const { return variables_[id]; }
  /// Gives a variable a name if it has none. One that the user chose `matters` to readers.
  void name_if_new(VarId id, std::string name, bool matters);
  [[nodiscard]] VarId variable_count() const { return static_cast<VarId>(variables_.size()); }
  [[nodiscard]] const Indices& indices() const { return indices_; }

  Integer integer(IndexId id) { return {this, id}; }
  Integer constant(std::int64_t value) { return {this, indices_.constant(value)}; }
  Integer value_of(VarId id) { return {this, indices_.leaf(AtomKind::variable, id)}; }
  /// 0, 1, 2... in so many lanes.
  Integer lane(int lanes);
  Integer binary(AtomKind kind, IndexId a, IndexId b);
  Integer combination(std::int64_t constant, std::vector<std::pair<IndexId, std::int64_t>> parts);
  Integer of_atom(AtomId id) { return {this, indices_.of_atom(id)}; }

  using Memo = std::unordered_map<IndexId, IndexId>;
  /// An expression of `source` with each leaf replaced. `memo` has the results so far.
  Integer substitute(const Indices& source, IndexId id, const std::function<IndexId(Atom)>& leaf,
                     Memo& memo);
  /// `id` with `value` in place of its lane variable.
  Integer at_lane(IndexId id, IndexId value);

  struct Facts {
    Interval range;
    std::int64_t multiple = 1;
    int lanes = 1;
    bool has_data = false;  ///< Some vector other than a lane variable is in it.
  };
  [[nodiscard]] Facts facts(IndexId id) const;
  [[nodiscard]] Facts facts_of_atom(AtomId id) const;
  /// Whether an expression is a lane variable times `step`, plus terms that are no vectors.
  [[nodiscard]] bool is_dense(IndexId id, std::int64_t step = 1) const;
  /// How many of its pointer's elements each lane of a load holds.
  [[nodiscard]] int width_of(const Load& load, VarId result) const {
    return size_of(variables_[result].type) / size_of(variables_[load.from.pointer].type);
  }

  /// Adds a remark, unless its line has one with that code.
  void remark(Remark added);

 private:
  Integer divide(AtomKind kind, IndexId a, std::int64_t divisor);

  std::vector<Variable> variables_;
  Indices indices_;
  std::map<int, VarId> lanes_;
  mutable std::vector<Facts> facts_;  ///< For the first expressions.
};

Integer operator+(Integer a, Integer b);
Integer operator-(Integer a, Integer b);
inline Integer operator+(Integer a, std::integral auto b) { return a + a.program->constant(b); }
inline Integer operator-(Integer a, std::integral auto b) { return a - a.program->constant(b); }

#define TILEWRIGHT_INTEGER_FUNCTION(name, kind)                                                 \
  inline Integer name(Integer a, Integer b) { return a.program->binary(AtomKind::kind, a, b); } \
  inline Integer name(Integer a, std::integral auto b) { return name(a, a.program->constant(b)); }
TILEWRIGHT_INTEGER_FUNCTION(operator*, mul)
TILEWRIGHT_INTEGER_FUNCTION(floor_div, floor_div)
TILEWRIGHT_INTEGER_FUNCTION(mod, mod)
TILEWRIGHT_INTEGER_FUNCTION(min, min)
TILEWRIGHT_INTEGER_FUNCTION(max, max)
TILEWRIGHT_INTEGER_FUNCTION(less, less)
TILEWRIGHT_INTEGER_FUNCTION(equal, equal)
#undef TILEWRIGHT_INTEGER_FUNCTION

inline Integer round_down(Integer a, std::int64_t unit) { return floor_div(a, unit) * unit; }
/// Of conditions, which are 0 or 1.
inline Integer both(Integer a, Integer b) { return min(a, b); }
inline Integer is_false(Integer a) { return equal(a, 0); }

/// How an expression changes from lane to lane.
struct LanePattern {
  Integer first;                      ///< Its value in lane 0.
  std::optional<Integer> stride;      ///< Set if the lanes are evenly spaced.
  std::vector<std::int64_t> offsets;  ///< From `first`, if they are known. Otherwise empty.
};
/// Nothing if the lanes depend on data, or on one another in some other way.
std::optional<LanePattern> pattern_of(Integer index, int lanes);

/// The program as text.
std::string print(const Program& program);
/// Throws an internal error unless the rules of ir.hpp hold. A `finished` program has only what the
/// emitter takes: no loop with a shape, no Accumulate, and a place for each allocation.
void verify(const Program& program, bool finished);

}  // namespace tilewright::detail::loops
