// The debugger's messages. Each names the kernel, the user's line and the element.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "jit/interpreter/indexing.hpp"
#include "jit/interpreter/memory.hpp"
#include "jit/interpreter/races.hpp"

namespace tilewright::detail::interpreter {

/// The node that is running, and what is needed to name its elements.
struct Site {
  const Graph& graph;
  Indexing& indexing;
  NodeId id;
  Box box;
  Field address;  ///< The address tile at each element, if the node has one.

  [[nodiscard]] const Node& node() const { return graph.nodes[id]; }
};

// In each of these, `at` numbers an element of the site's box.
[[noreturn]] void report_bound(const Site& site, std::size_t at, const Bound& bound,
                               std::int64_t index);
/// `role` is "the value", "the mask" and so on; `origin` is the load that read it.
[[noreturn]] void report_undefined(const Site& site, std::size_t at, std::string_view role,
                                   NodeId origin);
[[noreturn]] void report_race(const Site& site, const Race& race);
[[noreturn]] void report_stale(const Site& site, std::int64_t block, std::int64_t usurper);
[[noreturn]] void report_unmapped(const Site& site, const Unmapped& fault);
/// `operands` are those of an elementwise function, at the site's box.
[[noreturn]] void report_nan(const Site& site, std::size_t at, std::span<const Value> operands);
[[noreturn]] void report_out_of_memory(const Graph& graph, NodeId id);
/// Writes to standard error, and lets the run go on.
void warn_of_short_store(const Site& site, const ShortStore& doubt);

}  // namespace tilewright::detail::interpreter
