#include "heat.hpp"

TILEWRIGHT_EXPORT(heat);
