// What every source file of the library starts with.
#pragma once

#include <tilewright/kernels.hpp>

#include "shapes.hpp"
#include "tiling.hpp"

namespace tilewright::kernels {
using namespace detail::library;
}  // namespace tilewright::kernels
