// The report's pictures, as inline SVG.
#pragma once

#include <string>

#include <tilewright/benchmark.hpp>

#include "dsl/planner/plan.hpp"
#include "jit/tools/report/listings.hpp"

namespace tilewright::detail {

/// Where each tile lies in SBUF or PSUM while it is live, on a scale that suits the tiles.
std::string usage_chart(const Plan& plan, Space space, const Listings& listings);
/// The kernel under the roofs of `result.limits`, which must be set, and of main memory.
std::string roofline_chart(const BenchmarkResult& result, const MachineLimits& memory);

}  // namespace tilewright::detail
