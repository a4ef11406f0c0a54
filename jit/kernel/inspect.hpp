// What the tools and the tests may know about a kernel, beyond the public API.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <tilewright/kernel.hpp>

#include "dsl/planner/plan.hpp"
#include "jit/kernel/debug/hot_loop.hpp"
#include "jit/machine/machine.hpp"

namespace tilewright::detail {

const std::vector<ParameterType>& parameters_of(const AnyKernel& kernel);
/// Where `tw::kernel` was called.
Location location_of(const AnyKernel& kernel);
/// The same lambda and options, compiled for `machine` whatever the Isa, and taken to run here.
AnyKernel with_machine(const AnyKernel& kernel, const Machine& machine);
/// The same lambda and options under another name.
AnyKernel with_name(const AnyKernel& kernel, std::string name);

const Plan& plan_of(const Compiled& compiled);
const Machine& machine_of(const Compiled& compiled);
/// A dump that does not quote the source.
std::string bare_dump(const Compiled& compiled, Stage stage);
/// Nothing if the code has no loop.
std::optional<HotLoop> hot_loop_of(const Compiled& compiled);
/// The slots that a call would pass, as runtime/launch/abi.hpp lays them out.
std::vector<std::int64_t> slots_of(const AnyKernel& kernel, const std::vector<Argument>& arguments);

}  // namespace tilewright::detail
