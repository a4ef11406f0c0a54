// The report as text, for a notebook to show.
#pragma once

#include <string>

#include <tilewright/benchmark.hpp>

namespace tilewright::detail {

/// The page that `save_report` writes.
std::string report_html(const Call& call, const BenchmarkOptions& options);

}  // namespace tilewright::detail
