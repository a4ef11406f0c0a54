// The TILEWRIGHT_ variables. Each is read when it is needed; an empty one counts as not set.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include <tilewright/error.hpp>

namespace tilewright::detail {

std::string_view environment(const char* name);
/// Whether it is set, and not to "0", "off", "no" or "false" in any letter case.
bool is_switched_on(const char* name);
/// Nothing unless it is a whole number from 0 to 2^31 - 1.
std::optional<int> environment_number(const char* name);
/// Throws "bad-argument" if a variable has a value that means nothing.
void check_environment(Location where);

}  // namespace tilewright::detail
