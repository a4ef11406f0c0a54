// The values that a graph's index expressions take in one call, found without running it.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include <tilewright/call.hpp>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

class IndexValues {
 public:
  IndexValues(const Graph& graph, const Call& call);

  /// Moves a loop to the iteration that begins at `start`.
  void enter(LoopId loop, std::int64_t start, std::int64_t length);
  /// Nothing if the value depends on data that the kernel computes.
  [[nodiscard]] std::optional<std::int64_t> operator()(IndexId id) const;
  /// Marks in `loops` each loop whose position can change the value of `id`.
  void mark_loops(IndexId id, std::vector<bool>& loops) const;

 private:
  [[nodiscard]] std::optional<std::int64_t> leaf(Atom atom) const;
  [[nodiscard]] const MemrefTileND* input_behind(NodeId to_index) const;
  [[nodiscard]] std::optional<std::int64_t> read(const MemrefTileND& access) const;

  const Graph& graph_;
  const Call& call_;
  std::vector<std::int64_t> starts_;
  std::vector<std::int64_t> lengths_;
  std::vector<std::int64_t> slots_;
};

}  // namespace tilewright::detail
