// From a planned graph to finished loops, through every pass in order.
#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "jit/loops/program.hpp"

namespace tilewright::detail {

/// Is called after each pass, with its name and a way to print the program as it then stands.
using PassObserver =
    std::function<void(std::string_view pass, const std::function<std::string()>& text)>;

/// `graph` is the planner's. Its accesses keep their ids, so a Fault names one of its nodes.
loops::Program compile_to_loops(const Graph& graph, const CodeOptions& options,
                                const PassObserver& observer = {});

/// In the order that they run.
std::vector<std::string_view> all_passes();
/// After it, the schedule is complete.
constexpr std::string_view last_schedule_pass = "grids";

}  // namespace tilewright::detail
