// Asks memory for what the hardware cannot see coming, or would not ask for in time.
#pragma once

#include "jit/schedule/cost.hpp"

namespace tilewright::detail {

/// Each `fetch_` function adds to the `prefetches` of nests that already have their loops.
class Prefetcher {
 public:
  explicit Prefetcher(Schedule& schedule);

  /// Where the arguments are in the second-level cache, prefetches only take up issue slots.
  [[nodiscard]] bool may_outgrow_cache() const;

  /// What one nest needs, whatever the others do.
  void fetch_for_nest(const RowGroup& group, Nest& nest, const Profile& profile) const;
  /// For a nest with lanes along N that works out a decoder. `k` is its axis along K.
  void fetch_for_decoder(Nest& nest, int k) const;
  /// Returns whether the group has such rows. Its height may then have changed.
  bool fetch_gathered_rows(RowGroup& group) const;
  void fetch_along_rows(RowGroup& group) const;
  void fetch_next_rows(RowGroup& group) const;
  void fetch_next_row(RowGroup& group) const;

 private:
  [[nodiscard]] std::set<NodeId> loads_in(const Nest& nest) const;
  void offer(Nest& nest, NodeId id, std::int64_t rows, std::int64_t bytes = 0) const;
  void fetch_next_panels(const RowGroup& group, Nest& nest) const;
  void fetch_for_product(const RowGroup& group, Nest& nest) const;

  Schedule& schedule_;
  Graph& graph_;
  const Machine& machine_;
  double bytes_reached_;
};

}  // namespace tilewright::detail
