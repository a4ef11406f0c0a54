// A kernel's parameters as a person would list them.
#pragma once

#include <string>
#include <vector>

#include <tilewright/kernel.hpp>

namespace tilewright::detail {

struct NamedParameter : ParameterType {
  std::string name;
};

/// C++ does not keep the names, so they are read from the lambda's source. Where that is missing
/// or does not agree with the types, they are "arg0", "arg1" and so on.
std::vector<NamedParameter> named_parameters(const AnyKernel& kernel);
/// "In", "Out", "InOut" or "Scalar".
std::string_view keyword_of(ParameterKind kind);
/// Such as "(In<f32> x, Scalar<f32> beta, Out<f32> y)".
std::string parameters_text(const std::vector<NamedParameter>& parameters);

}  // namespace tilewright::detail
