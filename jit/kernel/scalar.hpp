// Numbers as arguments.
#pragma once

#include <cstdint>

#include <tilewright/argument.hpp>

#include "runtime/call/arguments.hpp"

namespace tilewright::detail {

/// The argument slot of a `Scalar` of `type`. Throws if the type cannot hold the number.
std::int64_t scalar_slot(const Number& number, DType type, std::size_t argument,
                         const CallSite& site);

}  // namespace tilewright::detail
