// The cost model: roughly how many vector instructions things take.
#pragma once

#include <optional>

#include "jit/schedule/schedule.hpp"

namespace tilewright::detail {

/// For one node.
int cost_of(const Graph& graph, const Node& node);
/// For an output, with all that is worked out in it.
int cost_of(const Schedule& schedule, NodeId output);
/// For a whole tile of it, in cycles.
double cycles_of(Schedule& schedule, NodeId output);
/// How many functions these outputs work out that take many steps, each waiting for the last.
int long_functions_in(const Schedule& schedule, const std::vector<NodeId>& outputs);
/// Whether an output reads along the rows of a tile to write down its columns.
bool transposes(const Schedule& schedule, NodeId output);

/// One read or write of memory in a nest.
struct Traffic {
  NodeId node = none;
  int bytes = 1;             ///< Of an element.
  std::uint32_t varies = 0;  ///< The nest's axes that its address changes along.
  /// Elements between neighbours along each of them, where that is known.
  std::vector<std::optional<std::int64_t>> steps;
  std::uint32_t irregular = 0;  ///< Along these there is no one step.
  std::uint32_t bordered = 0;   ///< Along these, the steps hold only in its interior.
  bool writes = false;
  bool is_guarded = false;
  bool is_local = false;  ///< Only this row group has it.
  bool in_epilogue = false;
  IndexId offset = none;  ///< In its buffer, if that is linear.
  /// How many adjacent elements it and others like it reach together, as a pixel's channels do.
  std::int64_t run = 1;
};

/// What the cost model knows of a nest.
struct Profile {
  Profile(Schedule& schedule, const Nest& nest, const Storages& local, const Strides& strides);

  std::vector<std::int64_t> sizes;  ///< Of the axes.
  std::uint32_t fixed = 0;          ///< The axes whose length is always their capacity.
  std::uint32_t reduced = 0;
  std::uint32_t sequential = 0;
  std::vector<Traffic> traffic;
  std::vector<std::pair<std::uint32_t, int>> work;  ///< The axes that each changes along; its cost.
  /// For each axis, the loads that a second position along it adds to those of the first.
  std::vector<int> new_loads;
  int loads = 0;
  int widest = 1;  ///< Bytes of an element.
  int reductions = 0;
  int exact_scans = 0;
  bool is_strictly_ordered = false;  ///< Some other output goes along the sequential axes.
  bool has_float_chain = false;
  bool has_long_chain = false;  ///< Some function takes many steps, each waiting for the last.
  bool combines_bools = false;
  bool needs_order = false;
  bool has_borders = false;
  std::uint32_t bordered = 0;  ///< The axes that they may lie along.
};

/// The lanes run along `joined` axes from `axis` on.
struct Direction {
  int axis = none;  ///< `none` for no lanes at all.
  int joined = 1;

  [[nodiscard]] std::uint32_t axes() const {
    return axis == none ? 0 : ((1U << joined) - 1) << axis;
  }
};

/// How the lanes of one read or write move.
struct Movement {
  enum Kind : std::uint8_t { uniform, dense, shuffled, transposed, one_by_one } kind = uniform;
  int neighbour = none;  ///< The axis that must be unrolled for that.
};
Movement movement_of(const Machine& machine, const Profile& profile, const Traffic& traffic,
                     Direction direction);

/// The vectors that a direction gives a nest.
struct Vectors {
  int lanes = 1;      ///< In one register.
  int period = 1;     ///< Vectors until the pattern of joined axes comes round.
  bool masks = true;  ///< The last may have dead lanes.
  double cost = 0;    ///< Of the whole nest.
};
/// Nothing if the direction is not possible. With `private_rows`, local memory is laid out to suit.
std::optional<Vectors> vectors_along(const Machine& machine, const Profile& profile,
                                     Direction direction, bool private_rows = false);

}  // namespace tilewright::detail
