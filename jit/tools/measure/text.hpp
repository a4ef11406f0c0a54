// Measurements as people read them.
#pragma once

#include <string>
#include <string_view>

#include <tilewright/call.hpp>

namespace tilewright::detail {

/// Three significant digits, with no exponent: "0.0123", "1.23", "1230".
std::string figure(double value);
/// Such as "1.23 ms".
std::string duration_text(double seconds);
/// Such as "1.23 MB" for the unit "B".
std::string quantity_text(double value, std::string_view unit);
/// Such as "f32[300, 77]".
std::string type_text(const Tensor& tensor);
/// The `type_text` of each tensor argument, with commas between.
std::string arguments_text(const Call& call);

}  // namespace tilewright::detail
