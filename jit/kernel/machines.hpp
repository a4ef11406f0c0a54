// The Machine behind each Isa, found once.
#pragma once

#include "jit/machine/detect.hpp"

namespace tilewright::detail {

const Machine& machine_for(Isa isa);

}  // namespace tilewright::detail
