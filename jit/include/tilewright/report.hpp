// A page that shows what a kernel became.
#pragma once

#include <string>

#include <tilewright/benchmark.hpp>

namespace tilewright {

/// Writes one self-contained HTML page, replacing `path` whole or not at all. It times the call if
/// this CPU can run it, and leaves the arguments as they were.
void save_report(const std::string& path, const Call& call, const BenchmarkOptions& options = {},
                 detail::Location where = std::source_location::current());

}  // namespace tilewright
