// What the shuffling of loads and of stores share. Lanes move quickly only within a *piece* of a
// register, so shuffles treat the pieces of a vector separately, and it is the loads and stores
// that put the pieces in their places.
#pragma once

#include "jit/loops/walk.hpp"

namespace tilewright::detail::loops {

/// One register's worth, or less, of an access whose lanes follow a pattern.
struct Part {
  VarId pointer = none;
  IndexId base = none;                ///< Of lane 0, less `start`.
  std::int64_t start = 0;             ///< The constant part of that.
  IndexId stride = none;              ///< If the lanes are evenly spaced.
  std::vector<std::int64_t> offsets;  ///< From lane 0, if they are known.
  int lanes = 1;
  DType type = DType::f32;  ///< Of a lane, which may hold several elements.

  /// Parts that agree in this differ only in their `start`.
  [[nodiscard]] auto family() const { return std::tuple(pointer, base, stride, offsets, lanes); }
  /// Where a vector of adjacent elements lies that starts `shift` past `base`.
  Address run(Program& program, std::int64_t shift, int count) const;
  /// The same past one lane, with `shift` in place of `start`.
  Address run_at_lane(Program& program, int lane, std::int64_t shift, int count) const;
};

/// The parts of an access, in order. None if its lanes follow no pattern.
std::vector<Part> parts_of(Program& program, Address address, int lanes, DType type);

/// How many of the part's lanes a shuffle can treat as one piece.
int piece_of(const Program& program, const Part& part);

/// Lane `i` of the result is lane picks[i].second of sources[picks[i].first].
VarId pick_lanes(Builder& builder, const std::vector<VarId>& sources,
                 const std::vector<std::pair<int, int>>& picks);

/// Lane 0 of each vector's piece, then lane 1 of each, and so on, as that piece of each result in
/// turn. With as many vectors as a piece has lanes, this transposes each piece.
std::vector<VarId> interleave_pieces(Builder& builder, std::vector<VarId> vectors, int piece);

/// For each mask that holds in its first so many lanes, how many those are.
std::map<VarId, IndexId> leading_masks(const Program& program);

/// Tells the author that an access moves its lanes one by one.
void remark_on_gather(Program& program, VarId pointer, bool stores, bool from_data, Location where);

/// If lanes adjoin, but for a jump where a quotient changes: how many would come before the jump.
std::optional<Integer> lanes_in_first_run(Integer offset, int lanes);

}  // namespace tilewright::detail::loops
