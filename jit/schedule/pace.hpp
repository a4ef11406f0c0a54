// Keeps the core and the memory system busy at once.
#pragma once

#include "jit/schedule/cost.hpp"

namespace tilewright::detail {

class Pacer {
 public:
  explicit Pacer(Schedule& schedule);

  /// Picks how many rows a group takes at a time, if its nests leave that open, which of them are
  /// software pipelined, and what they prefetch. Each nest has its loops, and a profile.
  void pace(RowGroup& group, const std::vector<Profile>& profiles, bool is_height_fixed) const;

  /// For a nest with lanes along N that works out a decoder. `k` is its axis along K.
  void fetch_for_decoder(Nest& nest, int k) const;

 private:
  bool pipeline(RowGroup& group) const;
  bool pipeline_stencils(RowGroup& group, const std::vector<Profile>& profiles) const;
  [[nodiscard]] std::int64_t height_of(const RowGroup& group) const;
  /// Where the arguments are in the second-level cache, prefetches only take up issue slots.
  [[nodiscard]] bool may_outgrow_cache() const;
  [[nodiscard]] std::set<NodeId> loads_in(const Nest& nest) const;
  void offer(Nest& nest, NodeId id, std::int64_t rows, std::int64_t bytes = 0) const;
  void fetch_for_nest(const RowGroup& group, Nest& nest, const Profile& profile) const;
  void fetch_for_product(const RowGroup& group, Nest& nest) const;
  bool fetch_gathered_rows(RowGroup& group) const;
  void fetch_along_rows(RowGroup& group) const;
  void fetch_next_rows(RowGroup& group) const;
  void fetch_next_row(RowGroup& group) const;

  Schedule& schedule_;
  Graph& graph_;
  const Machine& machine_;
  double bytes_reached_;
};

}  // namespace tilewright::detail
