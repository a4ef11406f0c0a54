// The Machine behind each Isa.
#pragma once

#include <tilewright/options.hpp>

#include "jit/machine/machine.hpp"

namespace tilewright::detail {

/// An Isa that runs here is tuned for this CPU and its caches; another, for a typical CPU.
const Machine& machine_for(Isa isa);

}  // namespace tilewright::detail
