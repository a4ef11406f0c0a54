// Loads that take a word of 32 bits from each lane's row: a word of small elements, or one such
// element in a loop whose lanes have room for a word each. Every other byte is cut from half words.
#pragma once

#include <map>

#include "jit/loops/passes/lane_moves.hpp"

namespace tilewright::detail::loops {

/// For statements that all run if one does, and between which memory does not change.
class WordLoads {
 public:
  explicit WordLoads(Builder& builder) : b_(builder), program_(builder.program) {}

  /// Takes note that the part is read, and so that what lies between it and its family may be.
  void note(const Part& part);
  /// A part whose lanes hold several elements each.
  VarId load(const Part& part);
  /// A part of less than a word, or `none` if its words are no quicker to load.
  VarId cut_from_word(const Part& part);

 private:
  using Family = decltype(Part().family());

  [[nodiscard]] std::int64_t elements_in(const Part& part, std::int64_t bytes) const;
  VarId lane_by_lane(const Part& part, std::int64_t start, DType type, int count, int first,
                     int step);
  VarId adjoining(const Part& part, std::int64_t start, DType type);
  VarId words(const Part& part, std::int64_t start);

  Builder& b_;
  Program& program_;
  std::map<Family, Interval> read_;  ///< The first and the last element, in lane 0.
  std::map<std::pair<Family, std::int64_t>, std::vector<VarId>> transposed_;
};

}  // namespace tilewright::detail::loops
