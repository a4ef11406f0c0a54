// A compiled kernel as an object and a C header.
#pragma once

#include <string>

#include "jit/kernel/pipeline.hpp"

namespace tilewright::detail {

/// The bytes of a Descriptor and of all that follows it.
std::string describe(const Variant& variant, const Footprint& footprint);
/// The C header that declares `function`.
std::string c_header(const Variant& variant, const std::string& function);

}  // namespace tilewright::detail
