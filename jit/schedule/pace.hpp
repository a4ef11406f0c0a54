// Keeps the core and the memory system busy at once.
#pragma once

#include "jit/schedule/prefetches.hpp"

namespace tilewright::detail {

class Pacer {
 public:
  Pacer(const Schedule& schedule, const Prefetcher& prefetcher);

  /// Picks how many rows a group takes at a time, if its nests leave that open, which of them are
  /// software pipelined, and what they prefetch. Each nest has its loops, and a profile.
  void pace(RowGroup& group, const std::vector<Profile>& profiles, bool is_height_fixed) const;

 private:
  bool pipeline(RowGroup& group) const;
  bool pipeline_stencils(RowGroup& group, const std::vector<Profile>& profiles) const;
  [[nodiscard]] std::int64_t height_of(const RowGroup& group) const;

  const Graph& graph_;
  const Machine& machine_;
  const Prefetcher& prefetcher_;
};

}  // namespace tilewright::detail
