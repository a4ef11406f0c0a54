// Kernels that reach the corners of the command line.
#pragma once

#include <tilewright/registry.hpp>

void register_odd_kernels(tilewright::Registry& registry);
