// Which calls one compilation serves.
#pragma once

#include <span>
#include <vector>

#include "dsl/planner/plan.hpp"
#include "dsl/trace/trace.hpp"
#include "runtime/call/arguments.hpp"

namespace tilewright::detail {

/// One for each parameter; a scalar's says nothing.
using Signature = std::vector<Expectation>;

std::vector<ArgumentFacts> facts_of(std::span<const Passed> arguments);
std::vector<Alias> aliases_of(std::span<const Passed> arguments);
/// Of `graph`, which was traced for `arguments`.
Signature signature_of(const Graph& graph, std::span<const Passed> arguments);
/// Whether code for `signature` is right for `arguments`, and as fast as new code would be.
bool serves(std::span<const Expectation> signature, std::span<const Passed> arguments);

}  // namespace tilewright::detail
