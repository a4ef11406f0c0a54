// Describes this CPU, and others, as a Machine.
#pragma once

#include <tilewright/options.hpp>

#include "jit/machine/machine.hpp"
#include "runtime/call/cpu.hpp"

namespace tilewright::detail {

/// An Isa that runs here is tuned for this CPU, which LLVM calls `host_cpu`, and for its caches;
/// another, for a typical CPU.
Machine detect_machine(Isa isa, std::string host_cpu);

/// What `isa` may use on a CPU that has `host`; it runs there if that is a subset of `host`.
CpuFeatures features_for(Isa isa, CpuFeatures host);
/// A Machine with typical caches, tuned for LLVM's processor `cpu`.
Machine machine_with(CpuFeatures features, std::string cpu);

}  // namespace tilewright::detail
