// What a kernel does with a parameter.
#pragma once

#include <cstdint>

namespace tilewright::detail {

enum class ParameterKind : std::uint8_t { in, out, in_out, scalar };

}  // namespace tilewright::detail
