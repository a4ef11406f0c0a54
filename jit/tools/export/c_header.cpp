#include <array>

#include <fmt/core.h>

#include "jit/kernel/names.hpp"
#include "jit/tools/export/export.hpp"
#include "runtime/export/call.hpp"

namespace tilewright::detail {
namespace {

/// The text of <tilewright/export.h>, which the build wraps as a string.
constexpr std::string_view shared_declarations =
#include "export_h.inc"
    ;

/// By DType. Narrow floats are passed as their bits.
constexpr std::array<const char*, 15> c_types = {
    "float",   "double",  "uint16_t", "uint16_t", "uint8_t",  "uint8_t",  "int8_t", "int16_t",
    "int32_t", "int64_t", "uint8_t",  "uint16_t", "uint32_t", "uint64_t", "bool"};

std::string explain(const Parameter& parameter, const Expectation& expected, std::size_t number) {
  const std::string_view type = name_of(parameter.type);
  if (parameter.kind == ParameterKind::scalar) {
    return fmt::format("{}{}", is_narrow_float(parameter.type) ? "the bits of one " : "", type);
  }
  constexpr std::array<const char*, 3> roles = {"input", "output", "input and output"};
  std::string text =
      fmt::format("{}, {}, shape {}, strides: {}", roles[static_cast<int>(parameter.kind)], type,
                  shape_text(expected), strides_text(expected));
  if (parameter.packing) text += "; " + packing_text(expected.packing());
  if (expected.same_as != number) text += fmt::format("; the same view as arg{}", expected.same_as);
  return text;
}

}  // namespace

std::string c_header(const Variant& variant, const std::string& function) {
  std::string comments;
  std::string parameters;
  for (std::size_t i = 0; i < variant.signature.size(); ++i) {
    const Parameter& parameter = variant.traced.parameters[i];
    const bool scalar = parameter.kind == ParameterKind::scalar;
    comments += fmt::format(" *   arg{}: {}\n", i, explain(parameter, variant.signature[i], i));
    parameters +=
        fmt::format("{}{} arg{}", i == 0 ? "" : ", ",
                    scalar ? c_types[static_cast<int>(parameter.type)] : "const tw_tensor*", i);
  }
  const Machine& machine = variant.code_options.machine;
  return fmt::format(R"(/* Exported by Tilewright. Link with {name}.o -ltilewright_runtime -lm. */

{shared}
#ifndef TILEWRIGHT_KERNEL_{name}
#define TILEWRIGHT_KERNEL_{name}
#ifdef __cplusplus
extern "C" {{
#endif

/** Runs the kernel, and returns a tw_status.
{comments} * For {triple} with {features}.
 */
int {function}({parameters});

#ifdef __cplusplus
}}
#endif
#endif
)",
                     fmt::arg("name", identifier_for(variant.traced.name)),
                     fmt::arg("shared", shared_declarations), fmt::arg("comments", comments),
                     fmt::arg("triple", machine.triple), fmt::arg("features", machine.features),
                     fmt::arg("function", function),
                     fmt::arg("parameters", parameters.empty() ? "void" : parameters));
}

}  // namespace tilewright::detail
