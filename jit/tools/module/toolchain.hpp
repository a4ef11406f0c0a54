// The host's C++ compiler, and what it needs to build against this copy of Tilewright.
#pragma once

#include <string>
#include <vector>

#include <tilewright/error.hpp>

namespace tilewright::detail {

struct Toolchain {
  std::vector<std::string> compile;  ///< The program, and the flags of every compilation.
  std::vector<std::string> link;     ///< The flags that follow the source, to make a module.
  std::vector<std::string> headers;  ///< Our own, each by its whole path.
  /// Changes with any of those, with the compiler's files and with the contents of the headers.
  std::string identity;
};

/// Reads CXX and CXXFLAGS, and runs nothing. Throws "compile-error" if there is no such compiler,
/// or our headers are not installed.
Toolchain find_toolchain(Location where);

}  // namespace tilewright::detail
