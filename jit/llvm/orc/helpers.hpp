// The functions that compiled code may call.
#pragma once

#include <string>

namespace tilewright::detail {

/// The address of a runtime helper, a half-precision conversion or a C library function, or null.
const void* find_helper(const std::string& name);

}  // namespace tilewright::detail
