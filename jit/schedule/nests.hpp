// The loops of a nest: which has the lanes, their order, and how they are unrolled.
#pragma once

#include "jit/schedule/cost.hpp"

namespace tilewright::detail {

struct Choice {
  Direction direction;
  Vectors vectors;
};

/// The cheapest direction for the lanes. Only with `across_rows` may it take in axis 0.
Choice choose_direction(const Schedule& schedule, const Nest& nest, const Profile& profile,
                        bool across_rows);

/// Fills in the nest's `loops`, `reduced_block` and `cost`. With `in_group`, the lanes are those of
/// the group's loop over rows.
void shape_loops(const Schedule& schedule, Nest& nest, const Profile& profile, const Choice& choice,
                 bool in_group);

}  // namespace tilewright::detail
