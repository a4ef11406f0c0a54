// Changes which function one loaded library calls by some name.
#pragma once

#include <string_view>

namespace tilewright::detail {

/// From now on, the library that holds the code at `inside` calls `replacement` where it called the
/// function `name` of another library. No other library is affected, whatever order they were
/// loaded in. If it has no such call, nothing changes.
void redirect_import(const void* inside, std::string_view name, const void* replacement) noexcept;

}  // namespace tilewright::detail
