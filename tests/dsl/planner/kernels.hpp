// Small kernels from x to y, for tests of what is refused and what is not.
#pragma once

#include <functional>
#include <source_location>
#include <string>

#include <tilewright/tilewright.hpp>

#include "tests/support/everywhere.hpp"
#include "tests/support/tensors.hpp"
#include "tests/support/throws.hpp"

namespace tw = tilewright;

namespace tilewright::test {

using X = const In<float>&;
using Y = const Out<float>&;
using Body = std::function<void(X, Y)>;

/// `line = next_line();` marks the statement that an error must name.
inline int next_line(std::source_location here = std::source_location::current()) {
  return static_cast<int>(here.line()) + 1;
}

/// Plans `body` as the kernel "sample", for an x and a y of one shape.
Compiled planned(const IntList& shape, const Body& body, const Target& target = Target::sunda());
/// Whether the plan leaves a bound for the engines to check.
bool has_checks(const Compiled& compiled);
/// The code of the Error that `action` throws, or "" if it throws none.
std::string code_of(const std::function<void()>& action);

}  // namespace tilewright::test
