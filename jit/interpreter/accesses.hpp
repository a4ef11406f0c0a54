// Loads, stores and views, with the debugger's checks on each element.
#pragma once

#include <optional>

#include "jit/interpreter/memory.hpp"
#include "jit/interpreter/races.hpp"
#include "jit/interpreter/report.hpp"

namespace tilewright::detail::interpreter {

/// What a run's loads and stores act on. All values given here have the site's box.
struct State {
  Memory memory;
  Races races;
};

/// `fill` is the result wherever nothing is read.
Value load(const Site& site, State& state, const std::optional<Value>& mask, Value fill);
/// Returns the old values if the store is atomic.
Value store(const Site& site, State& state, const std::optional<Value>& mask, Value value,
            bool stop_at_nan);
/// `source` has its own box.
Value view(const Site& site, const Value& source);
/// The first element that is defined and NaN.
std::optional<std::size_t> first_nan(const Value& value);

}  // namespace tilewright::detail::interpreter
