#include "jit/kernel/state.hpp"

#include <algorithm>
#include <atomic>

#include <fmt/core.h>

#include "jit/interpreter/interpreter.hpp"
#include "jit/kernel/compiling.hpp"
#include "jit/kernel/environment.hpp"
#include "jit/kernel/fault_site.hpp"
#include "jit/kernel/names.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/tensor/panels.hpp"

namespace tilewright {
namespace {
std::atomic<std::int64_t> compilation_count = 0;
}

std::int64_t total_compilations() { return compilation_count; }

namespace detail {

Definition KernelState::copy_definition() {
  const std::scoped_lock lock(compiling_);
  return definition_;
}

void KernelState::check_may_compile(const Variants& variants, Location call) const {
  check_environment(call);
  const Options& options = definition_.options;
  if (options.threads < 0 || std::ranges::count(all_isas, options.isa) == 0 ||
      std::ranges::count(all_engines, options.engine) == 0) {
    throw Error(
        "bad-argument",
        fmt::format("in kernel '{}', the options are isa {}, engine {} and {} threads. Choose a "
                    "listed isa and engine, and 0 or more threads",
                    definition_.name, name_of(options.isa), name_of(options.engine),
                    options.threads),
        definition_.where);
  }
  if (variants.size() >= max_variants) {
    throw Error("limit-exceeded",
                fmt::format("kernel '{}' has been compiled for {} signatures, which is the limit. "
                            "Read sizes that vary with extent(), not with shape() or tw::all",
                            definition_.name, max_variants),
                call);
  }
}

const std::shared_ptr<const Variant>& KernelState::variant_for(const Binding& binding,
                                                               bool count_windows) {
  const auto* found = (count_windows ? counting_ : plain_).find(binding.passed());
  return found != nullptr ? *found : add_variant(binding, count_windows);
}

[[gnu::noinline]] const std::shared_ptr<const Variant>& KernelState::add_variant(
    const Binding& binding, bool count_windows) {
  Variants& variants = count_windows ? counting_ : plain_;
  const std::scoped_lock lock(compiling_);
  if (const auto* found = variants.find(binding.passed())) return *found;
  check_may_compile(variants, binding.call());
  const auto* added = compiling(definition_.name, binding.call(), [&] {
    return &variants.add(compile(definition_, binding.passed(), count_windows, binding.call()),
                         binding.passed());
  });
  ++compilation_count;
  return *added;
}

[[gnu::noinline]] const Code& KernelState::paged_code(const Variant& variant, Location call) {
  if (!variant.has_paged_code.load(std::memory_order_acquire)) {
    const std::scoped_lock lock(compiling_);
    if (!variant.paged_code)
      compiling(definition_.name, call, [&] { compile_for_paged_tensors(variant); });
  }
  return *variant.paged_code;
}

WindowCounts KernelState::run(const Binding& binding, bool count_windows) {
  const Options& options = definition_.options;
  const Variant& variant = *variant_for(binding, count_windows);
  if (variant.source == CodeSource::none) {
    std::vector<Tensor> held;
    interpret(variant.plan.graph, binding.unpacked_slots(held),
              {.stop_at_nan = options.stop_at_nan});
    return {};
  }
  if (!variant.code) {
    throw Error(
        "bad-argument",
        fmt::format("in kernel '{}', this CPU cannot run {} code. Choose Isa::native, or only "
                    "dump or export the kernel",
                    definition_.name, name_of(options.isa)),
        binding.call());
  }
  const auto run_code = [&](const Code& code, std::span<const std::int64_t> slots) {
    return launch(code.linked.entry(), code.footprint, slots.data(), options.threads,
                  count_windows ? Windows::counted : Windows::kept, binding.call());
  };
  LaunchResult result = run_code(*variant.code, binding.slots());
  if (result.fault.kind == FaultKind::paged_tensor) {
    const Code& code = paged_code(variant, binding.call());
    std::vector<Tensor> held;
    const bool lacks_elements = std::ranges::any_of(binding.passed(), [](const Passed& argument) {
      return argument.tensor != nullptr && has_only_panels(*argument.tensor);
    });
    result = lacks_elements ? run_code(code, binding.unpacked_slots(held))
                            : run_code(code, binding.slots());
  }
  const Fault& fault = result.fault;
  if (fault.kind != FaultKind::none)
    throw fault_error(fault, site_of(variant.plan.graph, fault.node, fault.bound));
  return result.windows;
}

}  // namespace detail
}  // namespace tilewright
