// From a schedule to loops. Every loop comes out scalar, with the shape that passes are to give it.
#pragma once

#include "jit/loops/program.hpp"

namespace tilewright::detail::loops {

Program lower(Schedule& schedule);

}  // namespace tilewright::detail::loops
