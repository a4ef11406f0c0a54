// Convolution and image pipelines.
#pragma once

#include "contender.hpp"

namespace bench {

/// A task with no `run` if the operation is none of those.
Task image_task(const Problem& problem);

}  // namespace bench
