// Shows JIT code to gdb, through its JIT compilation interface.
#pragma once

#include <memory>

#include "jit/kernel/code.hpp"

namespace tilewright::detail {

/// gdb knows the names and lines of `code`, which is `object` loaded, until the result is dropped.
std::shared_ptr<GdbRegistration> register_with_gdb(const Object& object, const Code& code);

}  // namespace tilewright::detail
