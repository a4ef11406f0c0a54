// The planner: checks a traced graph against a target, proves what it can, and places storage.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include <tilewright/target.hpp>

#include "dsl/graph/graph.hpp"

namespace tilewright::detail {

/// Two tensor parameters whose arguments are the very same non-empty view: one element type,
/// address, shape and strides. The caller refuses every other overlap with a written argument.
struct Alias {
  std::int32_t first = 0;
  std::int32_t second = 0;
  auto operator<=>(const Alias&) const = default;
};

/// Where the target would keep a buffer or a tile. The engines lay out host memory themselves.
struct Placement {
  BufferId buffer = none;     ///< `none` for a tile.
  NodeId first = none;        ///< The `declare` or the tile's node, where the live range starts.
  NodeId last = none;         ///< Where it ends, inclusive.
  Space space = Space::sbuf;  ///< Never `internal`.
  std::int64_t address = 0;   ///< Bytes from the start of a partition, or of the HBM scratch.
  std::int64_t bytes = 0;     ///< In one partition (in HBM, in all); whole banks in PSUM.
  std::int64_t partitions = 1;
};

/// Bytes that are live in one partition, from `node` until the next entry.
struct Usage {
  NodeId node = 0;
  std::int64_t sbuf = 0;
  std::int64_t psum = 0;
};

struct Plan {
  /// The traced graph with the same node ids. Bounds are marked proven, no buffer is `internal`,
  /// and accesses to aliased parameters all name the one that is written.
  Graph graph;
  Target target;
  std::vector<Placement> placements;  ///< In order of `first`.
  std::vector<Usage> usage;           ///< In program order.
  std::int64_t peak_sbuf = 0;
  std::int64_t peak_psum = 0;
  std::vector<Warning> warnings;
};

/// Throws Error, at the user's line, for the first mistake. `call` is the line blamed for a fault
/// of the arguments or the target; by default, the kernel's.
Plan plan(Graph graph, const Target& target, const std::vector<Alias>& aliases = {},
          Location call = {});

/// The `plan` dump.
std::string print(const Plan& plan);

}  // namespace tilewright::detail
