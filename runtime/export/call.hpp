// One call of an exported kernel.
#pragma once

#include <string>

#include <tilewright/export.h>

#include "runtime/export/descriptor.hpp"

namespace tilewright::detail {

/// `tw_rt_call` for a descriptor of a known version, with an Error in place of a status.
void call_exported(const Descriptor& descriptor, Entry entry, const void* const* arguments);

/// A packed tensor has this added to its `dtype`, and the `code_of` its packing as a third stride.
constexpr std::int32_t packed_flag = 256;
constexpr int packing_stride = 2;

/// The tensor that a C caller describes. It is argument `number` of the call.
Tensor read_tensor(const tw_tensor* given, std::size_t number, const CallSite& call);

/// What a kernel takes, for messages and headers: "[any, 77]".
std::string shape_text(const Expectation& expected);
std::string strides_text(const Expectation& expected);
std::string packing_text(std::uint32_t code);

}  // namespace tilewright::detail
