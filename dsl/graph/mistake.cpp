#include "dsl/graph/mistake.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace tilewright::detail {
namespace {

constexpr auto lifted_on_cpu = std::to_array<std::string_view>(
    {"expand-before-partition", "free-dim-limit", "indirect-free-axis", "indirect-partition-dim",
     "matmul-limit", "multiple-indirect-dims", "partition-access", "partition-limit",
     "psum-overflow", "reshape-on-chip", "sbuf-overflow"});

}  // namespace

Error mistake(const Graph& graph, std::string_view code, std::string_view message, Location where) {
  const std::string_view way_out =
      std::ranges::count(lifted_on_cpu, code) > 0
          ? ".\nTarget::cpu() has no such limit: give the kernel {.target = tw::Target::cpu()}"
          : "";
  return {code, fmt::format("kernel '{}': {}{}", graph.name, message, way_out), where};
}

}  // namespace tilewright::detail
