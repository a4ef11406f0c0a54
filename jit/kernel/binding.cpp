#include "jit/kernel/binding.hpp"

#include <fmt/core.h>

#include "jit/kernel/scalar.hpp"
#include "runtime/launch/launch.hpp"

namespace tilewright::detail {

Binding::Binding(const Definition& definition, std::span<const ArgumentRef> arguments,
                 Location call)
    : site_{definition.name, call} {
  check_count(definition, arguments.size());
  for (const ArgumentRef& argument : arguments) add(definition.body.parameters[count_], argument);
  check_tensors({passed_.data(), count_}, site_);
}

Binding::Binding(const Definition& definition, const std::vector<Argument>& arguments,
                 Location call)
    : site_{definition.name, call} {
  check_count(definition, arguments.size());
  for (const Argument& argument : arguments)
    add(definition.body.parameters[count_], reference_to(argument));
  check_tensors({passed_.data(), count_}, site_);
}

void Binding::check_count(const Definition& definition, std::size_t given) const {
  const std::size_t wanted = definition.body.parameters.size();
  if (wanted > max_parameters) {
    throw Error(
        "limit-exceeded",
        fmt::format(
            "kernel '{}' has {} parameters, and the limit is {}. Stack some tensors into one",
            site_.kernel, wanted, max_parameters),
        definition.where);
  }
  if (given != wanted) {
    throw Error("bad-argument",
                fmt::format("kernel '{}' takes {} arguments, but was given {}", site_.kernel,
                            wanted, given),
                site_.where);
  }
}

void Binding::add(const ParameterType& parameter, const ArgumentRef& argument) {
  const bool scalar = parameter.kind == ParameterKind::scalar;
  if (scalar != (argument.tensor == nullptr)) {
    site_.refuse("bad-argument", count_,
                 scalar ? "is a tensor, but the parameter takes a number"
                        : "is a number, but the parameter takes a tensor");
  }
  if (scalar) {
    slots_[slot_count_++] = scalar_slot(argument.number, parameter.type, count_, site_);
  } else {
    slot_count_ = write_slots(*argument.tensor, slots_.data() + slot_count_) - slots_.data();
  }
  passed_[count_++] = {argument.tensor, parameter.type,
                       !scalar && parameter.kind != ParameterKind::in, 0};
}

}  // namespace tilewright::detail
