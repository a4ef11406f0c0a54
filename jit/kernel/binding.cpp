#include "jit/kernel/binding.hpp"

#include <fmt/core.h>

#include "jit/kernel/scalar.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/tensor/panels.hpp"

namespace tilewright::detail {
namespace {

const ArgumentRef& as_reference(const ArgumentRef& argument) {
  return argument;  // NOLINT(bugprone-return-const-ref-from-parameter)
}
ArgumentRef as_reference(const Argument& argument) { return reference_to(argument); }

}  // namespace

template <class Arguments>
void Binding::bind(const Definition& definition, const Arguments& arguments) {
  const std::vector<ParameterType>& parameters = definition.body.parameters;
  count_ = arguments.size();
  if (count_ != parameters.size() || count_ > max_parameters) refuse_count(definition);
  std::int64_t* slot = slots_.data();
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    const ParameterType parameter = parameters[i];
    const ArgumentRef& argument = as_reference(arguments[i]);
    const bool scalar = parameter.kind == ParameterKind::scalar;
    if (scalar != (argument.tensor == nullptr)) {
      site_.refuse("bad-argument", i,
                   scalar ? "is a tensor, but the parameter takes a number"
                          : "is a number, but the parameter takes a tensor");
    }
    if (scalar) {
      *slot++ = scalar_slot(argument.number, parameter.type, i, site_);
    } else {
      slot = write_slots(*argument.tensor, slot);
    }
    passed_[i] = {argument.tensor, parameter.type, !scalar && parameter.kind != ParameterKind::in,
                  0};
  }
  slot_count_ = slot - slots_.data();
  check_tensors({passed_.data(), count_}, site_);
}

Binding::Binding(const Definition& definition, std::span<const ArgumentRef> arguments,
                 Location call)
    : site_{definition.name, call} {
  bind(definition, arguments);
}

Binding::Binding(const Definition& definition, const std::vector<Argument>& arguments,
                 Location call)
    : site_{definition.name, call} {
  bind(definition, arguments);
}

std::vector<std::int64_t> Binding::unpacked_slots(std::vector<Tensor>& held) const {
  std::vector<std::int64_t> copy(slots().begin(), slots().end());
  std::int64_t* slot = copy.data();
  for (const Passed& argument : passed()) {
    const Tensor* tensor = argument.tensor;
    if (tensor != nullptr && has_only_panels(*tensor))
      tensor = &held.emplace_back(unpacked(*tensor));
    slot = tensor == nullptr ? slot + 1 : write_slots(*tensor, slot);
  }
  return copy;
}

void Binding::refuse_count(const Definition& definition) const {
  const std::size_t wanted = definition.body.parameters.size();
  if (wanted > max_parameters) {
    throw Error(
        "limit-exceeded",
        fmt::format(
            "kernel '{}' has {} parameters, and the limit is {}. Stack some tensors into one",
            site_.kernel, wanted, max_parameters),
        definition.where);
  }
  throw Error(
      "bad-argument",
      fmt::format("kernel '{}' takes {} arguments, but was given {}", site_.kernel, wanted, count_),
      site_.where);
}

}  // namespace tilewright::detail
