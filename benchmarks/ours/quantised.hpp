// Products with quantised weights.
#pragma once

#include "contender.hpp"

namespace bench {

/// For an operation such as "quantised_Q4_0". The weights are packed beforehand, and each call
/// quantises the activations.
Task quantised_task(const Problem& problem);

}  // namespace bench
