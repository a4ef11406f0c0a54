// The heart of attention: softmax(q k^T) v, a block of keys at a time, with no matrix of scores.
#pragma once

#include <tilewright/attend.hpp>

#include "tiling.hpp"

namespace tilewright::detail::library {

/// The products of some queries [L, D] with some keys [S, D], times `scale`. They are counted in
/// bits, since powers of two are cheaper than those of e.
Tile<float> scores_of(const Input& q, const Slice& queries, const Input& k, const Slice& keys,
                      float scale);

/// A mean of values, weighted by the softmax of scores that come in blocks.
class OnlineSoftmax {
 public:
  /// For some queries, and some columns of the values.
  OnlineSoftmax(const Slice& queries, const Slice& columns);
  /// Takes in the rows `keys` of the values. A score of -inf leaves its key out.
  void add(const Tile<float>& scores, const Input& v, const Slice& keys);
  /// Zeros for a query that has had no key.
  [[nodiscard]] Expression<float> result() const;

 private:
  Slice columns_;
  Tile<float> peak_;   // The highest score so far.
  Tile<float> total_;  // The sum of exp2(score - peak).
  Tile<float> sum_;    // The sum of exp2(score - peak) * value.
};

}  // namespace tilewright::detail::library
