#include <tilewright/kernel.hpp>

#include "jit/kernel/inspect.hpp"
#include "jit/kernel/state.hpp"

namespace tilewright {

using detail::Binding;
using detail::KernelAccess;
using detail::Location;

AnyKernel::AnyKernel(std::string name, detail::Body body, Options options, Location where)
    : AnyKernel(
          KernelAccess::kernel({std::move(name), std::move(body), std::move(options), where, {}})) {
}

void AnyKernel::run(std::span<const detail::ArgumentRef> arguments, Location where) const {
  state_->run(Binding(state_->definition(), arguments, where));
}

void AnyKernel::call(const std::vector<Argument>& arguments, Location where) const {
  state_->run(Binding(state_->definition(), arguments, where));
}

Compiled AnyKernel::prepare(std::span<const detail::ArgumentRef> arguments, Location where) const {
  return KernelAccess::compiled(
      state_->variant_for(Binding(state_->definition(), arguments, where)));
}

Compiled AnyKernel::compile_for(const std::vector<Argument>& arguments, Location where) const {
  return KernelAccess::compiled(
      state_->variant_for(Binding(state_->definition(), arguments, where)));
}

WindowCounts AnyKernel::count_windows(const std::vector<Argument>& arguments,
                                      Location where) const {
  return state_->run(Binding(state_->definition(), arguments, where), true);
}

const std::string& AnyKernel::name() const { return state_->definition().name; }

const Options& AnyKernel::options() const { return state_->definition().options; }

AnyKernel AnyKernel::with_options(Options options) const {
  detail::Definition definition = state_->copy_definition();
  definition.options = std::move(options);
  return KernelAccess::kernel(std::move(definition));
}

std::int64_t AnyKernel::compilations() const { return state_->compilations(); }

namespace detail {

const std::vector<ParameterType>& parameters_of(const AnyKernel& kernel) {
  return KernelAccess::state(kernel).definition().body.parameters;
}

Location location_of(const AnyKernel& kernel) {
  return KernelAccess::state(kernel).definition().where;
}

AnyKernel with_machine(const AnyKernel& kernel, const Machine& machine) {
  Definition definition = KernelAccess::state(kernel).copy_definition();
  definition.machine = machine;
  return KernelAccess::kernel(std::move(definition));
}

AnyKernel with_name(const AnyKernel& kernel, std::string name) {
  Definition definition = KernelAccess::state(kernel).copy_definition();
  definition.name = std::move(name);
  return KernelAccess::kernel(std::move(definition));
}

std::vector<std::int64_t> slots_of(const AnyKernel& kernel,
                                   const std::vector<Argument>& arguments) {
  const Binding binding(KernelAccess::state(kernel).definition(), arguments, location_of(kernel));
  return {binding.slots().begin(), binding.slots().end()};
}

}  // namespace detail
}  // namespace tilewright
