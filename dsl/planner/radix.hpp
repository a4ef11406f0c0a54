// Two numbers are equal only if their digits are. Elimination takes exponential time to find that
// out, so an equation is first split at the places where no carry can pass.
#pragma once

#include "dsl/planner/omega.hpp"

namespace tilewright::detail::planner {

/// Replaces the problem's last equation by shorter ones with the same solutions, where it can,
/// and states the value of any variable that has room for just one.
void split_last_equation(Problem& problem);

}  // namespace tilewright::detail::planner
