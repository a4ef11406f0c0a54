// From the C++ compiler's output to an Error.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <tilewright/error.hpp>

namespace tilewright::detail {

/// A "compile-error" whose first line has the user's file and line and the first fault, with the
/// compiler's output under it. A fault inside `own_headers` or the system's is blamed on the line
/// that led there. If the output names no line of the user's, `where` is blamed.
Error compile_error(const std::string& source, std::string_view output,
                    const std::vector<std::string>& own_headers, Location where);

}  // namespace tilewright::detail
