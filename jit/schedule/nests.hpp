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

/// What a nest has to do with the others of its group.
enum class Company : std::uint8_t {
  alone,
  shares_rows,
  shares_lanes,  ///< Those of the group's loop over rows.
};

/// Fills in the nest's `loops`, `reduced_block` and `cost`.
void shape_loops(const Schedule& schedule, Nest& nest, const Profile& profile, const Choice& choice,
                 Company company);

std::int64_t row_length(const Nest& nest);
/// Whether the nest has lanes, and they run along its rows.
bool is_wide(const Nest& nest);
/// Whether two shapes differ by no more than a stencil's halo.
bool is_alike(const Dims& a, const Dims& b);

/// How the nest multiplies, or null if it is no matmul.
const Contraction* contraction_of(const Schedule& schedule, const Nest& nest);

}  // namespace tilewright::detail
