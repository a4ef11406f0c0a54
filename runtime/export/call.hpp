// One call of an exported kernel.
#pragma once

#include <string>

#include "runtime/export/descriptor.hpp"

namespace tilewright::detail {

/// `tw_rt_call` for a descriptor of a known version, with an Error in place of a status.
void call_exported(const Descriptor& descriptor, Entry entry, const void* const* arguments);

/// What a kernel takes, for messages and headers: "[any, 77]".
std::string shape_text(const Expectation& expected);
std::string strides_text(const Expectation& expected);

}  // namespace tilewright::detail
