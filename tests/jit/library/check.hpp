// Runs a kernel of the `tilewright` program's registry on both engines, against its reference.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "examples/program/entries.hpp"
#include "tests/support/catch.hpp"

namespace tw = tilewright;
using program::seeded;

using Changes = std::map<std::string, double>;

/// A row of this many floats does not fit in a partition of SBUF.
constexpr std::int64_t wide = 50'001;

const tw::Registry& registry();

/// Different random floats for each shape.
std::vector<tw::Tensor> floats(const std::vector<tw::IntList>& shapes);

/// Both engines must give the reference's answer, with no warning from the planner.
void check(const std::string& kernel, const std::vector<tw::Tensor>& inputs,
           const Changes& changes = {},
           const std::vector<tw::Engine>& engines = {tw::Engine::interpreter, tw::Engine::jit});

/// The outputs on the default engine.
std::vector<tw::Tensor> run(const std::string& kernel, const std::vector<tw::Tensor>& inputs,
                            const Changes& changes = {});

/// The code of the error that the call throws, or "none".
std::string error_of(const std::string& kernel, const std::vector<tw::Tensor>& inputs,
                     const Changes& changes = {});
